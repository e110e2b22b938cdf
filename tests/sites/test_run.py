"""`labproof run` on this machine."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import nbformat
import psutil
import pytest
import torch

from labproof.sites.report import REPORT_VARIABLE
from support.commands import labproof, printed, shell, users_python_path, wait_until
from support.sites import notebook

PARAMETERS = """
student = "a=b"
rate: float = 1
count = 2**3
quick = True
sizes = [1]
limit: int | None = None
"""


def write_notebook(*sources):
    notebook("mine", *sources, parameters=PARAMETERS)


def flags(**parameters):
    return [part for name, value in parameters.items() for part in ("-p", name, value)]


@pytest.mark.parametrize("text", ["007", "no", 'a "b" $(c) {d}\\\n猫'])
def test_each_parameter_keeps_the_type_that_the_notebook_gives_it(text):
    write_notebook("import json; print(json.dumps([student, rate, count, quick, sizes, limit]))")
    given = flags(student=text, rate="-2", count="010", quick="No", sizes="[2, 3]", limit="4")
    assert labproof("run", "mine.ipynb", *given, "--out", "{out}").exit_code == 0
    assert printed("{out}/mine.ipynb").strip() == json.dumps([text, -2.0, 10, False, [2, 3], 4])


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["minilm", *flags(sentance_a="x")], "Did you mean 'sentence_a'?"),
        (["minilm", "-p", "seq-len", "8"], "Did you mean 'seq_len'?"),
        (["minilm", *flags(seq_len="8.5")], "takes a whole number"),
        (["mini-lm"], "Did you mean 'minilm'?"),
        (["absent.ipynb"], "No such file"),
        ([__file__], "is not a notebook"),
        (["mine.ipynb", "--out", "."], "would overwrite your own"),
    ],
    ids=range(7),
)
def test_refuses_before_running(arguments, says):
    write_notebook()
    result = labproof("run", *arguments)
    assert result.exit_code == 2
    assert says in result.stderr
    assert not Path("labproof-out").exists()


def test_only_a_notebook_that_a_run_wrote_is_overwritten():
    write_notebook("print('again')")
    Path("out").mkdir()
    Path("out/mine.ipynb").write_text('{"metadata": {}}')
    assert "would overwrite your own" in labproof("run", "mine.ipynb", "--out", "out").stderr
    Path("out/mine.ipynb").write_text('{"metadata": {"papermill": {}}}')
    assert labproof("run", "mine.ipynb", "--out", "out").exit_code == 0
    assert printed("out/mine.ipynb") == "again\n"


def test_a_sweep_here_goes_on_after_a_failure():
    write_notebook("1 / count")
    result = labproof("run", "mine.ipynb", "--sweep", "count", "0,1", "--out", "out")
    assert result.exit_code == 1
    table = Path("out/sweep.csv").read_text().splitlines()
    assert table == ["folder,count,state", "0,0,failed", "1,1,completed"]


@pytest.mark.parametrize(
    ("cell", "out_of_memory"),
    [("raise MemoryError", True), ("import os; os._exit(1)", True), ("1 / 0", False)],
)
def test_a_run_in_a_job_reports_its_failure_in_fields(monkeypatch, cell, out_of_memory):
    write_notebook(cell)
    monkeypatch.setenv(REPORT_VARIABLE, "report")
    result = labproof("run", "mine.ipynb")
    report = json.loads(Path("report").read_text())
    assert f"Error: {report['failure']}\n" in result.stderr
    assert report["out_of_memory"] is out_of_memory


@pytest.fixture
def without_gguf(monkeypatch):
    """Hide the package from this process, and write a notebook whose kernel cannot find it."""
    monkeypatch.setitem(sys.modules, "gguf", None)
    write_notebook(
        "import sys\nkept, sys.path = sys.path, []\ntry:\n    import gguf\nfinally:\n    sys.path = kept"
    )


def test_a_cell_that_lacks_a_kit_package_gets_the_command_that_adds_it(without_gguf):
    result = labproof("run", "mine.ipynb")
    assert result.exit_code == 1
    command = f"{sys.executable} -m pip install 'gguf>=0.17'"
    assert f"Error: This needs gguf, which is not installed. Add it: {command}\n" in result.stderr


def test_a_kernel_of_another_python_gets_no_such_command(without_gguf, monkeypatch, tmp_path):
    other_python = tmp_path / "python"
    other_python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    other_python.chmod(0o700)
    command = [str(other_python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    Path("kernels/python3").mkdir(parents=True)
    spec = {"argv": command, "display_name": "Another", "language": "python"}
    Path("kernels/python3/kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    result = labproof("run", "mine.ipynb")
    assert "A cell failed. ModuleNotFoundError: No module named 'gguf'" in result.stderr


def test_widgets_neither_hang_it_nor_hide_an_error():
    write_notebook(
        "from ipywidgets import interact\nprint('before')\n"
        "for _ in range(20):\n    interact(lambda x: print('inside'), x=3)",
        "interact(lambda x: 1 / x, x=0)",
    )
    result = shell("labproof", "run", "mine.ipynb", "--out", "out", status=1, timeout=200)
    assert "ZeroDivisionError" in result.stderr
    assert printed("out/mine.ipynb") == "before\n" + "inside\n" * 20


def test_a_failed_run_leaves_no_older_proof_as_its_own():
    write_notebook("import os; os._exit(1)")
    Path("out").mkdir()
    Path("out/proof.txt").write_text("older")
    result = labproof("run", "mine.ipynb", "--out", "out")
    assert result.exit_code == 1
    assert "kernel died" in result.stderr
    assert sorted(os.listdir("out")) == ["mine.ipynb", "proof-previous.txt"]


def test_sigterm_keeps_what_ran_and_says_so():
    write_notebook(
        "print('first')",
        "import os, time\nprint('halfway', flush=True)\ntime.sleep(1)\n"
        "open('p', 'w').write(str(os.getpid())); os.rename('p', 'pid')\ntime.sleep(600)",
        "print('never')",
    )
    with subprocess.Popen(["labproof", "run", "mine.ipynb", "--out", "out"]) as run:
        wait_until(Path("pid").exists)
        run.send_signal(signal.SIGTERM)
        assert run.wait(120) == 143
    notice, *cells = nbformat.read("out/mine.ipynb", as_version=4).cells
    assert "cut off in cell 3 of 4 by SIGTERM" in notice.source
    assert printed("out/mine.ipynb") == "first\nhalfway\n"
    _parameters, *own_cells = cells
    statuses = [cell.metadata.papermill.status for cell in own_cells]
    assert statuses == ["completed", "failed", "pending"]
    assert not psutil.pid_exists(int(Path("pid").read_text()))


OWN = {"sentence_a": "no", "sentence_b": "Кошка спит " * 9, "seq_len": "24"}
on_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize(
    ("lab", "parameters"),
    [
        ("setup", {}),
        ("minilm", OWN | {"backend": "onnx"}),
        pytest.param("minilm", OWN | {"backend": "cuda", "precision": "bf16"}, marks=on_a_gpu),
    ],
)
def test_a_lab_runs_offline_and_its_proof_is_verified(lab, parameters):
    given = flags(student="007", **parameters)
    result = shell("labproof", "run", lab, *given, "--out", "out", env={"HF_HUB_OFFLINE": "1"})
    assert result.stdout == Path("out/proof.txt").read_text()
    assert f'backend "{parameters.get("backend", "")}' in result.stdout
    assert ("is cut at 24" in result.stderr) == (lab == "minilm")
    assert "100%" in result.stderr
    verdict = labproof("check", "out/proof.txt", "--assignment", lab, "--student", "007")
    assert verdict.exit_code == 0, verdict.stdout


def test_without_the_model_it_says_how_to_fetch_it(tmp_path):
    offline = {"HF_HUB_CACHE": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    result = shell("labproof", "run", "minilm", env=offline, status=1)
    assert "Run `labproof download`" in result.stderr
    assert "Traceback" not in result.stderr


LEAVES_WORK_FOR_THE_EXIT = """
import atexit, pathlib

