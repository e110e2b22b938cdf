"""What the course relies on in a lock on a file."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from labproof.system.locks import LockIsHeld, file_lock

# Released versions lock with filelock, which the whole kit has through PyTorch.
HOLDERS = {
    "this release": "from labproof.system.locks import file_lock as lock",
    "an earlier release": "from filelock import FileLock as lock",
}
HOLD = "import sys\nwith lock(sys.argv[1]):\n    print('held', flush=True)\n    sys.stdin.read()"


@pytest.mark.parametrize("holder", HOLDERS)
def test_another_process_is_excluded_until_it_is_killed(tmp_path, holder):
    path = tmp_path / "a.lock"
    command = [sys.executable, "-c", f"{HOLDERS[holder]}\n{HOLD}", path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"held"
        with pytest.raises(LockIsHeld), file_lock(path, wait_seconds=0.1):
            pass
        process.kill()
    with file_lock(path, wait_seconds=0):
        pass


def test_another_thread_waits_its_turn(tmp_path):
    path = tmp_path / "a.lock"
    has_entered = threading.Event()

    def enter():
        with file_lock(path):
            has_entered.set()

    with ThreadPoolExecutor(1) as pool:
        with file_lock(path):
            waiting = pool.submit(enter)
            assert not has_entered.wait(0.2)
        waiting.result(timeout=30)
    assert has_entered.is_set()
