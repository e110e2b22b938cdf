"""Where a lab computes, and in what precision."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from labproof.errors import LabproofError, unknown
from labproof.system.allocation import gpus_asked, groq_asked, require_gpus_asked
from labproof.system.machine import groq_cards

if TYPE_CHECKING:
    import torch

BACKENDS = ("auto", "cpu", "onnx", "cuda")
# PyTorch's name for each precision.
PRECISIONS = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}


@dataclass(frozen=True)
class Backend:
    """The hardware that a lab runs on, with the device and dtype to give PyTorch for it."""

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
    """Return the backend with this name, or for `auto` the fastest one that is here.

    A backend that is asked for by name is never swapped for another: if it is absent, that is
    an error. So is the absence of an accelerator that the job has asked its scheduler for.
    """
    import torch

    name = backend_name(name, offered)
    precision = precision.strip().lower()
    if precision not in PRECISIONS:
        raise unknown("precision", precision, PRECISIONS)
    if name == "auto":
        name = _fastest_here(offered)

    if name == "groq":
        # groqflow takes the fp32 model from the CPU and converts it itself.
        return Backend(name=name, precision="fp16", device=torch.device("cpu"), dtype=torch.float32)
    if name == "cuda" and not torch.cuda.is_available():
        require_gpus_asked()  # which, in a job, knows the cause
        raise LabproofError(
            f"The backend is cuda, but PyTorch {torch.__version__} sees no GPU here. Run on a "
            "GPU node with a CUDA build of PyTorch, or set backend to cpu."
        )
    if name == "onnx" and precision == "bf16":
        raise LabproofError("ONNX Runtime's CPU provider has no bf16. Use fp32 or fp16.")
    return Backend(
        name=name,
        precision=precision,
        device=torch.device("cuda" if name == "cuda" else "cpu"),
        dtype=getattr(torch, PRECISIONS[precision]),
    )


def _fastest_here(offered: Collection[str]) -> str:
    import torch

    if "groq" in offered and (groq_asked() or groq_cards() > 0):
        return "groq"
    if "cuda" in offered and (gpus_asked() or torch.cuda.is_available()):
        return "cuda"
    return "cpu"
