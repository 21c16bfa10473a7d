"""The device and the precision to compute in."""

import torch

from humor_audit.errors import InputError, first_line


def choose_device(name: str | None) -> torch.device:
    """The named device, or else CUDA, MPS or the CPU, whichever is there."""
    if name in (None, "auto"):
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"The device {name!r} cannot be used ({first_line(error)}). Try --device cpu."
        ) from error


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def tokens_per_batch(device: torch.device) -> int:
    """A CPU is fastest on batches that stay in its cache; a GPU needs large ones to be busy."""
    return {"cpu": 1024, "cuda": 16384}.get(device.type, 4096)
