# %% [markdown]
# # Homework: job scripts
#
# Do lab `connect` first. Here you write the program that writes your job scripts, the rule that
# decides whose job is next, and a plan that wastes few core-hours. Allow two to three hours. You
# need no account and no Slurm for the problems or the question.
#
# | | points |
# |---|---|
# | 1. A script for either scheduler | 13 |
# | 2. Fair share | 13 |
# | 3. Packing a sweep | 10 |
# | 4. Explain your measurement | 6 |
# | 5. Your proof | 8 |
#
# The tasks of problems 1 and 2 are drawn from your id, so a classmate's may differ from yours.
#
# **Checked now:** each test cell runs worked examples, for 1 point.
# **Checked later:** the grader runs your functions on generated cases that you
# have not seen, and a person marks what you write.

# %%
student = ""  # empty means the id that you gave on the start page

# %% locked="load"
import copy
import math
import os

import jobs_checks

from labproof.labs.connect import drawn_needs, open_terminal
from labproof.lesson import (
    Marks,
    agrees_with_solution,
    as_file,
    holds_on_generated_cases,
    whoami,
)

# %% [markdown]
# ## 1. A script for either scheduler (13 points)
#
# Tools such as Nextflow and Parsl turn one description of a job into a script for whichever scheduler
# a site has. Write `job_script(request)`, which returns such a script as a string. Each request is a
# dictionary with these fields, and with more that your task describes.
#
# | field | is |
# |---|---|
# | `"scheduler"` | `"slurm"` or `"pbs"` |
# | `"name"` | the job's name |
# | `"cores"` | the cores for one process |
# | `"memory_gb"` | the memory for one process, such as 6 or 2.5. A GB is 1024 MB, and both schedulers refuse a size with a fraction. |
#
# Unless your task says otherwise, the job is one process on one node, and runs `bash work.sh` in the
# folder that it was submitted from. Ask for exactly what is needed, since more means a longer wait.
#
# | to ask for | after `#SBATCH` | after `#PBS` |
# |---|---|---|
# | a name | `--job-name=NAME` | `-N NAME` |
# | cores and memory | `--cpus-per-task=4 --mem=512M` | `-l select=1:ncpus=4:mem=512mb` |
# | time, which may be over a day | `--time=TIME` | `-l walltime=TIME` |
# | a log that no other job overwrites | `--output=FILE`, in `logs/`, where `%j` becomes the job's id | nothing: the default name has the id in it |
#
# Mind the four traps in section 3 of the lab, but take it that `logs/` is already there. The checks
# read your script and do not run it, so keep to common options and plain commands, with no shell
# variables of your own. To see what they read, print `jobs_checks.asked_for(script, "slurm")`.
#
# **Checked later:** for each scheduler, the resources and time (2 points), and then the name, log,
# folder, command and your task's other options (2.5). Last come whole scripts for your task's special
# cases, some with half a GB (3).

# %% [markdown] task="script_task" variant="array"
# **An array over many files.** The request also has these whole numbers.
#
# | field | is |
# |---|---|
# | `"files"` | how many files there are to process |
# | `"file_minutes"` | the time for one file, which is never over the limit |
# | `"limit_minutes"` | the longest time that a task may ask for |
# | `"most_cores"` | the most cores that your running tasks may hold together, enough for one at least |
#
# A task processes whole files, one after another. Use the fewest tasks that keep within the limit.
# Then let `EACH` be the fewest files for a task with which that many tasks cover them all, and ask
# for the time of `EACH` files. Let as many tasks run at once as `most_cores` allows.
#
# Number the tasks from 0. An array of 6 tasks, 2 at once, is `--array=0-5%2` or `-J 0-5%2`. Each task
# runs `bash work.sh INDEX EACH`, where `INDEX` is the scheduler's variable for the task's number, as
# in section 4 of the lab. Under Slurm each task has its own `%j`.
#
# **Special cases.** PBS refuses an array of one task. So if one task is enough, write no array for
# either scheduler, and pass `0` as `INDEX`.
#
# **Example.** There are 25 files of 10 minutes, and the limit is 120. That takes 3 tasks, so `EACH` is
# 9 and the time is 90 minutes. With 4 cores for a task and `most_cores` 9, two run at once.

