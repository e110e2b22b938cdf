"""What the checks of homework `jobs` read from a script and count in a plan, and worked examples."""

import math
import re
import subprocess
import sys
import time
from itertools import takewhile

from labproof.lesson import expect, read_pbs, read_slurm

# Problem 1

# What the schedulers' variables stand for.
INDEX = "the task's number"
FOLDER = "the folder of submission"
# What a whole node brings, by its name in a select. ALCF's guide named the cards until 2024.
IN_A_NODE = {
    "ncpus": "cores on a node",
    "mem": "memory_gb on a node",
    "groq_accelerator": "devices on a node",
}


def asked_for(script, scheduler):
    """Return what a script asks of the scheduler, "slurm" or "pbs", in the same words for both."""
    expect(isinstance(script, str), "a script, as one string", repr(script))
    if scheduler == "slurm":
        job, read_rest, folder = read_slurm(script), _slurm_facts, FOLDER
        variables = {"SLURM_SUBMIT_DIR": FOLDER, "SLURM_ARRAY_TASK_ID": INDEX}
    else:
        job, read_rest, folder = read_pbs(script), _pbs_facts, "home"
        variables = {"PBS_O_WORKDIR": FOLDER, "PBS_ARRAY_INDEX": INDEX}
    if not {"array", "J"} & set(job.options):
        variables = {name: value for name, value in variables.items() if value != INDEX}

    commands = [
        [_expanded(word, variables) for word in command]
        for command in job.commands
        if command[0] not in ("echo", "chmod")
    ]
    works = [at for at, command in enumerate(commands) if "work.sh" in command]
    expect(len(works) == 1, "one command that runs work.sh", job.commands or "no command")
    for command in commands[: works[0]]:
        if command[0] == "cd" and command[-1] not in (".", "$PWD"):
            folder = command[-1].rstrip("/")
    work = commands[works[0]]
    at = work.index("work.sh")
    # The arguments end at a redirection, a pipe or an ampersand.
    arguments = takewhile(lambda word: not re.match(r"\d?[<>|&]", word), work[at + 1 :])
    return {
        "minutes": job.seconds / 60,
        "memory_gb on a node": job.memory_mb / 1024,
        "starts in the right folder": folder == FOLDER,
        "arguments": list(arguments),
        **read_rest(job, launch=" ".join(work[:at])),
    }


def _expanded(word, variables):
    """Return a word with the scheduler's variables put in, as $NAME or as ${NAME:-default}."""
    if "'" in word:  # the shell puts nothing in between single quotes
        return word
    if parts := re.fullmatch(r"\$\{(\w+):-(.*)\}", word):
        return variables.get(parts[1]) or _expanded(parts[2], variables)
    word = re.sub(r"\$(\w+)", lambda name: variables.get(name[1], name[0]), word)
    return "work.sh" if word == f"{FOLDER}/work.sh" else word


def _slurm_facts(job, launch):
    options = job.options
    expect(options.get("partition") != "gpu", "no partition", "--partition=gpu, which is refused")
    processes = math.ceil(int(options.get("ntasks", 1)) / job.nodes)
    processes = int(options.get("ntasks-per-node", processes))
    in_all = int(options.get("ntasks", job.nodes * processes))
    log = options.get("output", "").removeprefix("./")
    marks = set(re.findall(r"%\d*(\w)", log))
    has_id = bool(marks & {"j", "J"}) or ("A" in marks and ("a" in marks or "array" not in options))

    warning = options.get("signal")
    if signal := re.fullmatch(r"(B:)?(?:USR1|SIGUSR1|10)(?:@(\d+))?", warning or ""):
        arrives = "exec" in launch if signal[1] else "srun" in launch
        warning = int(signal[2] or 60) if arrives else "a signal that does not reach work.sh"
    return {
        "name": options.get("job-name"),
        "nodes": job.nodes,
        "cores on a node": job.cores * processes,
        "devices on a node": job.devices.get("gpu", 0),
        "copies of work.sh": _copies(launch, in_all) if "srun" in launch else 1,
        "has its own log": log.startswith("logs/") and has_id,
        "array": _array(options.get("array")),
        "dependencies": _dependencies(options.get("dependency")),
        "seconds of warning": warning,
        "can be run again": "requeue" in options and options.get("open-mode") == "append",
    }


