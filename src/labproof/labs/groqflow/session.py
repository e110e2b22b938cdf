"""A second Python, in groqflow's own environment, that runs some of a notebook's cells."""

import argparse
import os
import pickle
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from labproof import places
from labproof.errors import LabproofError, unknown
from labproof.lesson.timing import Timing
from labproof.system.environments import environment
from labproof.system.processes import die_with_parent

__all__ = ["GroqEncoder", "GroqFlow"]

BACKENDS = ("auto", "groq", "onnx")
_INSIDE = Path(__file__).parent / "inside" / "labproof_groq.py"
_SDK_PACKAGES = "/opt/groq/runtime/site-packages"


class GroqFlow:
    """`on_chip` says where its builds run. Backend `groq` with no card is an error."""

    def __init__(self, backend: str = "auto") -> None:
        if (backend := backend.strip().lower()) not in BACKENDS:
            raise unknown("backend", backend, BACKENDS)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._turn = threading.Lock()  # JupyterLab runs widgets beside cells
        self._process = self._start(environment("groqflow"))
        weakref.finalize(self, _stop, self._process, self._log)
        code = "import labproof_groq\nproblem = labproof_groq.card_problem()"
        self.problem: str = self.run(code, wanted=["problem"], quiet=True)["problem"]
        if backend == "groq" and self.problem:
            raise LabproofError(
                f"The backend is groq, but there is no usable card here: {self.problem}. Run on a "
                "Groq node, as with --site alcf-groq, or set backend to onnx."
            )
        self.on_chip = backend != "onnx" and not self.problem

    def __str__(self) -> str:
        return "groq fp16" if self.on_chip else "onnx fp16, no chip"

    def run(
        self,
        code: str,
        given: Mapping[str, Any] | None = None,
        wanted: Sequence[str] = (),
        quiet: bool = False,
    ) -> dict[str, Any]:
        """Plain values and NumPy arrays can go in and come out."""
        assert self._process.stdin and self._process.stdout
        try:
            with self._turn:
                pickle.dump(
                    (code, dict(given or {}), list(wanted)), self._process.stdin, protocol=4
                )
                self._process.stdin.flush()
                values, printed, failure = pickle.load(self._process.stdout)
        except KeyboardInterrupt:
            self._process.kill()  # or its late reply would answer the next question
            raise
        except (EOFError, BrokenPipeError):
            self._log.seek(0)
            said = self._log.read()[-600:].decode(errors="replace")
            raise LabproofError(
                f"groqflow's Python has stopped. Run the lab again from the top.\n{said}"
            ) from None
        if not quiet:
            print("".join(f"{line}\n" for line in printed.splitlines() if line.strip()), end="")
        if failure:
            raise LabproofError(f"In groqflow's Python: {failure}")
        return dict(pickle.loads(values))

    def add_magic(self) -> None:
        """`%%groqflow -i NAME... -o NAME...` runs a cell there, with these names in and out."""
        from IPython.core.getipython import get_ipython

        shell: Any = get_ipython()
        parser = argparse.ArgumentParser("%%groqflow")
        for flag in ("-i", "-o"):
            parser.add_argument(flag, nargs="*", default=[])

        def magic(line: str, cell: str) -> None:
            names = parser.parse_args(line.split())
            shell.push(self.run(cell, {name: shell.user_ns[name] for name in names.i}, names.o))

        shell.register_magic_function(magic, "cell", "groqflow")

    def call(self, batch: Mapping[str, Any]) -> Any:
        """The output of the build that a cell has named `built`."""
        code = "_answer = labproof_groq.run(built, _batch)"
        return self.run(code, {"_batch": batch}, ["_answer"], quiet=True)["_answer"]

    def timing(self, batch: Mapping[str, Any], repeats: int = 5) -> Timing:
        code = f"_answer = labproof_groq.latencies_ms(built, _batch, {repeats:d})"
        return Timing(tuple(self.run(code, {"_batch": batch}, ["_answer"], quiet=True)["_answer"]))

    def _start(self, prefix: Path) -> "subprocess.Popen[bytes]":
        env = {"GROQFLOW_CACHE_DIR": str(places.home().absolute() / "groqflow")} | dict(os.environ)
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
            [prefix / "bin/python", _INSIDE],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            preexec_fn=die_with_parent,
        )


def _stop(process: "subprocess.Popen[bytes]", log: Any) -> None:
    process.kill()
    process.communicate()
    log.close()


class GroqEncoder:
    """A sentence encoder compiled for the GroqChip, called as the PyTorch model is."""

    _BUILD = """
from groqflow import groqit
model = labproof_groq.load_model("embedding", folder)
built = groqit(model, labproof_groq.tensors(dummy), build_name=build_name, monitor=False)
"""

    def __init__(self, folder: Path, dummy: Mapping[str, Any]) -> None:
        self._groqflow = GroqFlow("groq")
        name = "minilm_{}x{}".format(*dummy["input_ids"].shape)
        given = {"folder": str(folder), "dummy": self._arrays(dummy), "build_name": name}
        self._groqflow.run(self._BUILD, given)

    def __call__(self, **batch: Any) -> list[Any]:
        import torch

        return [torch.tensor(self._groqflow.call(self._arrays(batch)))]

    def timing(self, batch: Mapping[str, Any], repeats: int) -> Timing:
        return self._groqflow.timing(self._arrays(batch), repeats)

    @staticmethod
    def _arrays(batch: Mapping[str, Any]) -> dict[str, Any]:
        # A bool mask, as in the example that Groq has compiled.
        mask = batch["attention_mask"].bool()
        return {"input_ids": batch["input_ids"].numpy(), "attention_mask": mask.numpy()}