# %% [markdown] task="script_task" variant="spread"
# **One process for each device, on several nodes.** A device is a GPU under Slurm, and a Groq card
# under PBS. The request also has these fields, in which all numbers are whole.
#
# | field | is |
# |---|---|
# | `"devices"` | how many the job needs in all; each has its own process, with `cores` and `memory_gb` |
# | `"device_minutes"` | the work: divide it by the devices, and round up to a whole minute |
# | `"node"` | what a node has, as `{"devices": ..., "cores": ..., "memory_gb": ...}`; one process always fits |
#
# Every node must get the same number of processes. Use the fewest nodes on which they fit.
#
# - Slurm takes `--nodes`, `--ntasks-per-node` and `--gres=gpu:N`. `--gres` and `--mem` are for a node,
#   but `--cpus-per-task` is for a process. `srun bash work.sh` starts all the processes. Name no
#   partition: Della chooses it for a job with GPUs, and refuses `--partition=gpu`.
# - PBS takes `select=NODES:...`, in which all figures are for a node. Add `mpiprocs=N` there for the
#   processes. ALCF lends its cards by the whole node, so name none, and write `-l place=scatter:excl`.
#   `excl` gives you all of each node, so here you may leave out the cores and memory too. Without
#   `scatter`, PBS may put two of these chunks on one node. `mpiexec bash work.sh` starts all the processes.
#
# **Special cases.** A node may run out of cores or memory before it runs out of devices. The processes
# may not fill their nodes, or may need only one.
#
# **Example.** Nine processes each need 4 cores and 6 GB, and a node has 8 devices, 24 cores and 64 GB.
# Six would fit on a node, but two nodes cannot have equal parts of nine. So ask for 3 nodes, each with
# 3 devices, 12 cores and 18 GB. For 800 device-minutes, ask for 89 minutes.

# %% [markdown] task="script_task" variant="chained"
# **A step of a pipeline, which waits for other jobs.** The request also has these fields.
#
# | field | is |
# |---|---|
# | `"past_minutes"` | a list of this step's earlier times; ask for the longest and a quarter more, rounded up to a whole minute |
# | `"after"` | a list of `(job id, need, state)` for different jobs, and all the needs must be met |
#
# | need | is met once that job's state is | the schedulers' word |
# |---|---|---|
# | `"success"` | `"COMPLETED"` | `afterok` |
# | `"failure"` | `"FAILED"` or `"TIMEOUT"` | `afternotok` |
# | `"end"` | any of those three | `afterany` |
#
# Wait for each job whose state is `"PENDING"` or `"RUNNING"`. Put them all in one option, in any
# order: `--dependency=afterok:7,afterany:8` or `-W depend=afterok:7,afterany:8`.
#
# **Special cases.** A scheduler soon forgets a job that has ended, so never name one. If its need is
# met, leave it out. If its need is not met, your job must never run: return `None` in place of a
# script. If there is nothing to wait for, write no such option.
#
# **Example.** Earlier times of `[61, 70, 58]` give 88 minutes. With `[(11, "success", "RUNNING"),
# (12, "end", "FAILED"), (13, "end", "PENDING")]`, the job waits for `afterok:11,afterany:13`.

# %% [markdown] task="script_task" variant="warned"
# **Training that is warned before its limit.** On the signal `USR1`, this `work.sh` finishes its step,
# saves a checkpoint and has itself queued again. PyTorch Lightning does much the same under Slurm.
# The request also has these whole numbers.
#
# | field | is |
# |---|---|
# | `"steps"`, `"step_seconds"` | how many steps are left, and the time for one |
# | `"save_seconds"` | the time to save a checkpoint |
# | `"limit_minutes"` | the longest time that a job may ask for |
#
# Ask for the limit, and have `USR1` sent just early enough for one whole step and one save.
#
# - Slurm's `--signal=USR1@N` sends it `N` seconds before the limit, or up to a minute sooner. It goes
#   only to what `srun` has started, so run `srun bash work.sh`.
# - PBS has no such option. Run `timeout -s USR1 N bash work.sh`, which sends it `N` seconds after the
#   *start*. Take it that the command starts when the job does.
#
# Every script must say that the job may be run again. That is `-r y` under PBS. Under Slurm it is
# `--requeue`, with `--open-mode=append` so that the second run keeps the log of the first.
#
# **Special cases.** If all the steps and one save fit in the limit, even exactly, ask only for their
# time, rounded up to a whole minute. Then send no signal, which would stop a run that can finish.
#
# **Example.** A step takes 20 seconds, a save takes 70, and the limit is 120 minutes. For 900 steps, ask
# for 120 minutes, with the signal 90 seconds before their end. For 90 steps, ask for 32 and no signal.


