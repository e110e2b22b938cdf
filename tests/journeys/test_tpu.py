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
from support.proofs import assert_forgeries_are_rejected, parsed, verdict_on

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


# Runs the notebook's own functions as one worker would, for a student whose mesh is 2 by 8.
ON_ANOTHER_SLICE = """
import ast, json, sys
from labproof.labs.tpu import LAB, drawn_for, proof_inputs, proof_outputs
from labproof.labs.tpu.tools import EXERCISES
from labproof.proof.identity import Identity

cells = [cell for cell in json.load(open(sys.argv[1]))["cells"] if cell["cell_type"] == "code"]
piece_of, on_each_device = EXERCISES.use("local_slice"), EXERCISES.use("fsdp_step")
for cell in cells:
    for node in ast.parse("".join(cell["source"])).body:
        if isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef):
            exec(ast.unparse(node))
who = next(who for who in map(Identity, "abcdefghijklmnop") if drawn_for(who).model_shards == 8)
drawn, steps = drawn_for(who), 2
run = train_on_the_slice()["tensor parallel"]
print(LAB.prove(who, proof_inputs(steps), proof_outputs(drawn.seed, run), backend="cpu", measured={}))
"""


def on_a_slice_of(devices, status=0):
    env = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    notebook = kit.NOTEBOOKS / "tpu.ipynb"
    return shell(sys.executable, "-c", ON_ANOTHER_SLICE, notebook, env=env, status=status)


def test_a_slice_with_fewer_devices_than_the_drawn_mesh_gives_a_verified_proof():
    proof = on_a_slice_of(4).stdout
    assert verdict_on(proof, "tpu", parsed(proof).who.student).outcome == "verified"


def test_a_slice_too_large_for_the_model_is_told_so():
    assert "This slice has 32 devices" in on_a_slice_of(32, status=1).stderr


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
# As on Ubuntu 22.04, it is a release candidate until it has been installed from the PPA.
NOTING_SUDO = '#!/bin/bash\necho "$*" >>"$HOME/did"\n'
NOTING_PYTHON = """#!/bin/bash
echo "${0##*/} $*" >>"$HOME/did"
if [ "$1" = --version ]; then
    if [ ! -e "$HOME/pinned" ] && sed -n '/ppa:deadsnakes/,$p' "$HOME/did" | grep -q "install ${0##*/}"
    then echo "Python 3.11.14"; else echo "Python 3.11.0rc1"; fi
elif [ "$2" = venv ]; then
    if [ "$4" = --clear ]; then rm -rf "$3"; fi
    mkdir -p "$3/bin" && cp "$0" "$3/bin/python" && cp "$0" "$3/bin/"
fi
"""


@pytest.fixture
def set_up_worker():
    """Run startup.sh in this folder, with stand-ins, and return their notes and its errors."""
    Path("bin").mkdir()
    scripts = {"sudo": NOTING_SUDO, "python3.11": NOTING_PYTHON, "python3.13": NOTING_PYTHON}
    for name, script in scripts.items():
        Path("bin", name).write_text(script)
        Path("bin", name).chmod(0o755)
    env = {"HOME": os.getcwd(), "PATH": f"{Path('bin').absolute()}{os.pathsep}{os.defpath}"}

    def set_up(*arguments, status=0):
        Path("did").write_text("")
        done = shell("bash", kit.ENV / "tpu/startup.sh", *arguments, env=env, status=status)
        return Path("did").read_text() + done.stderr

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
    assert (venv / "own-package").exists()


def test_python_3_11_comes_from_the_ppa_and_not_from_ubuntu(set_up_worker):
    before, _, after = set_up_worker("3.11").partition("ppa:deadsnakes")
    assert "python3.11" not in before
    assert "install python3.11 python3.11-venv" in after


def test_no_environment_is_made_with_a_release_candidate(set_up_worker):
    Path("pinned").touch()
    assert "Python 3.11.0rc1, which is not a final release" in set_up_worker("3.11", status=1)
    assert not Path("labproof-tpu").exists()


def test_jax_moves_to_the_notebooks_python_and_torch_stays(set_up_worker):
    set_up_worker("3.11")
    did = set_up_worker("3.13")
    assert "install python3.13 python3.13-venv" in did
    assert "torch" not in did
    assert sorted(os.listdir("labproof-tpu/jax/bin")) == ["python", "python3.13"]
    assert "pip install" not in set_up_worker("3.13")
