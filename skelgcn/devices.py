"""Devices, precision and groups of processes."""

import gc
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import TypeVar

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from skelgcn.console import log
from skelgcn.errors import InputError
from skelgcn.process import tune_for_networks
from skelgcn.runtime import Runtime

T = TypeVar("T")

_HOST_DATA_BYTES = 2**29
_COMPILE_FROM_CLIPS = 50_000
_INSTALL_CUDA_TORCH = (
    "Update the NVIDIA driver, run `pip uninstall torch`, and install a CUDA build with the command from "
    "https://pytorch.org/get-started/locally/. Cards as old as the V100 and the GTX 10 series need its CUDA 12.6 build."
)


@dataclass(frozen=True)
class Hardware:
    """A `Runtime` with every 'auto' decided."""

    device: torch.device
    bf16: bool = False
    compile: bool = False
    must_compile: bool = False
    """The user asked for it, so a failure to compile is an error."""
    kernels: bool = False
    cuda_graphs: bool = False
    may_compile: bool = True

    @property
    def suits_onnxruntime(self) -> bool:
        """For inference. It then takes the place of torch.compile."""
        return self.may_compile and self.device.type == "cpu" and not self.bf16

    @property
    def body_multiple(self) -> int:
        return 8 if self.device.type == "cuda" else 1

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16, cache_enabled=False)

    @contextmanager
    def settings(self) -> Iterator[None]:
        if self.device.type != "cuda":
            tune_for_networks()
            yield
            return
        cudnn = torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=self.bf16)
        with torch.cuda.device(self.device), cudnn:
            yield

    def __str__(self) -> str:
        extras = [name.replace("_", " ") for name in ("compile", "kernels", "cuda_graphs") if getattr(self, name)]
        return ", ".join([str(self.device), "bf16" if self.bf16 else "fp32", *extras])


def choose_hardware(runtime: Runtime, training: bool = False, clips: int = 0) -> Hardware:
    """`clips` is how many will pass through the network, which decides whether compiling pays."""
    device = _device(runtime.device)
    has_triton = device.type == "cuda" and bool(find_spec("triton")) and any(map(shutil.which, ("gcc", "clang")))
    if runtime.kernels and not has_triton:
        raise InputError("--kernels needs a CUDA device, Triton and a C compiler.")
    if runtime.cuda_graphs and (device.type != "cuda" or world_size() > 1):
        raise InputError("--cuda_graphs needs exactly one CUDA device.")
    prefers_bf16 = has_bf16(device) and (training or device.type == "cuda")
    bf16 = prefers_bf16 if runtime.precision == "auto" else runtime.precision == "bf16"
    compiled = has_triton and clips >= _COMPILE_FROM_CLIPS if runtime.compile is None else runtime.compile
    switches = (runtime.kernels, runtime.cuda_graphs, runtime.compile is not False)
    return Hardware(device, bf16, compiled, bool(runtime.compile), *switches)


@cache
def has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@cache
def _device(name: str) -> torch.device:
    """Never MPS unasked: torch has given silently wrong convolutions there (its issues 180984, 192212, 193349)."""
    gpu = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    if name == "auto":
        if torch.cuda.is_available() and (device := _probe(gpu)):
            return device
        if card := _nvidia_card():
            log.warning(
                "Using the CPU, because torch %s cannot use the %s. %s", torch.__version__, card, _INSTALL_CUDA_TORCH
            )
        return torch.device("cpu")
    device = _probe(gpu if name == "cuda" else name)
    if device is None:
        if name in ("cuda", "cuda:0") and (card := _nvidia_card()):
            raise InputError(f"torch {torch.__version__} cannot use the {card}. {_INSTALL_CUDA_TORCH}")
        raise InputError(f"Device '{name}' is not there, or cannot be used. Leave --device out, or give cpu.")
    if device.type == "mps":
        log.warning("MPS is untested, and torch has given wrong results on it. Check a score against --device cpu.")
    return device


def _probe(name: str) -> torch.device | None:
    """The device, if it can compute. A card that the build has no kernels for still allocates."""
    try:
        ones = torch.ones(2, device=name)
        return ones.device if (ones + ones).sum().item() == 4 else None
    except (RuntimeError, AssertionError, ImportError):
        return None


def _nvidia_card() -> str | None:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not (tool := shutil.which("nvidia-smi")):
        return None
    listing = subprocess.run([tool, "--query-gpu=name", "--format=csv,noheader"], capture_output=True, text=True)
    return None if listing.returncode else listing.stdout.partition("\n")[0].strip()


def seed_torch(seed: int, device: torch.device) -> None:
    """Only the generators that `own_random_state` puts back."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)


def own_random_state(runtime: Runtime) -> AbstractContextManager[None]:
    device = _device(runtime.device)
    return torch.random.fork_rng(
        [device] if device.type != "cpu" else [], device_type=device.type if device.type != "cpu" else "cuda"
    )


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(max(count, 1))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def send(array: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """Copy to the device without waiting for it."""
    tensor = torch.as_tensor(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def spare_memory(device: torch.device) -> int:
    """Bytes that a dataset may take there."""
    return torch.cuda.mem_get_info(device)[0] // 4 if device.type == "cuda" else _HOST_DATA_BYTES


def working_memory(device: torch.device) -> int:
    """Bytes that a training step may count on."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    import psutil

    # A share of all the memory, and not what is free now, so that a run on one machine can be repeated.
    return psutil.virtual_memory().total * 3 // 4 // int(os.environ.get("LOCAL_WORLD_SIZE", 1))


class OutOfMemory(InputError):
    pass


@contextmanager
def explain_out_of_memory(remedy: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        # Only CUDA's allocator has an exception of its own.
        signs = ("out of memory", "can't allocate memory", "not enough memory")
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in signs):
            raise
        raise OutOfMemory(f"The device ran out of memory. {remedy}") from None


def world_size() -> int:
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if world_size() > 1 else 0


def gather(value: T) -> list[T]:
    """Every process's value, in order of rank."""
    values = [value] * world_size()
    if world_size() > 1:
        dist.all_gather_object(values, value)
    return values


@contextmanager
def process_group(runtime: Runtime) -> Iterator[None]:
    """Join the other processes, if `torchrun` started this one."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or world_size() > 1:
        yield
        return
    device = _device(runtime.device)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" and dist.is_nccl_available() else "gloo")
    try:
        yield
        dist.barrier()  # No process may close its connections while another is still receiving.
    finally:
        gc.collect()  # DDP's wrapper holds the group, whose threads abort the process if they outlive Python.
        dist.destroy_process_group()
