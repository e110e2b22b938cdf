"""A lab's kernel belongs to its PBS job, although Jupyter starts it in a session of its own."""

import os
from pathlib import Path

from support.commands import labproof, printed
from support.sites import notebook


def test_the_kernel_is_attached_to_the_job_before_its_first_cell(tmp_path, monkeypatch):
    Path("pbs_attach").write_text(f'#!/bin/sh\necho "$@" >"{tmp_path}/attached"\n')
    Path("pbs_attach").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("PBS_JOBID", "7[2].server")
    cell = f"import os\nprint(os.getpid())\nprint(open('{tmp_path}/attached').read(), end='')"
    assert labproof("run", notebook("attached", cell)).exit_code == 0
    kernel, arguments = printed("labproof-out/attached.ipynb").splitlines()
    assert arguments == f"-j 7[2].server -p {kernel}"
