"""A second Python, in groqflow's own environment, that runs some of a notebook's cells."""

import argparse
import os
import pickle
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from labproof import places
from labproof.errors import LabproofError
from labproof.labs.groqflow.tasks import Batch
from labproof.lesson.backends import backend_name
from labproof.lesson.timing import Timing
from labproof.system.allocation import groq_asked
from labproof.system.environments import environment
from labproof.system.process_tree import die_with_parent, kill_tree

if TYPE_CHECKING:
    from torch import Tensor

__all__ = ["GroqEncoder", "GroqFlow"]

BACKENDS = ("auto", "groq", "onnx")
_SERVER = Path(__file__).parent / "inside" / "labproof_groq_server.py"
_SDK_PACKAGES = "/opt/groq/runtime/site-packages"
_PICKLE_PROTOCOL = 4  # one that the older Python reads
_LOG_BYTES_SHOWN = 600


@dataclass(frozen=True)
class Graph:
    """What one call of a build's FP16 graph needs. Its operations are steps, counted from 0."""

    flops: int  # of its matrix products and convolutions
    weight_bytes: int
    weight_bytes_read: int  # without the tables in which it only looks up a few rows
    sizes: list[int]  # the bytes of each activation
    lifetimes: list[tuple[int, int]]  # the step that writes each, and the last that reads it


class GroqFlow:
    """A session in groqflow's Python.

    `on_chip` says whether its builds run on a GroqChip, and `problem` why they cannot. Asking for
    the backend `groq` where there is no card is an error. An interrupt stops the code that runs
    there, and the session goes on with its variables.
    """

    def __init__(self, backend: str = "auto") -> None:
        backend = backend_name(backend, BACKENDS)
        if backend == "auto" and groq_asked():
            backend = "groq"
        prefix = environment("groqflow")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (_stop closes it)
        # One thread carries every request and its reply. No interrupt reaches it, and cells and
        # widgets take turns. It also starts the process, which Linux ends with the starting thread.
        self._courier = ThreadPoolExecutor(max_workers=1)
        self._process = self._courier.submit(_start, prefix, self._log).result()
        stop = weakref.finalize(self, _stop, self._process, self._log)
        try:
            self.run("import labproof_groq, labproof_groq_graph", quiet=True)
            self.problem: str = self._evaluate("labproof_groq.card_problem()")
            if backend == "groq" and self.problem:
                raise LabproofError(
                    f"The backend is groq, but there is no usable card here: {self.problem}. Run "
                    "on a Groq node, as with --site alcf-groq, or set backend to onnx."
                )
        except BaseException:
            stop()  # a notebook keeps its last error, and with it this object
            raise
        self.on_chip = backend != "onnx" and not self.problem

    @staticmethod
    def for_notebook(backend: str, build: str) -> "GroqFlow":
        """Return a session with its magic added. It is the last one, if that was for this `build`.

        So running the cell again loses nothing, and one model's build never answers for another's.
        """
        if _session_for(backend, build)._process.poll() is not None:
            _session_for.cache_clear()
        session = _session_for(backend, build)
        session.add_magic()
        return session

    def __str__(self) -> str:
        return "groq fp16" if self.on_chip else "onnx fp16, no chip"

    def run(
        self,
        code: str,
        given: Mapping[str, Any] | None = None,
        wanted: Sequence[str] = (),
        quiet: bool = False,
    ) -> dict[str, Any]:
        """Run `code` there with the `given` variables, and return the `wanted` ones.

        Plain values and NumPy arrays can go in and come out.
        """
        reply = self._ask({"code": code, "given": dict(given or {}), "wanted": list(wanted)})
        if reply["was_interrupted"]:  # in a widget's thread, this is the only sign of it
            raise KeyboardInterrupt
        if not quiet:
            for line in reply["printed"].splitlines():
                if line.strip():
                    print(line)
        if failure := reply["failure"]:
            if failure.startswith("NameError"):
                failure += ". If a cell above sets it, run that cell to its end first."
            raise LabproofError(f"In groqflow's Python: {failure}")
        return dict(pickle.loads(reply["pickled_values"]))

    def add_magic(self) -> None:
        """Make `%%groqflow -i NAME... -o NAME...` run a cell there, with these names in and out."""
        from IPython.core.getipython import get_ipython

        shell = get_ipython()
        if shell is None:
            raise LabproofError("%%groqflow works only in a notebook. Call `run` instead.")
        parser = argparse.ArgumentParser("%%groqflow")
        parser.add_argument("-i", dest="inputs", nargs="*", default=[])
        parser.add_argument("-o", dest="outputs", nargs="*", default=[])

        def magic(line: str, cell: str) -> None:
            names = parser.parse_args(line.split())
            if missing := [name for name in names.inputs if name not in shell.user_ns]:
                raise LabproofError(f"There is no {missing[0]} yet. Run the cells above first.")
            given = {name: shell.user_ns[name] for name in names.inputs}
            for name in set(names.outputs) - set(given):
                shell.user_ns.pop(name, None)  # if this run fails, an older result must not stay
            shell.push(self.run(cell, given, wanted=names.outputs))

        shell.register_magic_function(magic, magic_kind="cell", magic_name="groqflow")

    def call(self, batch: Batch) -> NDArray[np.float32]:
        """Return the output for `batch` of the build that a cell has named `built`."""
        return np.asarray(self._evaluate("labproof_groq.run(built, _batch)", _batch=batch))

    def timing(self, batch: Batch, repeats: int = 5) -> Timing:
        """Time the build that a cell has named `built`, by groqflow's own benchmark."""
        expression = "labproof_groq.latencies_ms(built, _batch, _repeats)"
        return Timing(tuple(self._evaluate(expression, _batch=batch, _repeats=repeats)))

    def graph(self) -> Graph:
        """Read the FP16 graph of the build that a cell has named `built`."""
        return Graph(**self._evaluate("labproof_groq_graph.read(built.state.converted_onnx_file)"))

    def _evaluate(self, expression: str, **given: object) -> Any:
        values = self.run(f"_answer = {expression}", given, wanted=["_answer"], quiet=True)
        return values["_answer"]

    def _ask(self, request: dict[str, Any]) -> dict[str, Any]:
        """Send one request and return the reply. The server's module describes both."""
        message = pickle.dumps(request, protocol=_PICKLE_PROTOCOL)
        reply = self._courier.submit(_exchange, self._process, message)
        try:
            return reply.result()
        except KeyboardInterrupt:
            if not reply.cancel():  # it has been sent, and the courier will take its late reply
                self._process.send_signal(signal.SIGINT)
            raise
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            self._log.seek(0)
            end_of_log = self._log.read()[-_LOG_BYTES_SHOWN:].decode(errors="replace")
            raise LabproofError(
                f"groqflow's Python has stopped. Run the lab again from the top.\n{end_of_log}"
            ) from None


