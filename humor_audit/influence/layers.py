"""Frozen linear layers that pass gradients through quickly."""

import platform
from typing import Any, Literal

import torch
import transformers
from torch import Tensor, nn

from humor_audit.models.hardware import has_bfloat16

Precision = Literal["float32", "bfloat16", "int8"]


def linear_layers(module: nn.Module) -> dict[str, Any]:
    return {
        name: layer
        for name, layer in module.named_modules()
        if isinstance(layer, nn.Linear | transformers.Conv1D)
    }


def fastest_precision(device: torch.device) -> Precision:
    if has_bfloat16(device):
        return "bfloat16"
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    return "int8" if device.type == "cpu" and x86 and torch.backends.mkldnn.is_available() else "float32"


def _rounded_tokens(values: Any) -> tuple[Tensor, Tensor]:
    """Bytes around 128, and each token's scale. Kept on the tensor, which several products may read."""
    if getattr(values, "rounded_at_version", None) != values._version:
        scale = torch.maximum(values.amax(-1, True), -values.amin(-1, True)).clamp_min_(1e-30).div_(127)
        shifted = torch.addcmul(torch.tensor(128.5), values, scale.reciprocal())
        values.rounded, values.rounded_at_version = (
            (shifted.to(torch.uint8).contiguous(), scale),
            values._version,
        )
    return values.rounded


class Int8Matrix:
    """A weight [outputs, inputs] in integers. Each token has its own scale, so batches do not matter."""

    def __init__(self, weight: Tensor) -> None:
        # Seven bits: without VNNI, x86 adds pairs of products in 16 bits, which eight would overflow.
        self.scales = weight.abs().amax(1).clamp_min(1e-30) / 63
        rounded = (weight / self.scales[:, None]).round_().to(torch.int8).contiguous()
        self.packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self.zero_points = torch.zeros(len(weight), dtype=torch.long)

    def multiply(self, inputs: Tensor, bias: Tensor | None = None) -> Tensor:
        rounded, scale = _rounded_tokens(inputs)
        product = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128,  # The inputs, with their scale and zero point.
            self.packed, self.scales, self.zero_points, None,  # The weight, and no bias.
            1.0, 0, torch.float32, "none", [], "",  # A plain float output.
        )  # fmt: skip
        return product.mul_(scale) if bias is None else torch.addcmul(bias, product, scale, out=product)


class _Int8Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: "FrozenLinear") -> Tensor:
        context.layer = layer
        return layer.int8(transposed=False).multiply(inputs, layer.bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.int8(transposed=True).multiply(gradient), None


class FrozenLinear(nn.Module):
    """Stands in for a linear layer whose weights need no gradient."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight, self.bias = weight.detach(), None if bias is None else bias.detach()
        self.precision: Precision = "float32"
        self.first_token_only = False
        """Set where no other position reaches the model's output, as in most of an encoder's last block."""
        self._rounded: dict[object, Any] = {}

    @staticmethod
    def like(layer: Any) -> "FrozenLinear":
        return FrozenLinear(
            layer.weight.T if isinstance(layer, transformers.Conv1D) else layer.weight, layer.bias
        )

    def int8(self, *, transposed: bool) -> Int8Matrix:
        if transposed not in self._rounded:
            self._rounded[transposed] = Int8Matrix(self.weight.T if transposed else self.weight)
        return self._rounded[transposed]

    def forward(self, inputs: Tensor) -> Tensor:
        if self.first_token_only:
            return self._product(inputs[:, :1]).expand(-1, inputs.shape[1], -1).contiguous()
        return self._product(inputs)

    def _product(self, inputs: Tensor) -> Tensor:
        if self.precision == "float32":
            return nn.functional.linear(inputs, self.weight, self.bias)
        if self.precision == "int8":
            return _Int8Product.apply(inputs, self)
        if "bfloat16" not in self._rounded:
            self._rounded["bfloat16"] = self.weight.bfloat16()
        product = nn.functional.linear(inputs.bfloat16(), self._rounded["bfloat16"])
        return product.float() if self.bias is None else product + self.bias