# %% answer="job_script"
def job_script(request):
    """Return the text of a job script for request["scheduler"], as your task describes."""
    ### BEGIN SOLUTION
    is_slurm = request["scheduler"] == "slurm"
    nodes, processes = 1, 1
    options, in_select, command = [], "", "bash work.sh"
    if script_task == "array":
        most_files = request["limit_minutes"] // request["file_minutes"]
        tasks = math.ceil(request["files"] / most_files)
        each = math.ceil(request["files"] / tasks)
        minutes = each * request["file_minutes"]
        index = "0"
        if tasks > 1:
            array = f"0-{tasks - 1}%{request['most_cores'] // request['cores']}"
            options.append(f"--array={array}" if is_slurm else f"-J {array}")
            index = "$SLURM_ARRAY_TASK_ID" if is_slurm else "$PBS_ARRAY_INDEX"
        command += f" {index} {each}"
    elif script_task == "spread":
        node = request["node"]
        room = [node[name] // request[name] for name in ("cores", "memory_gb")]
        processes = int(min(node["devices"], *room))
        while request["devices"] % processes:
            processes -= 1
        nodes = request["devices"] // processes
        minutes = math.ceil(request["device_minutes"] / request["devices"])
        options.append(f"--gres=gpu:{processes}" if is_slurm else "-l place=scatter:excl")
        in_select = f":mpiprocs={processes}"
        command = f"srun {command}" if is_slurm else f"mpiexec {command}"
    elif script_task == "chained":
        minutes = math.ceil(1.25 * max(request["past_minutes"]))
        words = {"success": "afterok", "failure": "afternotok", "end": "afterany"}
        waits = []
        for job, need, state in request["after"]:
            outcome = "success" if state == "COMPLETED" else "failure"
            if state in ("PENDING", "RUNNING"):
                waits.append(f"{words[need]}:{job}")
            elif need not in ("end", outcome):
                return None
        if waits:
            options.append(("--dependency=" if is_slurm else "-W depend=") + ",".join(waits))
    elif script_task == "warned":
        seconds = request["steps"] * request["step_seconds"] + request["save_seconds"]
        minutes = min(math.ceil(seconds / 60), request["limit_minutes"])
        options += ["--requeue", "--open-mode=append"] if is_slurm else ["-r y"]
        if seconds > 60 * minutes:
            warning = request["step_seconds"] + request["save_seconds"]
            if is_slurm:
                options.append(f"--signal=USR1@{warning}")
                command = "srun bash work.sh"
            else:
                command = f"timeout -s USR1 {60 * minutes - warning} bash work.sh"

    name, cores = request["name"], request["cores"]
    memory_mb = round(1024 * request["memory_gb"] * processes)
    clock = f"{minutes // 60}:{minutes % 60:02}:00"
    if is_slurm:
        options += [f"--job-name={name}", f"--time={clock}", "--output=logs/%x_%j.out"]
        options += [f"--nodes={nodes}", f"--ntasks-per-node={processes}"]
        options += [f"--cpus-per-task={cores}", f"--mem={memory_mb}M"]
        lines = [f"#SBATCH {option}" for option in options]
    else:
        select = f"{nodes}:ncpus={cores * processes}:mem={memory_mb}mb{in_select}"
        options += [f"-N {name}", f"-l walltime={clock}", f"-l select={select}"]
        lines = [f"#PBS {option}" for option in options] + ['cd "$PBS_O_WORKDIR"']
    return "\n".join(["#!/bin/bash", *lines, command]) + "\n"
    ### END SOLUTION


# %% test="test_job_script" points=13
marks = Marks(13)
with marks.part(1, "the worked examples", "print your script for your task's example"):
    for request, wanted in jobs_checks.script_examples(script_task):
        jobs_checks.check_script(job_script(copy.deepcopy(request)), request["scheduler"], wanted)

### BEGIN HIDDEN TESTS
from private.generated import requests, script_check

resources = script_check(job_script, script_task, "resources")
the_rest = script_check(job_script, script_task, "rest")
with marks.part(2, "Slurm: resources and time", "work the case out by hand, and mind the units"):
    holds_on_generated_cases(resources, requests(script_task, "slurm"), cases=20)
with marks.part(2.5, "Slurm: the rest of the script", "print your script for this case"):
    holds_on_generated_cases(the_rest, requests(script_task, "slurm"), cases=20)
with marks.part(2, "PBS: resources and time", "work the case out by hand, and mind the units"):
    holds_on_generated_cases(resources, requests(script_task, "pbs"), cases=20)
with marks.part(2.5, "PBS: the rest of the script", "print your script for this case"):
    holds_on_generated_cases(the_rest, requests(script_task, "pbs"), cases=20)
with marks.part(3, "special cases", "read your task's special cases again, and try half a GB"):
    holds_on_generated_cases(
        script_check(job_script, script_task), requests(script_task, special=True), cases=60
    )
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 2. Fair share (13 points)
#
# In the lab, `backfill` was given the jobs in order of priority. This problem is about who deserves
# the cluster. A site divides it among *accounts*, which divide their parts among smaller accounts or
# users. The `tree` gives each name's parent and its whole number of **shares**, which is at least 1:
#
# ```python
# tree = {"a": ("root", 3), "b": ("root", 1), "a1": ("a", 1), "a2": ("a", 1), "b1": ("b", 1)}
# ```
#
# `"root"` has no entry, and the entries come in any order. A name with no children is a **user**.
# Names with the same parent are **siblings**, and shares count only among siblings. So `a` is entitled
# to 3/4 of the cluster, and `a1` to half of that. Users may lie at different depths, but siblings are
# either all users or all accounts.
#
# Write `fair_share(tree, cluster)`. It returns a dictionary with a number for every user, and for no
# account. Your task says what `cluster` holds, and its example uses the tree above.
#
# **Checked later,** for 3 points each: users directly under the root; accounts of users; accounts
# within accounts; and trees with idle users. Numbers must be right to one part in a million.

# %% [markdown] task="share_task" variant="fair_tree"
# **Fair Tree, which is Slurm's default.** Return each user's fair-share factor, from 0 to 1.
#
# `cluster["jobs"]` is a list of `(user, days ago, core-hours)`, with at least one job. Usage fades: a
# job counts for its core-hours times $2^{-\text{days}/h}$, where $h$ is `cluster["half_life"]`. A name's
# usage is the sum over all the jobs at or below it. An idle user has no jobs.
#
# 1. A name's *level* is its fraction of the shares of itself and its siblings, divided by its fraction
#    of their usage.
# 2. Line the users up, depth first from the root. Among siblings the highest level goes first, and all
#    the users below one sibling come before any user below the next.
# 3. Siblings with no usage go before the others, and all the users at or below them tie with each
#    other. In the checks, no other siblings have equal levels.
# 4. Of $n$ users, one with $k$ users strictly ahead of it gets $(n - k) / n$. So if the first two of
#    four users tie, the factors are 1, 1, 0.5 and 0.25.
#
# **Example.** With a half-life of 7, the jobs `[("a1", 0, 50), ("a2", 7, 20), ("b1", 14, 160)]` count
# for 50, 10 and 40. The level of `a` is 0.75 / 0.6, and that of `b` is 0.25 / 0.4, so `a` goes first.
# The result is `{"a2": 1, "a1": 2/3, "b1": 1/3}`, although `a1` has used more than `b1`.

# %% [markdown] task="share_task" variant="classic"
# **Slurm's classic fair share.** Return each user's fair-share factor, from 0 to 1.
#
# `cluster["jobs"]` is a list of `(user, days ago, core-hours)`, with at least one job. Usage fades: a
# job counts for its core-hours times $2^{-\text{days}/h}$, where $h$ is `cluster["half_life"]`. A name's
# usage is the sum over all the jobs at or below it. An idle user has no jobs.
#
# 1. Let $f$ be a name's fraction of the shares of itself and its siblings. Its entitlement $S$ is $f$
#    times its parent's $S$, and the root's is 1.
# 2. Let $U$ be its usage as a fraction of all the usage in the tree.
# 3. Its *effective usage* $E$ also holds it to account for its siblings. For a child of the root,
#    $E = U$. For any other name, $E = U + f \, (E_\text{parent} - U)$.
# 4. A user's factor is $2^{-E/S}$. It is one half when its effective usage equals its entitlement.
#
# **Example.** With a half-life of 7, the jobs `[("a1", 0, 50), ("a2", 7, 20), ("b1", 14, 160)]` count
# for 50, 10 and 40. Account `a` has $E = 0.6$. User `a1` has $E = 0.5 + 0.5 \times 0.1 = 0.55$ and
# $S = 0.375$. To four places, the result is `{"a1": 0.3618, "a2": 0.5236, "b1": 0.3299}`.

# %% [markdown] task="share_task" variant="max_min"
# **Weighted max-min fairness,** the idea behind Hadoop's Fair Scheduler. Return how many cores each
# user gets. Fractions of a core are allowed, so do not round.
#
# `cluster["cores"]` is how many there are, and `cluster["demand"]` gives the cores that each user could
# use now. An idle user's demand is 0. An account's demand is the sum of its children's.
#
# The root has all the cores. It divides them among its children, and each account divides what it gets
# in the same way:
#
# 1. No child gets more than its demand.
# 2. All the children who get less than their demand get the same number of cores *per share*. No other
#    child gets more per share than they do.
# 3. Cores are left over only if every child's demand is met.
#
# So what one child cannot use goes to its siblings first, and that may be more than they can use too.
#
# **Example.** There are 100 cores, and the demands are `{"a1": 10, "a2": 50, "b1": 70}`. Account `a` is
# entitled to 75 but wants 60, which leaves 40 for `b`. User `a1` is entitled to 30 of the 60 but wants
# 10. The result is `{"a1": 10, "a2": 50, "b1": 40}`.

# %% [markdown] task="share_task" variant="dominant"
# **Dominant resource fairness,** as in Hadoop YARN and Volcano. Return how many tasks each user starts.
#
# `cluster["capacity"]` is `(cores, GPUs)` for the whole cluster, which is empty at first.
# `cluster["task"]` gives the `(cores, GPUs)` that one task of each user needs, with at least one core.
# Those users have endless tasks, and no task ends. An idle user is not in it, and starts 0 tasks.
#
# A name holds what all the tasks at or below it hold. Its *dominant share* is the larger of its fraction
# of the cluster's cores and its fraction of the GPUs. Start one task at a time, until none fits:
#
# 1. Begin at the root. Consider only the children at or below which some user's task fits in what is free.
# 2. Go to the one whose dominant share, divided by its shares in the tree, is least. In a tie, go to the
#    name that sorts first. (The generated capacities and shares are powers of two, so ties are exact.)
# 3. Go on down in the same way until you reach a user, and start one of its tasks.
#
# **Example.** The capacity is `(16, 4)`, and the tasks are `{"a1": (4, 0), "a2": (1, 1), "b1": (2, 1)}`.
# Tasks start for `a1`, `b1`, `a2`, `a1`, `a2` and `a1`, and then no core is free. The result is
# `{"a1": 3, "a2": 2, "b1": 1}`.


# %% answer="fair_share"
def fair_share(tree, cluster):
    """Return {user: number}, as your task describes. `tree` is {name: (parent, shares)}."""
    ### BEGIN SOLUTION
    shares = {name: count for name, (_, count) in tree.items()}
    children = {name: [] for name in ["root", *tree]}
    for name, (parent, _) in tree.items():
        children[parent].append(name)

    def users_in(name):
        return [user for child in children[name] for user in users_in(child)] or [name]

    result = {}
    if share_task in ("fair_tree", "classic"):
        used = dict.fromkeys(tree, 0)
        for user, days, core_hours in cluster["jobs"]:
            used[user] += core_hours * 0.5 ** (days / cluster["half_life"])
        usage = {name: sum(used[user] for user in users_in(name)) for name in children}

    if share_task == "fair_tree":
        everyone = len(users_in("root"))

        def rank(tied):
            result.update(dict.fromkeys(tied, (everyone - len(result)) / everyone))

        def visit(name):
            if not children[name]:
                rank([name])
            rank([user for child in children[name] if not usage[child] for user in users_in(child)])
            busy = [child for child in children[name] if usage[child]]
            # Siblings have the same two totals, so these do not change their order.
            for child in sorted(busy, key=lambda child: usage[child] / shares[child]):
                visit(child)

        visit("root")
    elif share_task == "classic":

        def visit(name, entitled, effective):
            if not children[name]:
                result[name] = 2 ** (-effective / entitled)
            for child in children[name]:
                fraction = shares[child] / sum(shares[each] for each in children[name])
                own = usage[child] / usage["root"]
                blame = 0 if name == "root" else fraction * (effective - own)
                visit(child, entitled * fraction, own + blame)

        visit("root", 1, 1)
    elif share_task == "max_min":
        demand = {name: sum(cluster["demand"][user] for user in users_in(name)) for name in tree}

        def divide(name, cores):
            if not children[name]:
                result[name] = float(cores)
            # Those who want least go first, so that what they leave is there for the others.
            waiting = sorted(children[name], key=lambda child: demand[child] / shares[child])
            for at, child in enumerate(waiting):
                offer = cores * shares[child] / sum(shares[each] for each in waiting[at:])
                given = min(offer, demand[child])
                divide(child, given)
                cores -= given

        divide("root", cluster["cores"])
    elif share_task == "dominant":
        capacity, task = cluster["capacity"], cluster["task"]
        held = {name: [0, 0] for name in children}
        result = dict.fromkeys(users_in("root"), 0)

        def can_start(name):
            needs = [task[user] for user in users_in(name) if user in task]
            return any(all(held["root"][r] + n[r] <= capacity[r] for r in (0, 1)) for n in needs)

        def turn(name):
            return max(held[name][r] / capacity[r] for r in (0, 1)) / shares[name], name

        while can_start("root"):
            path = ["root"]
            while children[path[-1]]:
                path.append(min(filter(can_start, children[path[-1]]), key=turn))
            result[path[-1]] += 1
            for name in path:
                held[name] = [held[name][r] + task[path[-1]][r] for r in (0, 1)]
    return result
    ### END SOLUTION


# %% test="test_fair_share" points=13
marks = Marks(13)
with marks.part(1, "the worked examples", "work through them in jobs_checks.SHARE_EXAMPLES"):
    for tree, cluster, wanted in jobs_checks.SHARE_EXAMPLES[share_task]:
        jobs_checks.check_shares(fair_share(dict(tree), copy.deepcopy(cluster)), wanted)

### BEGIN HIDDEN TESTS
from private.generated import clusters

with marks.part(3, "users directly under the root", "work through the failing case by hand"):
    agrees_with_solution(fair_share, clusters(share_task, depth=1), cases=30)
with marks.part(3, "accounts of users", "work out each account's figures, and then its users'"):
    agrees_with_solution(fair_share, clusters(share_task, depth=2), cases=20)
with marks.part(3, "accounts within accounts", "draw the tree, and follow it down from the root"):
    agrees_with_solution(fair_share, clusters(share_task, depth=3), cases=20)
with marks.part(3, "idle users", "see what your task says of them; a whole account may be idle"):
    agrees_with_solution(fair_share, clusters(share_task, depth=3, idle=True), cases=20)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 3. Packing a sweep (10 points)
#
# A *sweep* is many independent runs, such as one for each learning rate. Where a site lends only whole
# nodes, you are charged for all of a node's cores until your job ends, whether they work or not. So
# people put many runs in one job, with tools such as GNU Parallel and TACC's Launcher.
#
# Write `pack_sweep(runs, cores, limit, start_up)`. Run number `i` takes `runs[i]` minutes on one core,
# and cannot be split. All the numbers are whole, and each run fits in a job by itself.
#
# - A **lane** is a list of the indices of runs that one core does, one after another.
# - A **job** is a list of at most `cores` lanes. It lasts for `start_up` minutes and then for its
#   longest lane. That may not be over `limit` in all.
# - A job is **charged** `cores` times the minutes that it lasts, even if it has fewer lanes.
#
# Return a list of jobs that holds each run once. No plan can cost less than the **floor**: the sum of
# the runs, plus `cores * start_up` for each of the fewest jobs that could hold that sum. **Your plan may
# be charged at most 10% over the floor.** Each sweep that is checked has fewer than 150 runs and a plan
# within 4% of the floor, which takes no exhaustive search to find.
#
# **Example.** The runs are `[10, 20, 30, 10, 50]`, with 2 cores, a limit of 100 and a start-up of 5. One
# job could hold the 120 minutes, so the floor is 130. The plan `[[[0, 2, 4], [1, 3]]]` is one job with
# lanes of 90 and 30 minutes. It is charged 2 times 95, or 190, which is too much. `jobs_checks.charge` counts
# this for any plan.
#
# **Checked later,** for 3 points each: sweeps that fit in one job; sweeps that nearly fill several; and
# sweeps that are a little too much for one or two jobs. A plan that breaks a rule earns nothing.


# %% answer="pack_sweep"
def pack_sweep(runs, cores, limit, start_up):
    """Return a list of jobs. A job is a list of lanes, and a lane is a list of indices of `runs`."""
    ### BEGIN SOLUTION
    room = limit - start_up
    longest_first = sorted(range(len(runs)), key=lambda run: -runs[run])

    def minutes_of(lane):
        return sum(runs[run] for run in lane)

    jobs = math.ceil(sum(runs) / (cores * room))
    while True:
        lanes = [[] for _ in range(jobs * cores)]
        for run in longest_first:
            min(lanes, key=minutes_of).append(run)
        # Lanes of like length share a job, so that few cores wait for the last one.
        lanes.sort(key=minutes_of)
        if minutes_of(lanes[-1]) <= room:
            return [lanes[at : at + cores] for at in range(0, len(lanes), cores)]
        jobs += 1
    ### END SOLUTION


# %% test="test_pack_sweep" points=10
def check_sweep(runs, cores, limit, start_up):
    plan = pack_sweep(list(runs), cores, limit, start_up)
    jobs_checks.check_plan(plan, runs, cores, limit, start_up)


marks = Marks(10)
with marks.part(1, "three small sweeps", "draw the lanes, and look for idle cores"):
    check_sweep([10, 20, 30, 10, 50], 2, 100, 5)
    check_sweep([5, 10, 25, 15, 30, 20, 10, 35, 20, 25, 40], 2, 90, 30)
    check_sweep([20, 10, 30, 15, 25, 10, 20, 30, 15, 20, 25, 20], 3, 64, 4)

### BEGIN HIDDEN TESTS
from private.generated import sweeps

with marks.part(3, "sweeps that fit in one job", "see how long cores wait for the longest lane"):
    holds_on_generated_cases(check_sweep, sweeps("one job"))
with marks.part(3, "sweeps that nearly fill several jobs", "compare your jobs with the fewest"):
    holds_on_generated_cases(check_sweep, sweeps("full jobs"))
with marks.part(3, "sweeps that spill into another job", "look for idle cores in the last job"):
    holds_on_generated_cases(check_sweep, sweeps("spill"))
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 4. Explain your measurement (6 points)
#
# The next cell really runs a sweep of your own on this machine, in three ways, and takes about 10
# seconds. A job starts Python and imports NumPy, and then its four lanes run side by side. Each run only
# sleeps, so you need not have four cores. Time is in **ticks** of 10 ms, in place of minutes.


# %% locked="measure"
def measure_three_plans():
    who, cores = whoami(student), 4
    lengths = [50, 45, 40, 35, 25, 21, 19, 15, 12, 10, 9, 8, 6, 5, 4, 3]
    lengths.sort(key=lambda ticks: who.draw(f"jobs place {ticks}", range(1000)))
    runs = [ticks + who.draw(f"jobs run {ticks}", range(4)) for ticks in lengths]
    start_up = round(sorted(jobs_checks.ticks_of_job([]) for _ in range(5))[2])
    sweep = (cores, start_up + 100, start_up)
    plans = {
        "a job for each run": [[[run]] for run in range(16)],
        "four runs to a job": [[[run] for run in range(at, at + 4)] for at in range(0, 16, 4)],
        "your plan": pack_sweep(list(runs), *sweep),
    }
    print(f"Runs: {runs}, or {sum(runs)} ticks of work")
    print(f"Start-up: {start_up} ticks (measured, median of 5). Limit: {start_up + 100} ticks")
    print(f"{'charge in core-ticks':22}{'jobs':>6}{'modelled':>10}{'measured':>10}")
    for name, plan in plans.items():
        modelled = jobs_checks.charge(plan, runs, *sweep)
        jobs = [[[runs[run] for run in lane] for lane in job] for job in plan]
        measured = cores * sum(jobs_checks.ticks_of_job(lanes) for lanes in jobs)
        print(f"{name:22}{len(plan):6}{modelled:10}{measured:10.0f}")


if not os.environ.get("NBGRADER_EXECUTION"):  # the grader measures nothing
    try:
        measure_three_plans()
    except NotImplementedError:
        print("Write pack_sweep first.")

# %% [markdown] locked="question"
# Paste what the cell printed, and answer in about 200 words. Each part earns 2 points.
#
# 1. Split the modelled charge of *four runs to a job* into work, start-up and idle cores. Do the same for
#    your plan. Which of the two wastes did your plan cut by more, and how?
# 2. By what percentage does your plan's measured charge differ from its modelled one? Name a cause that
#    fits the sign, and say what it means for the time that a job script should ask for.
# 3. A scheduler adds its own cost to each start. Take the figure that you measured in section 4 of the
#    lab ("Beyond its work, each round took ..."), or 1 second if you have no Slurm, and suppose that it
#    is charged too. Work out the new modelled charges of *a job for each run* and of your plan. Then give
#    one reason why somebody might still prefer many short jobs.
#
# ### BEGIN MARK SCHEME
# Check the arithmetic against the student's own printout. With no printout, give at most the points for
# the cause in part 2 and the reason in part 3.
#
# - 1 point: both splits are right. Work is the sum of the runs, start-up is 4 times the jobs times the measured
#   start-up, and idle is the rest of the modelled charge.
# - 1 point: names the waste that fell by more in their figures, with its cause (fewer jobs pay fewer
#   start-ups, or lanes of like length leave fewer cores waiting).
# - 1 point: gives the percentage, and a cause that fits its sign. Above the model: each run launches a
#   process, a sleep overshoots, or the machine was busy. Either sign, or none: the start-up varies
#   from job to job, and was rounded.
# - 1 point: says that the script should ask for a margin over the modelled time, since a job that
#   reaches its limit is killed with its runs unfinished.
# - 1 point: both new charges are right. Each grows by 4 times its jobs times the added ticks, at 100 ticks a second.
# - 1 point: gives a true reason: short jobs fit backfill gaps and start sooner, they can run on many
#   nodes at once, or a failure or kill loses less and is easier to run again.
# ### END MARK SCHEME

# %% [markdown] written="explanation" points=6
# Students get an empty cell here.

# %% [markdown]
# ## 5. Your proof (8 points)
#
# The proof is the block that a job prints. There are two ways to get it, and either earns the points.
#
# - **From the lab.** Run lab `connect` to its end, and save it. Hand in
#   takes the block from there. You can also paste it in the answer cell below.
# - **From your own script.** Set `submit_to` to `"practice"`, or to a site where you have an account. The
#   cell after it gives your `job_script` a small request that is drawn from your id, submits the
#   script, and prints the job's output. Save the notebook with that output in it. `mpiexec` works only
#   at a site that has MPI on your `PATH`, so if yours has none, use `"practice"`.

# %%
submit_to = ""

# %% locked="prove"
if submit_to and not os.environ.get("NBGRADER_EXECUTION"):  # the grader submits nothing
    who = whoami(student)
    site = open_terminal(submit_to, who)
    script = job_script(jobs_checks.small_request(script_task, site.scheduler, drawn_needs(who)))
    site.write("job.sh", as_file(script))
    site.run("cat job.sh")
    site.wait(site.run("qsub job.sh" if site.scheduler == "pbs" else "sbatch --parsable job.sh"))
    # Print the job's output, wherever the script has sent it.
    site.run("find . -type f ! -name '*.sh' -exec cat {} +")

# %% [markdown] proof="connect" points=8
# The proof is printed above.
