"""Lab `tpu` on real JAX processes, and the set-up of a worker's Python. No test reaches Google."""

import os
import shlex
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import pytest

from labproof import kit
from support.commands import figures_after, labproof, run_lab, shell
from support.proofs import assert_forgeries_are_rejected

LOSS_TOLERANCE = 1e-4


@dataclass(frozen=True)
class LabRun:
    proof: str
    printed: str
    notebook: Path


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    out = tmp_path_factory.mktemp("tpu")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("XLA_FLAGS")  # this run's programs are optimised, as a student's are
        proof, printed = run_lab("tpu", out=out, steps=3)
    return LabRun(proof, printed, out / "tpu.ipynb")


def test_both_meshes_give_one_devices_loss(lab):
    gaps = figures_after("by at most", lab.printed)
    assert len(gaps) == 2
    assert max(gaps) < LOSS_TOLERANCE


def test_data_parallelism_and_fsdp_each_send_one_ring_all_reduce(lab):
    weights_kib = 212
    data_parallel, _, fsdp = figures_after("A device sends", lab.printed)
    assert data_parallel == fsdp == round(2 * weights_kib * 15 / 16)


def test_the_notebook_shows_sixteen_devices(lab):
    assert "worker 3 has devices [12, 13, 14, 15]" in lab.printed
    assert '"cpu": 16' in labproof("inspect", lab.notebook, "--json").stdout


def test_the_proof_is_verified_and_its_forgeries_are_not(lab):
    assert_forgeries_are_rejected(lab.proof, "tpu", {"steps": "2"}, {"steps": "1000000"})


# Unpickling OFFSET starts JAX, which could not join a slice after that. The function finds `nn`
# and `WIDTH` only on the worker, as those of the first release's notebook could.
STUDENTS_PROGRAM = """
import sys
import jax
from labproof.labs.tpu.tools import EXERCISES, Slice, batch_of, first_params, loss_of
from labproof.lesson import drawn_array

OFFSET = jax.numpy.ones(())
piece_of = EXERCISES.use("local_slice")
fsdp = EXERCISES.use("fsdp_step")

def loss():
    value = loss_of(first_params(drawn_array, "7"), batch_of(drawn_array, "7", 0))
    return round(float(value + OFFSET), 4)

def report():
    (rows,) = piece_of((8,), ("data",), {"data": 4}, {"data": 3})
    return [loss(), jax.device_count(), WIDTH, nn.__name__, rows.start, fsdp.__name__]

sys.executable = sys.argv[1]
print(loss())
print(Slice("cpu").run(report))
"""


def python_without_labproof():
    """Return a Python that has every package of this one but labproof, as a TPU VM has."""
    packages = Path("packages").absolute()
    packages.mkdir()
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if "labproof" not in package.name:
            (packages / package.name).symlink_to(package)
    python = Path("python").absolute()
    command = shlex.join(["env", f"PYTHONPATH={packages}", sys.executable, "-S"])
    python.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    python.chmod(0o755)
    return python


def test_workers_need_no_labproof_and_join_before_they_unpickle():
    python = python_without_labproof()
    assert "No module named 'labproof'" in shell(python, "-c", "import labproof", status=1).stderr
    result = shell(sys.executable, "-c", STUDENTS_PROGRAM, python, env={"JAX_PLATFORMS": "cpu"})
    *_, own_loss, reports = result.stdout.splitlines()
    assert reports == str([[float(own_loss), 16, 64, "flax.linen", 6, "fsdp_step"]] * 4)


# Stand-ins that note what they are asked to do. That of Python makes a venv as far as the script looks.
NOTING_SUDO = '#!/bin/bash\necho "$*" >>"$HOME/did"\n'
NOTING_PYTHON = """#!/bin/bash
echo "${0##*/} $*" >>"$HOME/did"
if [ "$2" = venv ]; then
    if [ "$4" = --clear ]; then rm -rf "$3"; fi
    mkdir -p "$3/bin" && cp "$0" "$3/bin/python" && cp "$0" "$3/bin/"
fi
"""


@pytest.fixture
def set_up_worker():
    """Run startup.sh in this folder, with stand-ins, and return what they were asked to do."""
    Path("bin").mkdir()
    scripts = {"sudo": NOTING_SUDO, "python3.11": NOTING_PYTHON, "python3.13": NOTING_PYTHON}
    for name, script in scripts.items():
        Path("bin", name).write_text(script)
        Path("bin", name).chmod(0o755)
    env = {"HOME": os.getcwd(), "PATH": f"{Path('bin').absolute()}{os.pathsep}{os.defpath}"}

    def set_up(*arguments):
        Path("did").write_text("")
        shell("bash", kit.ENV / "tpu/startup.sh", *arguments, env=env)
        return Path("did").read_text()

    return set_up


def test_a_worker_of_the_first_release_gains_cloudpickle_and_keeps_its_packages(set_up_worker):
    venv = Path("labproof-tpu/jax")
    (venv / "bin").mkdir(parents=True)
    (venv / "bin/python3.11").touch(0o755)
    (venv / "own-package").touch()
    (venv / "installed").write_text(
        "jax[tpu]==0.10.2 flax==0.12.8 optax==0.2.9 jax-smi jupyterlab matplotlib\n"
    )
    did = set_up_worker("3.11")
    assert "cloudpickle==" in did
    assert "add-apt-repository" not in did
    assert (venv / "own-package").exists()


def test_jax_moves_to_the_notebooks_python_and_torch_stays(set_up_worker):
    set_up_worker("3.11")
    did = set_up_worker("3.13")
    assert "install python3.13 python3.13-venv" in did
    assert "torch" not in did
    assert sorted(os.listdir("labproof-tpu/jax/bin")) == ["python", "python3.13"]
    assert "pip install" not in set_up_worker("3.13")
