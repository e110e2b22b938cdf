"""What `%%groqflow` cells import, in groqflow's own Python 3.10. It imports nothing of labproof."""

import contextlib
import io
import re
import sys
import time
from dataclasses import dataclass
from typing import Any, Protocol

import groqflow
import numpy as np
import onnxruntime
import torch
import transformers
from groqflow.common import sdk_helpers
from numpy.typing import NDArray
from onnxflow.common import build
from onnxflow.justbuildit import export, stage

Batch = dict[str, NDArray[Any]]
_MAX_MESSAGE_CHARACTERS = 600
_LOG_ONLY_ERRORS = 3  # a level of ONNX Runtime's


def card_problem() -> str:
    """Return why nothing can run on a GroqChip here, by groqflow's own checks, or "" if it can."""
    try:
        if not sdk_helpers.get_num_chips_available():
            return "lspci shows no Groq card"
        sdk_helpers.check_dependencies(require_devtools=True, require_runtime=True)
    except Exception as error:  # groqflow's own errors, and whatever its reading of the system hits
        return error_message(error)
    return ""


class _OneOutput(torch.nn.Module):
    """A model of transformers with one output, so that a GroqModel returns a tensor, no tuple."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model


class _Logits(_OneOutput):
    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.model(input_ids, use_cache=False)[0]
        return logits


class _Vectors(_OneOutput):
    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        vectors: torch.Tensor = self.model(input_ids, attention_mask=attention_mask)[0]
        return vectors


class _Classes(_OneOutput):
    def forward(self, pixel_values: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.model(pixel_values)[0]
        return scores


def load_model(kind: str, folder: str) -> torch.nn.Module:
    """Load a model of the kind "text", "embedding" or "image", ready for `groqit`."""
    if kind == "text":
        return _Logits(transformers.AutoModelForCausalLM.from_pretrained(folder)).eval()
    if kind == "embedding":
        return _Vectors(transformers.AutoModel.from_pretrained(folder)).eval()
    if kind == "image":
        return _Classes(transformers.AutoModelForImageClassification.from_pretrained(folder)).eval()
    raise ValueError(f"There is no kind {kind!r}. Give text, embedding or image.")


def tensors(batch: Batch) -> dict[str, torch.Tensor]:
    """Return a batch of NumPy arrays as the plain dict of tensors that groqflow takes."""
    return {name: torch.tensor(array) for name, array in batch.items()}


class _MarkBuilt(stage.Stage):  # type: ignore[misc]
    """A last stage that calls the build a success, since groqflow caches no other."""

    def __init__(self) -> None:
        super().__init__("stop_before_the_compiler", "Stopping before the compiler")

    def fire(self, state: build.State) -> build.State:
        state.build_status = build.Status.SUCCESSFUL_BUILD
        return state


def without_a_chip() -> stage.Sequence:
    """Return the stages that need no SDK, for `groqit`'s argument `sequence`."""
    stages = [
        export.ExportPytorchModel(),
        export.OptimizeOnnxModel(),
        export.ConvertOnnxToFp16(),
        _MarkBuilt(),
    ]
    return stage.Sequence("no_chip", "No chip", stages, enable_model_validation=True)


@dataclass(frozen=True)
class Performance:
    latency: float  # seconds


class BuiltModel(Protocol):
    """What a GroqModel and an `OnnxRuntimeModel` both do."""

    def __call__(self, **inputs: torch.Tensor) -> torch.Tensor: ...

    def benchmark(self, inputs: dict[str, torch.Tensor], repetitions: int) -> Performance: ...


class OnnxRuntimeModel:
    """A build's FP16 model on the CPU, called as a GroqModel is."""

    def __init__(self, state: build.State) -> None:
        self.state = state
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _LOG_ONLY_ERRORS
        self._session = onnxruntime.InferenceSession(
            state.converted_onnx_file, options, providers=["CPUExecutionProvider"]
        )

    def __call__(self, **inputs: torch.Tensor) -> torch.Tensor:
        feed = {}
        for name, tensor in inputs.items():
            if tensor.is_floating_point():
                tensor = tensor.half()
            feed[name] = tensor.numpy()
        return torch.tensor(self._session.run(None, feed)[0])

    def benchmark(self, inputs: dict[str, torch.Tensor], repetitions: int = 100) -> Performance:
        """Return the mean latency of this many calls."""
        start = time.perf_counter()
        for _ in range(repetitions):
            self(**inputs)
        return Performance((time.perf_counter() - start) / repetitions)


def run(built: BuiltModel, batch: Batch) -> NDArray[np.float32]:
    """Return a build's output for one batch."""
    return np.asarray(built(**tensors(batch)).float())


def latencies_ms(built: BuiltModel, batch: Batch, repeats: int) -> list[float]:
    """Return `repeats` latencies. On a chip each is the mean of groqflow's usual 100 runs."""
    runs = 1 if isinstance(built, OnnxRuntimeModel) else 100
    inputs = tensors(batch)
    built.benchmark(inputs, runs)  # the warm-up
    return [1000 * built.benchmark(inputs, runs).latency for _ in range(repeats)]


def cache_verdict(
    model: torch.nn.Module, inputs: dict[str, torch.Tensor], build_name: str, cache_dir: str
) -> str:
    """Build without a chip, and say what groqflow's cache made of it."""
    # groqflow tells this only by printing it.
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        groqflow.groqit(
            model,
            inputs,
            build_name=build_name,
            cache_dir=cache_dir,
            monitor=False,
            sequence=without_a_chip(),
        )
    text = " ".join(without_colours(printed.getvalue()).split())
    if "found in cache" in text:
        return "found in the cache"
    if change := re.search(r"- (?P<reason>(?:Input|Model) .*?) since the last", text):
        return f"rebuilt: {change['reason']}"
    return "built"


def without_colours(text: str) -> str:
    """Return the text without a terminal's escape codes."""
    return re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text)


def error_message(error: BaseException) -> str:
    """Return one line about an error. It is never empty."""
    message = str(error) or _last_printed_error()
    one_line = " ".join(message.split())
    return one_line[:_MAX_MESSAGE_CHARACTERS] or type(error).__name__


def _last_printed_error() -> str:
    """Return the text of groqflow's last error, which it prints above a drawing of a whale."""
    if not isinstance(sys.stderr, io.StringIO):
        return ""
    printed = without_colours(sys.stderr.getvalue())
    _, _, last_error = printed.rpartition("\nError:")
    message, _, _whale = last_error.partition("▄")
    return message
