"""llama.cpp's timings, JAX's devices, and signs of other accelerators."""

import re
from collections import Counter, defaultdict

from labproof.proof.logs.terminal import unwrapped

# llama.cpp prints its speed in three forms: a timing line, a llama-bench row, and a summary.
_TIMING_LINE = re.compile(r"eval time +=")
_TIMING_RATE = re.compile(r",(\d{1,9}\.\d{1,9})tokenspersecond")  # with its spaces removed
_BENCH_ROW = re.compile(r"\| *+(pp|tg) ?\d{1,9}[ @d\d]{0,12}\|\s*+(\d{1,9}\.\d{1,9})\s*+±")
_SUMMARY = re.compile(r"(Prompt|Generation): (\d{1,9}\.\d{1,9}) t/s")

_JAX_DEVICE = re.compile(r"(TpuDevice|CpuDevice|CudaDevice|GpuDevice|cuda|gpu)\(id=(\d{1,9})")
_PLATFORM_OF_DEVICE = {
    "TpuDevice": "tpu",
    "CpuDevice": "cpu",
    "CudaDevice": "gpu",
    "GpuDevice": "gpu",
    "cuda": "gpu",
    "gpu": "gpu",
}

_SIGNS_OF_MAKER = {
    "Graphcore": ("poptorch", "popart", "POPLIN"),
    "Cerebras": ("cerebras", "Cerebras", "CS-2"),
    "SambaNova": ("sambaflow", "sambanova", "SambaNova"),
    "Habana": ("habana_frameworks", "HABANA"),
}


def llama_timings(text: str) -> dict[str, list[float]]:
    """Return llama.cpp's tokens a second, under "prompt" and "generation"."""
    rates: dict[str, list[float]] = defaultdict(list)
    for line in _TIMING_LINE.finditer(text):
        if rate := _TIMING_RATE.search(unwrapped(text, line.end(), length=120)):
            is_prompt = text.endswith("prompt ", 0, line.start())
            phase = "prompt" if is_prompt else "generation"
            rates[phase].append(float(rate[1]))
    # Each `in` spares a long log a slow search that would find nothing.
    if "±" in text:
        for test, speed in _BENCH_ROW.findall(text):
            phase = "prompt" if test == "pp" else "generation"
            rates[phase].append(float(speed))
    if " t/s" in text:
        for label, speed in _SUMMARY.findall(text):
            rates[label.lower()].append(float(speed))
    return dict(rates)


def jax_devices(text: str) -> dict[str, int]:
    """Return how many distinct devices of each platform the text lists."""
    if "(id=" not in text:
        return {}
    listed = _JAX_DEVICE.findall(text.replace("\n", ""))
    devices = {(_PLATFORM_OF_DEVICE[name], device_id) for name, device_id in listed}
    return dict(Counter(platform for platform, _ in sorted(devices)))


def other_accelerator(text: str) -> str:
    """Return the maker of an accelerator that the text names and the kit has no lab for, or ""."""
    for maker, signs in _SIGNS_OF_MAKER.items():
        if any(sign in text for sign in signs):
            return maker
    return ""
