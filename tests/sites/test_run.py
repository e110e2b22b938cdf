import json
import os
import signal
import subprocess
from pathlib import Path

import nbformat
import psutil
import pytest
import torch
from nbformat.v4 import new_code_cell, new_notebook

from support.commands import labproof, shell, wait_until
from support.courses import KERNEL

PARAMETERS = """
student = "a=b"
rate: float = 1
count = 2**3
quick = True
sizes = [1]
limit: int | None = None
"""


def write_notebook(*sources):
    cells = [
        new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        *map(new_code_cell, sources),
    ]
    nbformat.write(new_notebook(cells=cells, metadata=KERNEL), "mine.ipynb")


def printed(path="out/mine.ipynb"):
    cells = nbformat.read(path, as_version=4).cells
    return "".join(out.get("text", "") for cell in cells for out in cell.get("outputs", []))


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


def test_widgets_neither_hang_it_nor_hide_an_error():
    write_notebook(
        "from ipywidgets import interact\nprint('before')\n"
        "for _ in range(20):\n    interact(lambda x: print('inside'), x=3)",
        "interact(lambda x: 1 / x, x=0)",
    )
    result = shell("labproof", "run", "mine.ipynb", "--out", "out", status=1, timeout=200)
    assert "ZeroDivisionError" in result.stderr
    assert printed() == "before\n" + "inside\n" * 20


def test_a_failed_run_leaves_no_older_proof_as_its_own():
    write_notebook("import os; os._exit(1)")
    Path("out").mkdir()
    Path("out/proof.txt").write_text("older")
    result = labproof("run", "mine.ipynb", "--out", "out")
    assert (result.exit_code, "kernel died" in result.stderr) == (1, True)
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
    assert printed() == "first\nhalfway\n"
    assert [cell.metadata.papermill.status for cell in cells[1:]] == [
        "completed",
        "failed",
        "pending",
    ]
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
    assert (
        labproof("check", "out/proof.txt", "--assignment", lab, "--student", "007").exit_code == 0
    )


def test_without_the_model_it_says_how_to_fetch_it(tmp_path):
    offline = {"HF_HUB_CACHE": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    result = shell("labproof", "run", "minilm", env=offline, status=1)
    assert "Run `labproof download`" in result.stderr
    assert "Traceback" not in result.stderr