@lru_cache(maxsize=1)
def _session_for(backend: str, _build: str) -> GroqFlow:
    return GroqFlow(backend)


def _exchange(process: "subprocess.Popen[bytes]", message: bytes) -> dict[str, Any]:
    assert process.stdin and process.stdout
    process.stdin.write(message)
    process.stdin.flush()
    return dict(pickle.load(process.stdout))


def _start(prefix: Path, log: IO[bytes]) -> "subprocess.Popen[bytes]":
    env = dict(os.environ)
    env.setdefault("GROQFLOW_CACHE_DIR", str(places.home().absolute() / "groqflow"))
    env |= {
        # groqflow starts a bare `python` to assemble for several chips.
        "PATH": os.pathsep.join([str(prefix / "bin"), *os.get_exec_path()]),
        "PYTHONPATH": _SDK_PACKAGES,
        "PYTHONNOUSERSITE": "1",
        "GROQMODEL_BACKEND": "local",  # never a cloud service in place of the card
        "HF_HUB_OFFLINE": "1",
        # Or this older transformers would "migrate" the kit's model cache.
        "HF_HUB_CACHE": str(prefix / "no-models"),
    }
    return subprocess.Popen(
        [prefix / "bin/python", _SERVER],
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        preexec_fn=_prepare_child,
    )


def _prepare_child() -> None:
    # Jupyter interrupts the kernel's whole process group. The child stays in that group, so that a
    # time limit kills it and any compiler that it has started.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    die_with_parent()


def _stop(process: "subprocess.Popen[bytes]", log: IO[bytes]) -> None:
    if process.poll() is None:
        kill_tree(process.pid)
    process.communicate()
    log.close()


class GroqEncoder:
    """A sentence encoder compiled for the GroqChip, called as the PyTorch model is."""

    _BUILD = """
from groqflow import groqit
model = labproof_groq.load_model("embedding", folder)
built = groqit(model, labproof_groq.tensors(dummy), build_name=build_name, monitor=False)
"""

    def __init__(self, folder: Path, dummy: Mapping[str, "Tensor"]) -> None:
        self._groqflow = GroqFlow("groq")
        rows, length = dummy["input_ids"].shape
        given = {
            "folder": str(folder),
            "dummy": _as_arrays(dummy),
            "build_name": f"minilm_{rows}x{length}",
        }
        self._groqflow.run(self._BUILD, given)

    def __call__(self, **batch: "Tensor") -> list["Tensor"]:
        import torch

        return [torch.tensor(self._groqflow.call(_as_arrays(batch)))]

    def timing(self, batch: Mapping[str, "Tensor"], repeats: int) -> Timing:
        """Time the encoder on the chip, by groqflow's own benchmark."""
        return self._groqflow.timing(_as_arrays(batch), repeats)


def _as_arrays(batch: Mapping[str, "Tensor"]) -> Batch:
    # A bool mask, as in the example that Groq has compiled.
    mask = batch["attention_mask"].bool()
    return {"input_ids": batch["input_ids"].numpy(), "attention_mask": mask.numpy()}
