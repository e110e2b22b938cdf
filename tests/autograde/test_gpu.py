"""`c.LabProof.gpu`. All but the last test use stand-ins for the devices and the driver."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from labproof.autograde.kernels.pool import isolation_problem
from support.commands import lacking, program, shell
from support.courses import Course, answer, check

CELLS = [answer("code", "x = 1"), check("test", "assert x == 1", 1)]
WITH_GPU = "c.LabProof.gpu = True\nc.LabProof.check_source = False"

# Like the real one, it makes a device on first use, and fails in a job that was allotted no GPU.
DRIVER = """
#include <stdlib.h>
#include <unistd.h>
int cuInit(unsigned flags) {
    symlink("/dev/nvidiactl", "/dev/nvidia-uvm");
    return *getenv("CUDA_VISIBLE_DEVICES") ? 0 : 100;
}
"""
# In a mount namespace of the test's own, /dev is replaced, and /dev/zero stands for each GPU device.
WITH_DEVICES = """
set -e
mkdir -p dev && mount -t tmpfs tmpfs dev && mkdir dev/shm dev/dri
for name in null zero full random urandom; do
    touch dev/$name && mount --bind /dev/$name dev/$name
done
for name in $DEVICES; do
    touch dev/$name && mount --bind /dev/zero dev/$name
done
mount --rbind dev /dev
exec "$@"
"""
NVIDIA = "nvidia0 nvidiactl nvidia-modeset"
AMD = "kfd dri/renderD128 dri/card0"

LOOKS_AROUND = """
import glob, json, os, sys

def opens_for_writing(path):
    try:
        os.close(os.open(path, os.O_RDWR))
    except OSError:
        return False
    return True

devices = glob.glob("/dev/nvidia*")
in_proc = [path for path in glob.glob("/proc/*") if not os.path.islink(path)]
print(json.dumps({
    "devices": {path: opens_for_writing(path) for path in devices},
    "allotted": os.environ.get("CUDA_VISIBLE_DEVICES"),
    "names threads": opens_for_writing("/proc/thread-self/comm"),
    "reaches the client": opens_for_writing("/proc/1/mem"),
    "writable in /proc": [
        path for path in in_proc
        if not os.statvfs(path).f_flag & os.ST_RDONLY and not os.path.basename(path).isdigit()
    ],
    "forked": "labproof.autograde.kernels.supervisor" in sys.modules,
    "filtered": "Seccomp:\\t2" in open("/proc/self/status").read(),
}))
"""


@pytest.fixture(scope="module")
def isolation():
    if problem := isolation_problem():
        lacking(f"isolation, but {problem}")


@pytest.fixture
def driver(isolation):
    Path("driver.c").write_text(DRIVER)
    shell(program("gcc"), "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1")


@pytest.fixture
def course(driver, tmp_path):
    course = Course.make(tmp_path / "course", CELLS, WITH_GPU)
    course.submit("ada", course.handout(code=LOOKS_AROUND))
    return course


def run_with(devices, allotted, *command, status=0):
    variables = {
        "DEVICES": devices,
        "CUDA_VISIBLE_DEVICES": allotted,
        "LD_LIBRARY_PATH": str(Path.cwd()),
    }
    wrapper = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", WITH_DEVICES, "sh"]
    return shell(*wrapper, *command, env=variables, status=status)


def autograde(course, devices, allotted, status=0):
    command = ["env", "-C", course.root, "nbgrader", "autograde", "ps"]
    return run_with(devices, allotted, *command, status=status).stderr


def seen(course):
    return json.loads(course.printed("ada", "code"))


def test_a_course_that_asks_gets_what_cuda_needs_and_no_more(course):
    autograde(course, NVIDIA, allotted="3")
    assert seen(course) == {
        "devices": {"/dev/nvidia0": True, "/dev/nvidiactl": True, "/dev/nvidia-uvm": True},
        "allotted": "3",
        "names threads": True,
        "reaches the client": False,
        "writable in /proc": [],
        "forked": False,
        "filtered": True,
    }


def test_any_other_course_gets_none_of_it_and_asking_later_outdates_its_results(course):
    course.configure("c.LabProof.check_source = False")
    autograde(course, NVIDIA, allotted="3")
    assert seen(course) == {
        "devices": {},
        "allotted": None,
        "names threads": False,
        "reaches the client": False,
        "writable in /proc": [],
        "forked": True,
        "filtered": True,
    }
    before = course.standings()["ada"].status
    course.configure(WITH_GPU)
    assert course.standings()["ada"].status != before


def test_amds_compute_devices_are_given_where_cuda_does_not_start(driver):
    code = "from labproof.autograde.sandbox import gpu; print(*gpu.needed_paths())"
    paths = run_with(AMD, "", sys.executable, "-c", code).stdout.split()
    devices = [path for path in paths if path.startswith("/dev/")]
    assert devices == ["/dev/kfd", "/dev/dri/renderD128"]


def test_without_a_gpu_to_use_nothing_is_graded(course):
    log = autograde(course, NVIDIA, allotted="", status=1)
    assert "has no GPU that you can use" in log
    assert "cuInit gave error 100" in log
    assert course.standings()["ada"].status == "ungraded"


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs a GPU")
def test_a_notebook_computes_on_a_real_gpu(isolation, tmp_path):
    import torch  # only here, since it takes seconds

    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    course = Course.make(tmp_path / "course", CELLS, WITH_GPU)
    code = "import torch\nx = torch.ones(1, device='cuda').sum().item()"
    course.submit("ada", course.handout(code=code))
    assert "NOT" not in course.autograde()
    assert course.rows()["ada"] == {"test": 1}, course.printed("ada", "code")
