"""Where a lab computes, and in what precision."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from labproof.errors import LabproofError, unknown

if TYPE_CHECKING:
    import torch

BACKENDS = ("auto", "cpu", "onnx", "cuda")
PRECISIONS = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}
_GROQ_VENDOR = "0x1de0"


@dataclass(frozen=True)
class Backend:
    name: str
    precision: str
    device: "torch.device"
    dtype: "torch.dtype"

    def __str__(self) -> str:
        return f"{self.name} {self.precision}"

    def synchronize(self) -> None:
        """Wait for the device: a GPU call returns before its work is done."""
        import torch

        if self.name == "cuda":
            torch.cuda.synchronize(self.device)


def backend_name(name: str, offered: Collection[str]) -> str:
    """Return a backend's name without capitals or spaces, or raise if the lab does not offer it."""
    name = name.strip().lower()
    if name not in offered:
        raise unknown("backend", name, offered)
    return name


def choose_backend(
    name: str = "auto", precision: str = "fp32", offered: tuple[str, ...] = BACKENDS
) -> Backend:
    """`auto` takes a GPU if there is one. A backend asked for by name is never swapped."""
    import torch

    name = backend_name(name, offered)
    precision = precision.strip().lower()
    if precision not in PRECISIONS:
        raise unknown("precision", precision, PRECISIONS)
    if name == "groq" or (name == "auto" and "groq" in offered and _has_groq_card()):
        # groqflow takes the fp32 model from the CPU and converts it itself.
        return Backend("groq", "fp16", torch.device("cpu"), torch.float32)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and not torch.cuda.is_available():
        raise LabproofError(
            f"The backend is cuda, but PyTorch {torch.__version__} sees no GPU here. Run on a "
            "GPU node with a CUDA build of PyTorch, or set backend to cpu."
        )
    if name == "onnx" and precision == "bf16":
        raise LabproofError("ONNX Runtime's CPU provider has no bf16. Use fp32 or fp16.")
    device = torch.device("cuda" if name == "cuda" else "cpu")
    return Backend(name, precision, device, getattr(torch, PRECISIONS[precision]))


def _has_groq_card() -> bool:
    vendors = Path("/sys/bus/pci/devices").glob("*/vendor")
    return any(path.read_text().strip() == _GROQ_VENDOR for path in vendors)