def _pbs_facts(job, launch):
    options = job.options
    select = options.get("select", "")
    expect("+" not in select, "a select with one kind of chunk", select)
    processes = re.search(r"mpiprocs=(\d+)", select)
    in_all = job.nodes * (int(processes[1]) if processes else 1)
    place = set(options.get("place", "").split(":"))
    is_spread = job.nodes == 1 or "scatter" in place
    has_whole_nodes = bool(place & {"excl", "exclhost"}) and "shared" not in place
    if "gpu" in job.devices:  # which leads to other nodes than those with the cards
        has_whole_nodes = False
    unnamed = [fact for name, fact in IN_A_NODE.items() if f"{name}=" not in select.lower()]

    warning = None
    if "timeout" in launch:
        signal = re.search(
            r"(?i)(?:-s ?|--signal[= ])(?:USR1|SIGUSR1|10)\b.* (\d+)(m?)s?\b", launch
        )
        warning = "a timeout that does not send USR1"
        if signal:
            warning = job.seconds - int(signal[1]) * (60 if signal[2] else 1)
    return {
        "name": options.get("N"),
        "nodes": job.nodes if is_spread else "chunks that may share a node",
        "cores on a node": job.cores,
        "devices on a node": job.devices.get("groq_accelerator", 0),
        "comes with a whole node": unnamed if has_whole_nodes else [],
        "copies of work.sh": _copies(launch, in_all) if re.search("mpi(exec|run)", launch) else 1,
        "has its own log": options.get("o", "logs").rstrip("/") in ("logs", "./logs"),
        "array": _array(options.get("J")),
        "dependencies": _dependencies(options.get("depend")),
        "seconds of warning": warning,
        "can be run again": options.get("r") == "y",
    }


def _copies(launch, by_default):
    given = re.search(r" (?:-np?|--ntasks)[ =]?(\d+)", launch)
    return int(given[1]) if given else by_default


def _array(text):
    if parts := re.fullmatch(r"0-(\d+)(?::1)?(?:%(\d+))?", text or ""):
        tasks = int(parts[1]) + 1
        return {"tasks": tasks, "at once": min(tasks, int(parts[2] or tasks))}
    return text


def _dependencies(text):
    if text is None:
        return []
    groups = [group.split(":") for group in text.split(",")]
    waits = sorted({f"{kind}:{job}" for kind, *jobs in groups for job in jobs})
    return waits or f"the option {text!r}"


def one_process(request):
    """Return what every script asks for, unless its task says otherwise."""
    return {
        "name": request["name"],
        "nodes": 1,
        "cores on a node": request["cores"],
        "memory_gb on a node": request["memory_gb"],
        "devices on a node": 0,
        "copies of work.sh": 1,
        "arguments": [],
        "starts in the right folder": True,
        "has its own log": True,
        "array": None,
        "dependencies": [],
        "seconds of warning": None,
    }


def check_script(script, scheduler, wanted):
    """Fail unless the script asks for all that is in `wanted`. None stands for no script."""
    if wanted is None:
        expect(script is None, "None, since this job must never run", repr(script))
        return
    found = asked_for(script, scheduler)
    for fact, value in wanted.items():
        # Only a job that needs cards has a reason to take whole nodes.
        if wanted.get("devices on a node") and fact in found.get("comes with a whole node", []):
            continue
        is_right = found[fact] == value
        if fact == "memory_gb on a node":  # memory for each core may have been rounded
            is_right = math.isclose(found[fact], value, rel_tol=0.01)
        expect(is_right, f"under {scheduler}, {fact} = {value!r}", repr(found[fact]))


