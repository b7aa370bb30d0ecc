"""Tensors that say they are on cuda:0 and are computed elsewhere.

CUDA's autocast and every `is_cuda` branch run. Mixing devices is an error, as is waiting for the device inside
`never_waiting`, and memory is counted and runs out. cuDNN, Inductor, CUDA graphs and NCCL are not covered.
"""

import weakref
from contextlib import ExitStack, contextmanager, nullcontext
from unittest import mock

import torch
import torch._dynamo  # It reads `torch.cuda` on import, so it must come before the patches.
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map

aten = torch.ops.aten
CUDA = torch.device("cuda:0")

_READS_VALUES = {aten._local_scalar_dense, aten.item, aten.is_nonzero, aten.nonzero, aten.equal, aten.masked_select}
_INDEXES = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class CudaTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, values.shape, values.stride(), values.storage_offset(), dtype=values.dtype, device=CUDA
        )
        tensor.values_ = values
        return tensor

    def __tensor_flatten__(self):
        return ["values_"], None

    @staticmethod
    def __tensor_unflatten__(inner, *_):
        return CudaTensor(inner["values_"])

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return Card.current.__torch_dispatch__(operator, types, args, kwargs)

    def __repr__(self):
        return f"CudaTensor{tuple(self.shape)}"

    def tolist(self):
        return self.cpu().tolist()

    def numpy(self, **_):
        raise TypeError("A tensor on cuda:0 cannot become a NumPy array.")


class Card(TorchDispatchMode):
    """With `computes=False` its tensors have shapes and no values, so a step of any size is quick."""

    current = None

    def __init__(self, gib=8, capability=(8, 0), computes=True, has_kernels=True, hidden_gib=0):
        super().__init__()
        self.size, self.capability, self.has_kernels = int(gib * 2**30), capability, has_kernels
        self.hidden = int(hidden_gib * 2**30)  # Taken by another program after the card was asked what is free.
        self.backing = torch.device("cpu" if computes else "meta")
        self.used = self.peak = 0
        self.shapes = set()
        self._counted, self._may_wait = set(), True

    @contextmanager
    def plugged_in(self):
        Card.current = self
        torch._C._set_only_lift_cpu_tensors(True)
        answers = {
            "is_available": lambda: True,
            "is_bf16_supported": lambda *_, **__: self.capability >= (8, 0),
            "get_device_capability": lambda *_: self.capability,
            "get_device_name": lambda *_: "pretend card",
            "mem_get_info": lambda *_: (self.size - self.used, self.size),
            "current_device": lambda: 0,
            "is_current_stream_capturing": lambda: False,
            "device": lambda *_: nullcontext(),
            "default_generators": (torch.Generator(),),
            "get_rng_state": lambda *_: torch.cuda.default_generators[0].get_state(),
            "set_rng_state": lambda state, *_: torch.cuda.default_generators[0].set_state(state),
            **dict.fromkeys(("_lazy_init", "manual_seed_all", "manual_seed", "empty_cache"), lambda *_: None),
            "synchronize": lambda *_: self._wait("torch.cuda.synchronize"),
        }
        with ExitStack() as stack:
            stack.enter_context(mock.patch.multiple(torch.cuda, **answers))
            stack.enter_context(mock.patch.object(torch.Tensor, "pin_memory", lambda tensor: tensor))
            # Inference mode would hand this class composite operators that autograd otherwise takes apart.
            stack.enter_context(mock.patch.object(torch, "inference_mode", torch.no_grad))
            stack.enter_context(torch.autograd.set_multithreading_enabled(False))
            yield stack.enter_context(self)

    @contextmanager
    def never_waiting(self):
        with mock.patch.object(self, "_may_wait", False):
            yield

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        from_card = any(isinstance(tensor, CudaTensor) for tensor in tensors)
        to_card = kwargs["device"].type == "cuda" if kwargs.get("device") else from_card
        if operator is aten.copy_.default:
            to_card = isinstance(args[0], CudaTensor)
        if not (from_card or to_card):
            return operator(*args, **kwargs)
        self._check(operator, args, kwargs, tensors, to_card)

        def unwrap(value):
            if isinstance(value, torch.device) and value.type == "cuda":
                return self.backing
            return value.values_ if isinstance(value, CudaTensor) else value

        result = operator(*tree_map(unwrap, args), **tree_map(unwrap, kwargs))
        if operator is aten.copy_.default:
            return args[0]
        if not to_card or not operator._schema.returns:
            return result
        result = tree_map(self._allocate, result)
        return return_and_correct_aliasing(operator, args, kwargs, result) if from_card else result

    def _check(self, operator, args, kwargs, tensors, to_card):
        family = operator.overloadpacket
        on_host = [tensor for tensor in tensors if not isinstance(tensor, CudaTensor) and tensor.ndim]
        if not self.has_kernels and family is not aten.empty:
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
        if family in (aten._to_copy, aten.copy_):
            source = args[family is aten.copy_]
            hurried = kwargs.get("non_blocking") or args[2:] == (True,)
            if to_card != isinstance(source, CudaTensor) and not hurried and (source.ndim or not to_card):
                self._wait("a blocking copy")
        elif family in _INDEXES and isinstance(args[0], CudaTensor):
            if on_host or any(index is not None and index.dtype == torch.bool for index in args[1]):
                self._wait("indexing by a mask, or from the host")
        elif family in _READS_VALUES:
            self._wait(operator)
        elif on_host and not family.__name__.endswith("_like"):
            raise RuntimeError(f"{operator} got tensors on both cuda:0 and the CPU.")

    def _wait(self, cause):
        if not self._may_wait:
            raise RuntimeError(f"The host waited for the device: {cause}.")

    def _allocate(self, values):
        if not isinstance(values, torch.Tensor):
            return values
        storage = values.untyped_storage()
        if storage._cdata not in self._counted:
            if self.used + storage.nbytes() > self.size - self.hidden:
                raise torch.OutOfMemoryError("CUDA out of memory.")
            self._counted.add(storage._cdata)
            self.used += storage.nbytes()
            self.peak = max(self.peak, self.used)
            self.shapes.add(tuple(values.shape))
            weakref.finalize(storage, self._free, storage._cdata, storage.nbytes())
        return CudaTensor(values)

    def _free(self, identity, size):
        self._counted.remove(identity)
        self.used -= size
