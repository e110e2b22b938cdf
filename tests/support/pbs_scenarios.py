"""Short stories of PBS jobs, which play against whichever qsub is first on the PATH.

`python pbs_scenarios.py FILE` plays them all and writes down the replies. That is how the files in
tests/fixtures/pbs were made. Like the stand-in, this shares no code with labproof.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

STATUS = 'qstat -f -t "$id" || qstat -x -f -t "$id"'
# The rest of a job's forty fields hold paths, times and the request itself.
KEPT_FIELDS = ("job_state", "Hold_Types", "exec_host", "substate", "comment", "Exit_status")
# Each task waits for a file that holds its exit status.
GATED = 'gate=go$PBS_ARRAY_INDEX\nuntil [ -s "$gate" ]; do sleep 0.1; done\nexit "$(cat "$gate")"'
_STEP = re.compile(r"(?ms)^## (?P<name>.*?)\n\$ (?P<command>.*?)\n(.*?)^\[exit (\d+)\]$")
_RUNNING = "substate = 42"
_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Reply:
    command: str
    text: str  # standard output and error together
    status: int


class Story:
    """One job in a folder of its own, and the replies that were noted about it."""

    def __init__(self, folder):
        self.folder = folder
        self.id = ""
        self.replies = {}

    def run(self, command):
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=self.folder,
            env=os.environ | {"id": self.id},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return Reply(command, done.stdout, done.returncode)

    def note(self, step, command=STATUS):
        """Run a command, and keep its reply with the id of every job made into 7.server."""
        reply = self.run(command)
        text = re.sub(r"\b\d+(\[\d*\])?\.(?:server|standin)\b", r"7\1.server", reply.text)
        self.replies[step] = Reply(command, _abridged(text), reply.status)
        return reply.text.strip()

    def submit(self, options="", body=GATED, step="qsub"):
        (self.folder / "logs").mkdir(exist_ok=True)
        header = '#!/bin/bash\n#PBS -j oe -o logs/ -m n\ncd "$PBS_O_WORKDIR"\n'
        (self.folder / "job.sh").write_text(f"{header}{body}\n")
        self.id = self.note(step, " ".join(["qsub", *options.split(), "job.sh"]))

    def let_end(self, status, task=""):
        (self.folder / f"go{task}").write_text(str(status))

    def until(self, condition):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition(reply := self.run('qstat -f -t "$id"')):
            assert time.monotonic() < deadline, f"{self.folder.name} is stuck at: {reply.text}"
            time.sleep(0.2)

    def until_running(self, after_ended=0):
        """Wait until a task runs, and so many tasks of the array have ended."""
        self.until(lambda now: _RUNNING in now.text and now.text.count("state = X") == after_ended)

    def until_over(self):
        self.until(lambda now: now.status != 0)

    def note_the_end(self):
        self.until_over()
        self.note("over")
        self.note("logs", "grep -rH '' logs | sort")


def completed(job):
    job.submit("-h", body=f"echo hello\n{GATED}")
    job.note("held")
    job.note("qrls", 'qrls "$id"')
    job.until_running()
    job.note("running")
    job.note("asked with -x", 'qstat -x -f -t "$id"')
    job.note("qhold while running", 'qhold "$id"')
    job.note("running with a hold")
    job.let_end(0)
    job.note_the_end()
    for command in ("qstat", "qhold", "qrls", "qdel"):
        job.note(f"{command} afterwards", f'{command} "$id"')


def failed(job):
    job.submit(body="exit 3")
    job.note_the_end()


def deleted_while_waiting(job):
    job.submit("-a 209901010000")
    job.note("waiting")
    job.note("qhold", 'qhold "$id"')
    job.note("held")
    job.note("qrls", 'qrls "$id"')
    job.note("released")
    job.note("qdel", 'qdel "$id"')
    job.note_the_end()


def deleted_while_running(job):
    job.submit(body="touch begun\nsleep 600")
    job.until(lambda now: _RUNNING in now.text and (job.folder / "begun").exists())
    job.note("qdel", 'qdel "$id"')
    job.note_the_end()


def over_its_walltime(job):
    job.submit("-l walltime=1", body="sleep 600")
    job.note_the_end()


def array(job):
    """Task 0 fails, and then tasks 1 and 2 complete."""
    job.submit("-h -J 0-2%1")
    job.note("held")
    job.run('qrls "$id"')
    job.let_end(3, task=0)
    job.until_running(after_ended=1)
    job.note("one has failed")
    job.note("qhold", 'qhold "$id"')
    job.note("held after it began")
    job.run('qrls "$id"')
    job.let_end(0, task=1)
    job.until_running(after_ended=2)
    job.note("another has completed")
    job.let_end(0, task=2)
    job.note_the_end()


def array_deleted_midway(job):
    """Task 0 has failed, 1 has completed, 2 is running and 3 is queued."""
    job.submit("-J 0-3%1")
    job.let_end(3, task=0)
    job.let_end(0, task=1)
    job.until_running(after_ended=2)
    job.note("qdel", 'qdel "$id"')
    job.note_the_end()


def array_deleted_while_held(job):
    job.submit("-h -J 0-1")
    job.note("qdel", 'qdel "$id"')
    job.note_the_end()


def refused(job):
    for step, options in {
        "an array of one": "-J 1-1",
        "an array that cannot be run again": "-J 0-1 -r n",
        "an interactive job with no terminal": "-I",
        "an unknown queue": "-q absent",
        "an unknown resource": "-l absent=1",
        "an unknown resource in a select": "-l select=1:absent=1",
        "a resource beside a select": "-l select=1 -l ncpus=1",
        "a resource beside a place": "-l place=excl -l ncpus=1",
        "a place alone": "-l place=excl",
        "a resource of the job in a select": "-l select=1:walltime=5",
        "a size with a fraction": "-l select=1:mem=1.5gb",
    }.items():
        job.submit(options, body="true", step=step)
    job.id = "999999"
    job.note("an unknown job")


def too_large_for_any_node(job):
    job.submit("-l select=1:ncpus=500")
    job.until(lambda now: "comment = " in now.text)
    job.note("queued")
    job.run('qdel "$id"')


def over_its_memory(job):
    hoard = "python3 -c 'import time; hoard = bytes([1]) * 200_000_000; time.sleep(600)'"
    job.submit("-l select=1:mem=50mb", body=hoard)
    job.note_the_end()


def over_its_cpu_time(job):
    # One process that is over the limit by itself gets a plain SIGKILL, from the kernel.
    job.submit("-l cput=1", body="while true; do head -c 50M /dev/zero | cksum >/dev/null; done")
    job.note_the_end()


STAND_IN_PLAYS = (
    completed,
    failed,
    deleted_while_waiting,
    deleted_while_running,
    over_its_walltime,
    array,
    array_deleted_midway,
    array_deleted_while_held,
    refused,
)
ONLY_A_SERVER_PLAYS = (too_large_for_any_node, over_its_memory, over_its_cpu_time)


def play(scenarios, folder):
    """Play them side by side. Return the replies by names such as "array: qhold"."""

    def play_one(scenario):
        story = Story(Path(folder, scenario.__name__))
        story.folder.mkdir()
        scenario(story)
        return {f"{scenario.__name__}: {step}": reply for step, reply in story.replies.items()}

    with ThreadPoolExecutor(len(scenarios)) as pool:
        played = list(pool.map(play_one, scenarios))
    return {name: reply for replies in played for name, reply in replies.items()}


def write_replies(replies, path):
    steps = [
        f"## {name}\n$ {reply.command}\n{reply.text}[exit {reply.status}]\n"
        for name, reply in replies.items()
    ]
    Path(path).write_text("\n".join(steps))


def read_replies(path):
    return {
        name: Reply(command, text, int(status))
        for name, command, text, status in _STEP.findall(Path(path).read_text())
    }


def _abridged(text):
    """Drop the fields of `qstat -f` that are not kept, each with its continuation lines."""
    kept = "|".join(KEPT_FIELDS)
    return re.sub(rf"(?m)^ {{4}}(?!(?:{kept}) = )\S+ = .*\n(?:\t.*\n)*", "", text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=Path.home()) as scratch:
        write_replies(play(STAND_IN_PLAYS + ONLY_A_SERVER_PLAYS, scratch), sys.argv[1])
