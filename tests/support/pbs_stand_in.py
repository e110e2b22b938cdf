"""qsub, qstat, qhold, qrls and qdel, as far as labproof uses them. This is not PBS.

It follows OpenPBS at commit cd7ab5e, in the places named below, and tests/sites/test_pbs_replies.py
holds it to the replies of a real server. It has one node, and enforces no limit but the walltime.
Run as `pbs_stand_in.py STATE_FOLDER COMMAND ...`. It shares no code with labproof.
"""

import getopt
import itertools
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

STATE = Path(sys.argv[1])
COMMAND = sys.argv[2]
ARGUMENTS = sys.argv[3:]
OPTIONS = "a:A:c:C:e:fhIj:J:k:l:m:M:N:o:p:q:r:R:S:u:v:VW:XzP:"  # qsub_sup.c
IN_A_CHUNK = {"ncpus", "mem", "mpiprocs", "ngpus"}  # a site has to define ngpus, and most do
FOR_THE_WHOLE_JOB = {"select", "place", "walltime"}
TASKS_AT_ONCE = 2
LINE_WIDTH = 78
EXIT_DELETED = 271
EXIT_OVER_WALLTIME = -29
# job.h
SUBSTATE_OF_LETTER = {"Q": 10, "H": 20, "W": 30, "R": 42, "B": 70}
TERMINATED, FINISHED, FAILED = 91, 92, 93
# In place of a task's number: a job that is no array, and an array as a whole.
NO_ARRAY = None
WHOLE_ARRAY = ""


@dataclass(frozen=True)
class Request:
    """What qsub was asked for. It is stored as the file `job` in the job's folder."""

    tasks: list[int | None]
    name: str
    submitted_from: str
    output: str
    seconds: int
    is_deferred: bool
    at_once: int

    @classmethod
    def read(cls, folder):
        return cls(**json.loads((folder / "job").read_text()))


@dataclass(frozen=True)
class Progress:
    """How far one task is: Q, R or F, and after F its exit status."""

    letter: str = "Q"
    exit_status: int | None = None
    ended: float = 0
    was_deleted: bool = False


@dataclass(frozen=True)
class Started:
    process: subprocess.Popen
    time: float


def fail(message, status=1):
    print(f"{COMMAND}: {message}", file=sys.stderr)
    sys.exit(status % 256)


def directives(script):
    """check_job_script.c: directives may be indented, and end at the first command."""
    for line in map(str.strip, script.split("\n")):
        if line.startswith("#PBS"):
            options, rest = getopt.getopt(shlex.split(line.removeprefix("#PBS")), OPTIONS)
            if rest:
                fail(f"directive error: {line}")
            yield from options
        elif line and not line.startswith("#"):
            return


def resources_in(options):
    resources = {}
    for flag, value in options:
        if flag == "-l":
            resources.update(item.split("=", 1) for item in value.split(","))
    return resources


def check_resources(resources):
    """req_quejob.c: refuse unknown resources, and a node's resources beside select or place."""
    in_select = dict(re.findall(r"(\w+)=([^:+]*)", resources.get("select", "")))
    if unknown := resources.keys() - IN_A_CHUNK - FOR_THE_WHOLE_JOB:
        fail(f"Unknown resource Resource_List.{min(unknown)}", 15035)
    if misplaced := in_select.keys() & FOR_THE_WHOLE_JOB:
        fail(f'Resource invalid in "select" specification: {min(misplaced)}', 15108)
    if unknown := in_select.keys() - IN_A_CHUNK:
        fail(f"Unknown resource: {min(unknown)}", 15035)
    if not re.fullmatch(r"(?i)\d+[kmgtp]?[bw]?", in_select.get("mem", "0")):
        fail("Illegal attribute or resource value select.mem", 15014)
    if "select" not in resources and "place" not in resources:
        return
    if misplaced := resources.keys() & IN_A_CHUNK:
        refusal = '"-lresource=" cannot be used with "select" or "place"'
        fail(f"{refusal}, resource is: {min(misplaced)}", 15109)
    if "select" not in resources:
        fail('Cannot have "place" without "select"', 15111)


