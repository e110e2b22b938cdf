"""The simulation of Windows bites, and each of these programs runs without it."""

import json
import sys
from pathlib import Path

from support.commands import shell
from support.sites import notebook
from support.systems import without_unix_env

UNIX_ONLY = {
    "import resource": "ModuleNotFoundError",
    "from fcntl import flock": "ModuleNotFoundError",
    "from os import killpg": "ImportError",
    "os.getuid()": "AttributeError",
    "signal.SIGKILL": "AttributeError",
    "assert sys.platform != 'win32' and os.name != 'nt'": "AssertionError",
    "ctypes.CDLL(None)": "TypeError",
    "multiprocessing.get_context('fork')": "ValueError",
    "subprocess.run([sys.executable, '-V'], preexec_fn=int)": "ValueError",
    "subprocess.run([sys.executable, '-V', 'x' * 33_000])": "FileNotFoundError",
    "subprocess.run(['sh', '-c', ''])": "FileNotFoundError",
    "subprocess.run('true', shell=True)": "FileNotFoundError",
    "tempfile.TemporaryDirectory(dir='/tmp').cleanup()": "FileNotFoundError",
    "Path(tempfile.mkdtemp(dir='.'), 'link').symlink_to('.')": "OSError",
    "Path('text').write_text('猫')": "UnicodeEncodeError",
    "print('猫')": "UnicodeEncodeError",
    "Path('text').write_text('\\n'); assert Path('text').stat().st_size == 1": "AssertionError",
}
TRY_EACH = f"""
import ctypes, json, multiprocessing, os, signal, subprocess, sys, tempfile
from pathlib import Path
errors = dict()
for line in {list(UNIX_ONLY)!a}:
    try:
        exec(line)
    except Exception as error:
        errors[line] = type(error).__name__
Path("errors.json").write_text(json.dumps(errors))
"""


def errors():
    return json.loads(Path("errors.json").read_text())


def test_what_windows_lacks_fails_only_in_the_simulation():
    shell(sys.executable, "-c", TRY_EACH)
    assert errors() == {}
    shell(sys.executable, "-c", TRY_EACH, env=without_unix_env())
    assert errors() == UNIX_ONLY


def test_it_reaches_a_notebooks_cells():
    notebook("mine", TRY_EACH)
    shell("labproof", "run", "mine.ipynb", env=without_unix_env())
    # A kernel's output goes to Jupyter in UTF-8 on every system.
    assert errors() == {line: name for line, name in UNIX_ONLY.items() if line != "print('猫')"}
