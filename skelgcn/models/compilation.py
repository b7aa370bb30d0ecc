"""Compiling a network from outside, block by block, so that equal blocks are compiled once."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn

from skelgcn.console import log
from skelgcn.devices import Hardware
from skelgcn.errors import InputError
from skelgcn.models.network import Classifier, Network
from skelgcn.ops.backend import fused_kernels

# All blocks share one `forward`, so its variants are those of every width, mode and stream.
_VARIANTS = 256
_NEEDS = "It needs a C compiler and Python's headers (on Debian: apt-get install g++ python3-dev)."

_has_failed = False


@contextmanager
def fast_path(networks: Iterable[Classifier], hardware: Hardware) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(hardware.settings())
        stack.enter_context(fused_kernels(hardware.kernels))
        if hardware.compile:
            limits = {"recompile_limit": _VARIANTS, "accumulated_recompile_limit": 4 * _VARIANTS}
            stack.enter_context(torch._dynamo.config.patch(limits | {"optimize_ddp": False}))
            # The backward pass is then compiled with the forward one, where a failure can still be caught.
            stack.enter_context(torch._functorch.config.patch(force_non_lazy_backward_lowering=True))
            for block in (
                block
                for network in networks
                for block in (network.blocks if isinstance(network, Network) else network.children())
            ):
                block.forward = _compiled(block.forward, hardware.must_compile)
                stack.callback(delattr, block, "forward")
                stack.callback(block.register_forward_pre_hook(_free_the_body_count).remove)
        yield


def _compiled(eager: Callable[..., Tensor], must_compile: bool) -> Callable[..., Tensor]:
    compiled = torch.compile(eager, dynamic=False)

    def forward(*inputs: Tensor | None) -> Tensor:
        global _has_failed
        if _has_failed and not must_compile:
            return eager(*inputs)
        try:
            return compiled(*inputs)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:  # Dynamo, Inductor, Triton and the compiler each fail in their own way.
            output = eager(*inputs)  # A fault of the block itself surfaces here.
            if must_compile:
                raise InputError(f"Compiling failed. {_NEEDS} Or leave --compile out.") from error
            log.warning("Compiling failed, so this job runs without it, more slowly. %s", _NEEDS)
            _has_failed = True
            return output

    return forward


def _free_the_body_count(block: nn.Module, inputs: tuple[Tensor | None, ...]) -> None:
    for tensor in inputs:
        if tensor is not None:
            torch._dynamo.maybe_mark_dynamic(tensor, 0)