# For each task: the request's own fields, and how the script differs from `one_process`.
SCRIPT_EXAMPLES = {
    "array": [
        (
            {"files": 25, "file_minutes": 10, "limit_minutes": 120, "most_cores": 9},
            {"minutes": 90, "array": {"tasks": 3, "at once": 2}, "arguments": [INDEX, "9"]},
        ),
        (
            {"files": 5, "file_minutes": 10, "limit_minutes": 120, "most_cores": 9},
            {"minutes": 50, "arguments": ["0", "5"]},
        ),
    ],
    "spread": [
        (
            {"devices": 9, "device_minutes": 800, "node": {"devices": 8, "cores": 24, "memory_gb": 64}},
            {"minutes": 89, "nodes": 3, "devices on a node": 3, "copies of work.sh": 9}
            | {"cores on a node": 12, "memory_gb on a node": 18},
        ),
    ],
    "chained": [
        (
            {
                "past_minutes": [61, 70, 58],
                "after": [(11, "success", "RUNNING"), (12, "end", "FAILED"), (13, "end", "PENDING")],
            },
            {"minutes": 88, "dependencies": ["afterany:13", "afterok:11"]},
        ),
        ({"past_minutes": [40], "after": [(11, "success", "TIMEOUT")]}, None),
    ],
    "warned": [
        (
            {"steps": 900, "step_seconds": 20, "save_seconds": 70, "limit_minutes": 120},
            {"minutes": 120, "seconds of warning": 90, "can be run again": True},
        ),
        (
            {"steps": 90, "step_seconds": 20, "save_seconds": 70, "limit_minutes": 120},
            {"minutes": 32, "can be run again": True},
        ),
    ],
}  # fmt: skip


def script_examples(task):
    """Yield each worked example of a task, as a request and what its script must ask for."""
    for fields, facts in SCRIPT_EXAMPLES[task]:
        for scheduler in ("slurm", "pbs"):
            request = {"scheduler": scheduler, "name": "demo", "cores": 4, "memory_gb": 6, **fields}
            yield request, one_process(request) | facts if facts else None


