"""llama.cpp's timings, JAX's devices, and signs of other accelerators."""

import re
from collections import Counter

from labproof.proof.logs.terminal import unwrapped

_EVAL = re.compile(r"eval time +=")
_RATE = re.compile(r",(\d{1,9}\.\d{1,9})tokenspersecond")
_BENCH = re.compile(r"\| *+(pp|tg) ?\d{1,9}[ @d\d]{0,12}\|\s*+(\d{1,9}\.\d{1,9})\s*+±")
_SUMMARY = re.compile(r"(Prompt|Generation): (\d{1,9}\.\d{1,9}) t/s")
_DEVICE = re.compile(r"(TpuDevice|CpuDevice|CudaDevice|GpuDevice|cuda|gpu)\(id=(\d{1,9})")
_ACCELERATORS = {
    "Graphcore": ("poptorch", "popart", "POPLIN"),
    "Cerebras": ("cerebras", "Cerebras", "CS-2"),
    "SambaNova": ("sambaflow", "sambanova", "SambaNova"),
    "Habana": ("habana_frameworks", "HABANA"),
}


def llama_timings(text: str) -> dict[str, list[float]]:
    """Tokens a second, for reading the prompt and for generating."""
    rates: dict[str, list[float]] = {}
    for line in _EVAL.finditer(text):
        if rate := _RATE.search(unwrapped(text, line.end(), 120)):
            is_prompt = text.endswith("prompt ", 0, line.start())
            rates.setdefault("prompt" if is_prompt else "generation", []).append(float(rate[1]))
    for pattern, sign in ((_BENCH, "±"), (_SUMMARY, " t/s")):
        for test, speed in pattern.findall(text) if sign in text else ():
            is_prompt = test in ("pp", "Prompt")
            rates.setdefault("prompt" if is_prompt else "generation", []).append(float(speed))
    return rates


def jax_devices(text: str) -> dict[str, int]:
    """How many distinct devices of each platform are listed."""
    found = _DEVICE.findall(text.replace("\n", "")) if "(id=" in text else []
    names = {"TpuDevice": "tpu", "CpuDevice": "cpu"}
    return dict(Counter(kind for kind, _ in sorted({(names.get(k, "gpu"), n) for k, n in found})))


def other_accelerator(text: str) -> str:
    return next(
        (name for name, signs in _ACCELERATORS.items() if any(s in text for s in signs)), ""
    )