def array_tasks(value):
    numbers, _, _limit = value.partition("%")
    first, last = map(int, numbers.split("-"))
    if last <= first:
        fail("illegal -J value", 2)
    return list(range(first, last + 1))


def seconds_in(walltime):
    seconds = 0
    for part in walltime.split(":"):
        seconds = 60 * seconds + int(part)
    return seconds


def new_job_folder():
    for number in itertools.count(1):
        folder = STATE / str(number)
        with suppress(FileExistsError):
            folder.mkdir()
            return folder


def qsub():
    typed, files = getopt.getopt(ARGUMENTS, OPTIONS)
    has_script = files and "--" not in ARGUMENTS
    script = Path(files[0]).read_text() if has_script else ""
    given = [*directives(script), *typed]
    options = dict(given)
    resources = resources_in(given)
    check_resources(resources)
    if options.get("-q", "workq") != "workq":
        fail("Unknown queue", 15018)
    if "-J" in options and options.get("-r") == "n":
        fail(" cannot submit non-rerunable Array Job", 2)
    if "-I" in options:
        interact(["bash", "--login"] if has_script or not files else files)
        return

    request = Request(
        tasks=array_tasks(options["-J"]) if "-J" in options else [NO_ARRAY],
        name=options.get("-N", Path(files[0]).name),
        submitted_from=os.getcwd(),
        output=options.get("-o", ""),
        seconds=seconds_in(resources.get("walltime", "3600")),
        is_deferred="-a" in options,
        at_once=min(TASKS_AT_ONCE, int(options.get("-J", "").partition("%")[2] or TASKS_AT_ONCE)),
    )
    folder = new_job_folder()
    (folder / "script").write_text(script)
    (folder / "job").write_text(json.dumps(asdict(request)))
    if "-h" in options:
        (folder / "held").touch()
    subprocess.Popen(
        [sys.executable, __file__, STATE, "serve", folder.name],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    print(job_id(folder, WHOLE_ARRAY if "-J" in options else NO_ARRAY))


def interact(command):
    """start_exec.c: the command starts in the home folder. Its exit status is not passed on."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        sys.exit(
            "qsub:\tstandard input and output must be a terminal for\n\tinteractive job submission"
        )
    env = os.environ | {"PBS_JOBID": "0.standin", "PBS_O_WORKDIR": os.getcwd()}
    subprocess.call(command, cwd=Path.home(), env=env)


def job_id(folder, task):
    if task is NO_ARRAY:
        return f"{folder.name}.standin"
    return f"{folder.name}[{task}].standin"


def serve():
    """Run one job's tasks, in the background, until all are over."""
    folder = STATE / ARGUMENTS[0]
    request = Request.read(folder)
    queued = list(request.tasks)
    running = {}
    while queued or running:
        is_deleted = (folder / "deleted").exists()
        if is_deleted:
            for task in queued:
                save_progress(folder, task, Progress("F", was_deleted=True))
            queued = []
        must_wait = (folder / "held").exists() or request.is_deferred
        if queued and len(running) < request.at_once and not must_wait:
            task = queued.pop(0)
            running[task] = start(folder, request, task)
        for task, started in list(running.items()):
            exit_status = supervise(started, request, spool_of(folder, task), is_deleted)
            if exit_status is not None:
                del running[task]
                stage_out(folder, request, task)
                save_progress(folder, task, Progress("F", exit_status, time.time(), is_deleted))
        time.sleep(0.05)


def supervise(started, request, spool, is_deleted):
    """Stop a task that must end. Return its Exit_status, or None while it runs."""
    returncode = started.process.poll()
    if returncode is not None:
        return returncode if returncode >= 0 else 256 + abs(returncode)  # 256 plus the signal
    used = int(time.monotonic() - started.time)
    if is_deleted:
        exit_status = EXIT_DELETED
    elif used > request.seconds:
        exit_status = EXIT_OVER_WALLTIME
        with spool.open("a") as output:  # mom_main.c
            output.write(f"=>> PBS: job killed: walltime {used} exceeded limit {request.seconds}\n")
    else:
        return None
    os.killpg(started.process.pid, signal.SIGTERM)
    started.process.wait()
    return exit_status


def start(folder, request, task):
    """Start a task in the home folder, with few of the variables that qsub had."""
    env = {name: os.environ[name] for name in ("HOME", "PYTHONPATH") if name in os.environ}
    env["PATH"] = "/usr/bin:/bin"
    env["PBS_JOBID"] = job_id(folder, task)
    env["PBS_JOBNAME"] = request.name
    env["PBS_O_WORKDIR"] = request.submitted_from
    if task is not NO_ARRAY:
        env["PBS_ARRAY_INDEX"] = str(task)
    save_progress(folder, task, Progress("R"))
    with spool_of(folder, task).open("a") as spool:
        command = ["bash", folder / "script"]
        process = subprocess.Popen(
            command, cwd=Path.home(), env=env, stdout=spool, stderr=spool, start_new_session=True
        )
    return Started(process, time.monotonic())


def spool_of(folder, task):
    return folder / f"{task}.spool"


def stage_out(folder, request, task):
    """qsub.1B, -o: output is copied at the end, and a folder gets the file <job ID>.OU."""
    target = Path(request.submitted_from, request.output or f"{request.name}.o{folder.name}")
    if target.is_dir():
        target /= f"{job_id(folder, task)}.OU"
    with suppress(OSError):
        target.write_bytes(spool_of(folder, task).read_bytes())


def save_progress(folder, task, progress):
    (folder / "next").write_text(json.dumps(asdict(progress)))
    (folder / "next").replace(folder / f"{task}.state")


def progress_by_task(folder):
    by_task = {}
    for task in Request.read(folder).tasks:
        path = folder / f"{task}.state"
        by_task[task] = Progress(**json.loads(path.read_text())) if path.exists() else Progress()
    return by_task


def is_over(folder):
    return all(progress.letter == "F" for progress in progress_by_task(folder).values())


def keeps_history():
    return not (STATE / "no-history").exists()


def find(name, finished_too=False):
    """Return a job's folder, or fail as PBS does for a job that it does not show."""
    folder = STATE / re.match(r"\d*", name).group()
    if not (folder / "job").exists() or (is_over(folder) and not keeps_history()):
        fail(f"Unknown Job Id {with_server(name)}", 15001)
    if is_over(folder) and not finished_too:
        message = {
            "qstat": f"{name} Job has finished, use -x or -H to obtain historical job information",
            "qdel": f"Job has finished {name}",
        }
        fail(message.get(COMMAND, "Job has finished"), 15139)
    return folder


def with_server(name):
    return name if "." in name else f"{name}.standin"


def qstat():
    options, names = getopt.getopt(ARGUMENTS, "xftBu:")
    flags = dict(options)
    if (STATE / "down").exists():
        print("Connection refused", file=sys.stderr)
        fail("cannot connect to server standin (errno=15010)", 255)
    if "-x" in flags and not keeps_history():  # qstat.c does not count this as a failure
        fail(f"PBS is not configured to maintain job history {with_server(names[0])}", 0)
    if names:
        show_job(find(names[0], finished_too="-x" in flags), with_tasks="-t" in flags)
    elif "-u" in flags:
        list_jobs()


def list_jobs():
    for request_file in STATE.glob("*/job"):
        folder = request_file.parent
        if not is_over(folder):
            print(job_id(folder, NO_ARRAY), "H" if (folder / "held").exists() else "Q")


def show_job(folder, with_tasks):
    tasks = progress_by_task(folder)
    if NO_ARRAY in tasks:
        show(job_id(folder, NO_ARRAY), job_fields(folder, tasks[NO_ARRAY]))
        return
    array = array_fields(folder, list(tasks.values()))
    show(job_id(folder, WHOLE_ARRAY), array)
    if with_tasks:
        for task, progress in tasks.items():
            show(job_id(folder, task), subjob_fields(folder, progress, array))


def hold_fields(folder):
    return {"Hold_Types": "u" if (folder / "held").exists() else "n"}


def state_fields(letter):
    return {"job_state": letter, "substate": SUBSTATE_OF_LETTER[letter]}


def waiting_letter(folder):
    if (folder / "held").exists():
        return "H"
    return "W" if Request.read(folder).is_deferred else "Q"


def job_fields(folder, progress):
    if progress.letter == "Q":
        return state_fields(waiting_letter(folder)) | hold_fields(folder)
    return run_fields(progress) | hold_fields(folder)


def run_fields(progress):
    """Return the fields of a task that has left the queue."""
    if progress.letter == "R":
        return state_fields("R") | {"exec_host": "node1/0"}
    if progress.was_deleted:
        fields = {"job_state": "F", "substate": TERMINATED}
    else:
        fields = {"job_state": "F", "substate": FAILED if progress.exit_status else FINISHED}
    if progress.exit_status is not None:
        fields |= {"exec_host": "node1/0", "Exit_status": progress.exit_status}
    return fields


def array_fields(folder, tasks):
    """pbs_job_attributes.7B: B is for an array that has begun."""
    letters = {task.letter for task in tasks}
    if letters == {"F"}:
        substate = FAILED if any(task.exit_status for task in tasks) else FINISHED
        is_deleted = any(task.was_deleted for task in tasks)
        fields = {"job_state": "F", "substate": TERMINATED if is_deleted else substate}
    elif letters == {"Q"} or (folder / "held").exists():
        fields = state_fields(waiting_letter(folder))
    else:
        fields = state_fields("B")
    # array_func.c, update_sj_parent: each subjob that ends sets the array's status anew.
    latest = max(tasks, key=lambda task: task.ended).exit_status
    if latest is not None:
        fields["Exit_status"] = 2 if latest < 0 else min(latest, 1)
    return fields | hold_fields(folder)


def subjob_fields(folder, progress, array):
    """stat_job.c, status_subjob: a subjob that has no record gets the fields of its array."""
    if progress.letter == "Q":
        return array | state_fields("Q")
    if progress.letter == "R":
        return run_fields(progress)
    letter = "F" if array["job_state"] == "F" else "X"
    # qdel drops the records of the subjobs that had already ended.
    was_dropped = (folder / "deleted").exists() and not progress.was_deleted
    if keeps_history() and progress.exit_status is not None and not was_dropped:
        return run_fields(progress) | {"job_state": letter}
    return array | {"job_state": letter, "comment": "Subjob finished"}


def show(name, fields):
    """Print one block of `qstat -f`, with its long lines wrapped as PBS wraps them."""
    fields = fields | {"Variable_List": "PBS_O_SHELL=/bin/bash," * 9}
    print(f"Job Id: {name}")
    for key, value in fields.items():
        line = f"    {key} = {value}"
        print("\n\t".join(line[at : at + LINE_WIDTH] for at in range(0, len(line), LINE_WIDTH)))
    print()


def qhold():
    (find(ARGUMENTS[0]) / "held").touch()


def qrls():
    (find(ARGUMENTS[0]) / "held").unlink(missing_ok=True)


def qdel():
    (find(ARGUMENTS[0]) / "deleted").touch()


COMMANDS = {command.__name__: command for command in (qsub, qstat, qhold, qrls, qdel, serve)}
COMMANDS[COMMAND]()