class Journal:
    def __del__(self):
        self.path.write_text("closed")

left_open = open("left-open.txt", "w")
left_open.write("written")
in_a_cycle = Journal()
in_a_cycle.path, in_a_cycle.itself = pathlib.Path("cycle.txt"), in_a_cycle
atexit.register(lambda: pathlib.Path("at-exit.txt").write_text(student))
print([name for name in ("gc", "shell", "end_with_one_search") if name in globals()])
"""


def test_what_a_notebook_leaves_for_its_exit_is_done(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", users_python_path())
    write_notebook(LEAVES_WORK_FOR_THE_EXIT)
    assert labproof("run", "mine.ipynb", "--out", "out").exit_code == 0
    written = [Path(f"{name}.txt").read_text() for name in ("left-open", "cycle", "at-exit")]
    assert written == ["written", "closed", "a=b"]
    assert printed("out/mine.ipynb") == "[]\n"


def test_a_file_that_a_module_leaves_open_is_written_out(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", users_python_path())
    Path("helper.py").write_text("log = open('helper.log', 'w')\ndef note(text): log.write(text)")
    write_notebook("import helper; helper.note('noted')")
    assert labproof("run", "mine.ipynb", "--out", "out").exit_code == 0
    assert Path("helper.log").read_text() == "noted"


def test_each_cells_output_is_saved_before_the_next_runs_or_the_kernel_ends():
    copy_later = "import atexit, shutil; atexit.register(shutil.copy, 'out/mine.ipynb', 'late')"
    copy_now = "shutil.copy('out/mine.ipynb', 'early'); print('second')"
    write_notebook(f"{copy_later}; print('first')", copy_now)
    assert labproof("run", "mine.ipynb", "--out", "out").exit_code == 0
    assert (printed("early"), printed("late")) == ("first\n", "first\nsecond\n")
