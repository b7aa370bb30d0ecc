"""Where and how the arithmetic is done. Importable without torch."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Runtime:
    device: str = "auto"
    """cpu, cuda, cuda:1 or mps. The default is a CUDA device if there is one, and otherwise the CPU."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """The default is bf16 where the hardware has it, except for evaluation on a CPU."""
    compile: bool | None = None
    """The default compiles long jobs: on a GPU with Triton and a C compiler, and inference on a CPU."""
    kernels: bool = False
    """Use the fused Triton kernels. Run benchmarks/gpu_checks.py on your card first."""
    cuda_graphs: bool = False
    """Replay training steps as CUDA graphs, on one GPU. Run benchmarks/gpu_checks.py first."""