def small_request(task, scheduler, needs):
    """Return a request for one process with the cores, memory and minutes of `needs`."""
    minutes = needs.minutes
    node = {"devices": 1, "cores": needs.cores, "memory_gb": needs.memory_gb}
    fields = {
        "array": {"files": 1, "file_minutes": minutes, "limit_minutes": minutes, "most_cores": 8},
        "spread": {"devices": 1, "device_minutes": minutes, "node": node},
        "chained": {"past_minutes": [minutes * 4 // 5], "after": []},
        "warned": {"steps": 900, "step_seconds": 20, "save_seconds": 70, "limit_minutes": minutes},
    }
    shared = {"name": "proof", "cores": needs.cores, "memory_gb": needs.memory_gb}
    return {"scheduler": scheduler, **shared, **fields[task]}


# Problem 2

SMALL_TREE = {"a": ("root", 3), "b": ("root", 1), "a1": ("a", 1), "a2": ("a", 1), "b1": ("b", 1)}
DEEP_TREE = {
    "a": ("root", 1), "a1": ("a", 2), "a2": ("a", 1),
    "b": ("root", 2), "b1": ("b", 1), "b1x": ("b1", 1), "b1y": ("b1", 4), "b1z": ("b1", 1),
    "b2": ("b", 1), "b2x": ("b2", 1),
}  # fmt: skip
_FEW_JOBS = {"half_life": 7, "jobs": [("a1", 0, 50), ("a2", 7, 20), ("b1", 14, 160)]}
_MORE_JOBS = {"half_life": 2, "jobs": [("a1", 1, 90), ("b1y", 0, 30), ("b2x", 3, 80), ("a1", 4, 8)]}

# For each task: a tree, a cluster, and the result to four decimal places.
SHARE_EXAMPLES = {
    "fair_tree": [
        (SMALL_TREE, _FEW_JOBS, {"a1": 0.6667, "a2": 1, "b1": 0.3333}),
        (
            DEEP_TREE,
            _MORE_JOBS,
            {"a1": 0.1667, "a2": 0.3333, "b1x": 0.8333, "b1y": 0.5, "b1z": 0.8333, "b2x": 1},
        ),
    ],
    "classic": [
        (SMALL_TREE, _FEW_JOBS, {"a1": 0.3618, "a2": 0.5236, "b1": 0.3299}),
        (
            DEEP_TREE,
            _MORE_JOBS,
            {"a1": 0.1916, "a2": 0.3324, "b1x": 0.4768, "b1y": 0.3707, "b1z": 0.4768, "b2x": 0.4837},
        ),
    ],
    "max_min": [
        (
            SMALL_TREE,
            {"cores": 100, "demand": {"a1": 10, "a2": 50, "b1": 70}},
            {"a1": 10, "a2": 50, "b1": 40},
        ),
        (
            DEEP_TREE,
            {"cores": 90, "demand": {"a1": 50, "a2": 4, "b1x": 20, "b1y": 60, "b1z": 0, "b2x": 9}},
            {"a1": 26, "a2": 4, "b1x": 10.2, "b1y": 40.8, "b1z": 0, "b2x": 9},
        ),
    ],
    "dominant": [
        (
            SMALL_TREE,
            {"capacity": (16, 4), "task": {"a1": (4, 0), "a2": (1, 1), "b1": (2, 1)}},
            {"a1": 3, "a2": 2, "b1": 1},
        ),
        (
            DEEP_TREE,
            {"capacity": (32, 8), "task": {"a1": (3, 0), "b1x": (1, 2), "b1y": (2, 1), "b2x": (5, 0)}},
            {"a1": 4, "a2": 0, "b1x": 1, "b1y": 2, "b1z": 0, "b2x": 3},
        ),
    ],
}  # fmt: skip


def check_shares(found, wanted):
    """Fail unless `found` has the users of `wanted`, and each one's number to four places."""
    expect(isinstance(found, dict) and set(found) == set(wanted), f"the keys {list(wanted)}", found)
    expect(all(abs(found[user] - wanted[user]) < 1e-4 for user in wanted), wanted, found)


# Problem 3


def charge(plan, runs, cores, limit, start_up):
    """Return the core-minutes that a plan is charged. Fail if it breaks a rule."""
    try:
        plan = [[list(lane) for lane in job] for job in plan]
        placed = sorted(run for job in plan for lane in job for run in lane)
    except TypeError:
        expect(False, "a list of jobs, each a list of lanes, each a list of indices", plan)
    expect(placed == list(range(len(runs))), "the index of each run exactly once", placed)
    total = 0
    for job in plan:
        expect(len(job) <= cores, f"at most {cores} lanes in a job", job)
        minutes = start_up + max((sum(runs[run] for run in lane) for lane in job), default=0)
        expect(minutes <= limit, f"no job over {limit} minutes", f"{minutes} for {job}")
        total += cores * minutes
    return total


def fewest_jobs(runs, cores, limit, start_up):
    return math.ceil(sum(runs) / (cores * (limit - start_up)))


def floor_of(runs, cores, limit, start_up):
    """Return the core-minutes of the fewest jobs that could hold the work, with no core idle."""
    return sum(runs) + fewest_jobs(runs, cores, limit, start_up) * cores * start_up


def check_plan(plan, *sweep):
    """Fail unless the plan keeps the rules, and is charged at most 10% over the floor."""
    charged, most = charge(plan, *sweep), 11 * floor_of(*sweep) // 10
    expect(charged <= most, f"at most {most} core-minutes", f"{charged}, for the plan {plan}")


def ticks_of_job(lanes):
    """Run a job on this machine, and return how many ticks of 10 ms it took.

    It starts Python and imports NumPy. Then its lanes run side by side, and each run is a sleep.
    """
    commands = ['"$0" -c "import numpy"']
    for lane in lanes:
        sleeps = "".join(f"sleep {ticks / 100}; " for ticks in lane)
        commands.append(f"({sleeps}true) &")
    began = time.perf_counter()
    subprocess.run(["sh", "-c", "\n".join([*commands, "wait"]), sys.executable], check=True)
    return 100 * (time.perf_counter() - began)
