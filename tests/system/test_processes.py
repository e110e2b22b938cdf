"""Commands run side by side, and no process that they start is left behind."""

import sys

import psutil
import pytest

from labproof.errors import LabproofError
from labproof.system.process_tree import kill_all
from labproof.system.processes import Command, run_all, started
from support.commands import living, wait_until

# It prints its child's id, and then waits.
PARENT = """
import subprocess, time
from labproof.system.process_tree import die_with_parent
child = subprocess.Popen(['sleep', '60'], preexec_fn={preexec_fn})
print(child.pid, flush=True)
time.sleep(60)
"""


def script(label, text):
    return Command(label, ["sh", "-c", text])


def parent_command(preexec_fn="None"):
    return Command("parent", [sys.executable, "-c", PARENT.format(preexec_fn=preexec_fn)])


def test_each_line_arrives_with_its_commands_number():
    lines = []
    commands = [script("first", "echo out"), script("second", "echo error >&2")]
    run_all(commands, lambda number, line: lines.append((number, line)), together=False)
    assert sorted(lines) == [(0, "out"), (1, "error")]


def test_a_failure_quotes_the_last_twelve_lines():
    with pytest.raises(LabproofError) as raised:
        run_all([script("counter", "seq 20; exit 3")], lambda number, line: None, together=False)
    heading, *quoted = str(raised.value).splitlines()
    assert heading == "counter failed with exit status 3."
    assert quoted == [f"  {number}" for number in range(9, 21)]


def test_commands_that_are_not_together_finish_after_one_fails():
    lines = []
    commands = [script("fails", "exit 1"), script("slow", "sleep 0.5; echo finished")]
    with pytest.raises(LabproofError, match=r"^fails failed with exit status 1\.$"):
        run_all(commands, lambda number, line: lines.append(line), together=False)
    assert lines == ["finished"]


def test_leaving_started_kills_what_the_command_started():
    with started(parent_command()) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        assert living([child])
    wait_until(lambda: not living([child]), seconds=20)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux takes this request")
def test_a_child_that_asked_to_dies_with_its_killed_parent():
    with started(parent_command(preexec_fn="die_with_parent")) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        parent.wait()
    wait_until(lambda: not living([child]), seconds=20)


def test_a_child_that_did_not_ask_outlives_its_killed_parent():
    with started(parent_command()) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        parent.wait()
    try:
        with pytest.raises(psutil.TimeoutExpired):
            child.wait(timeout=0.5)
        assert living([child])
    finally:
        kill_all([child])
