"""The switch between the reference operators and the fused kernels."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

# A plain global, because torch.compile can guard on one.
fused = False


@contextmanager
def fused_kernels(enabled: bool = True) -> Iterator[None]:
    """Run the operators on their Triton kernels inside this block."""
    global fused
    previous, fused = fused, enabled
    try:
        yield
    finally:
        fused = previous


def is_exporting() -> bool:
    """The operators are being recorded for onnxruntime, which has its own likes."""
    return torch.jit.is_tracing() or torch.compiler.is_exporting()
