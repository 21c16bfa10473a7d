"""Float32 products for prediction, through the faster of torch's two CPU libraries."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

MIN_MULTIPLICATIONS = 2**21
"""In a smaller product, preparing the call costs more than it saves."""


def fast_products(device: torch.device) -> AbstractContextManager[Any]:
    """For passes without gradients. torch's default, MKL, runs at half of oneDNN's speed on AMD's AVX-512."""
    wide = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return OneDnnProducts() if wide and torch.backends.mkldnn.is_available() else nullcontext()


class OneDnnProducts(TorchFunctionMode):
    """Acts on the calling thread alone, and leaves the model as it is."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return (_linear if function is nn.functional.linear else function)(*args, **kwargs or {})


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if weight.dtype != torch.float32 or input.numel() * len(weight) < MIN_MULTIPLICATIONS:
        return nn.functional.linear(input, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(input, weight, bias, "none", [], "")
