# %% [markdown]
# # Connect: from your laptop to a compute node
#
# **Question.** The accelerator is in a machine that you cannot log in to. How does your program get
# there, why does it wait, and what do you do when it is killed?
#
# **Time.** 95 minutes. You need no account: by default this lab starts a practice cluster on your
# own machine, with two real ssh servers and a real Slurm. Every number is labelled *measured* (just
# now), *modelled* (from a formula) or *quoted* (from a source).

# %% tags=["parameters"]
student = ""  # empty means the id that you gave on the start page
backend = "auto"  # the site: auto is the practice cluster; or della, alcf-groq, or your course's
course = ""  # empty means the one in labproof.toml
term = ""

# %% [markdown]
# For a real site, first run `labproof connect SITE` and `labproof prepare SITE` in a terminal,
# where ssh can ask for your passcode.

# %%
from labproof.lesson import Link, Prediction, explore, measure, png, show, watch_cells, whoami

watch_cells()  # from here on, a cell tells you if it uses a result that is out of date

# %%
import math
import re  # noqa: F401 (for your code)
import subprocess
import tempfile
from pathlib import Path

import ipywidgets as widgets

from labproof.labs.connect import open_terminal
from labproof.labs.connect.tools import (
    EXERCISES,
    request_lines,
    schedule_figure,
    timeline_figure,
    training_program,
)

# %% [markdown]
# ## 1. What a cluster is made of
#
# | part | what it is for |
# |---|---|
# | **login nodes** | Everyone lands here. Edit, download and submit, but never load a model. |
# | **compute nodes** | Servers with cores, memory and accelerators. They often have no internet. |
# | a **scheduler**, PBS or Slurm | It lends compute nodes to **jobs**, from a *queue* (in Slurm, a *partition*). |
# | a **shared file system** | Every node sees your files: a small home folder, and a large *scratch*. |
# | an **interconnect** | A fast network between the nodes, such as InfiniBand. |
#
# The Groq rack at the Argonne Leadership Computing Facility (ALCF) has 2 login nodes, PBS, and 9
# compute nodes of 8 cards each (quoted from its user guide). The practice cluster has 3 compute
# nodes. They are all really your machine, so their sizes below are only entries in Slurm's books.
# There, memory is in MB, and GRES means *generic resources*, such as GPUs.
#
# `site.run` runs a shell command at the site, over ssh.

# %%
who = whoami(student, course, term)
site = open_terminal(backend, who)
print(" -> ".join(["this machine", *site.hops, site.scheduler, "a compute node"]))
if site.scheduler == "pbs":
    site.run("pbsnodes -aS | head -n 20")
else:
    site.run("sinfo --format='%10P %6D %5c %8m %8G %N' | head -n 20")

# %% [markdown]
# ## 2. Keys and hops
#
# A key is a pair of files. The private one never leaves your machine. The public one goes in
# `~/.ssh/authorized_keys` on the server, which then lets in whoever holds its partner. The cell
# below makes a pair to look at and throws it away. For your own, run `ssh-keygen -t ed25519` and
# choose a passphrase.

# %%
with tempfile.TemporaryDirectory() as folder:
    key = Path(folder, "id_ed25519")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "demo", "-f", key])
    print("public key: ", key.with_suffix(".pub").read_text().strip())
    print("fingerprint:", subprocess.check_output(["ssh-keygen", "-l", "-f", key], text=True))

# %% [markdown]
# The server has a key too. At your first visit ssh shows its fingerprint: compare it with the one
# that the site publishes. From then on ssh refuses a server whose key has changed.
#
# Many sites show the internet only a login node, and you go on from there in a second **hop**:
#
# | way | command | who logs in to the inner host |
# |---|---|---|
# | jump | `ssh -J login inner` | your machine, through a tunnel, with your own key |
# | nested | `ssh -t login ssh inner` | the login node, as in ALCF's guide |

# %%
if site.is_practice and site.hops:  # a real site would ask for a passcode each time
    ssh = ["ssh", "-n", "-F", site.ssh_config]
    jump = [*ssh, "-J", "practice-login", "practice-head", "printenv LABPROOF_HOSTNAME"]
    nested = [*ssh, "practice-login", "ssh", "practice-head", "printenv LABPROOF_HOSTNAME"]
    print("The jump lands on", subprocess.check_output(jump, text=True).strip())
    print("The nested way lands on", subprocess.check_output(nested, text=True).strip())
    print("A new login by the jump:", measure(lambda: subprocess.check_output(jump), repeats=3))

# %% [markdown]
# Each login costs a handshake for each hop, and at a real site often a passcode. With
# `ControlMaster`, ssh keeps one login open and sends later commands through it. `site.run` does
# that, and `labproof connect SITE --write-config` sets it up for your own `ssh`.
#
# The open connection is a link, as in lab `setup`: each trip pays a **latency**, and then its bytes
# over the **bandwidth**. The next cells measure both, and test that model.

# %%
many_trips = Prediction(
    "connect",
    "Over an open ssh connection, you fetch 1 MB in 10 commands instead of 1. How many times as long?",
    unit="times",
)


# %%
def fetch_ms(size, trips=1):
    def fetch():
        for _ in range(trips):
            site.run(f"head -c {size // trips} /dev/zero", show=False)

    return measure(fetch, repeats=3).median_ms


# An empty trip is all latency, and a large one is mostly bytes.
link = Link(
    latency_seconds=fetch_ms(0) / 1000, bytes_per_second=20e6 / (fetch_ms(20_000_000) / 1000)
)
many_trips.compare(
    measured=fetch_ms(1_000_000, trips=10) / fetch_ms(1_000_000),
    modelled=10 * link.modelled_ms(100_000) / link.modelled_ms(1_000_000),
)

# %%
print(f"Latency:   {1000 * link.latency_seconds:.0f} ms a command (measured)")
print(f"Bandwidth: at least {link.bytes_per_second / 1e6:.0f} MB/s (measured)")

# %% [markdown]
# This latency is more than the network's, since each command starts ssh here and a shell there. The
# model never gives more than 10 times, so a ratio above that is a busy machine's noise. Wherever
# latency rules, make few trips: send one archive, and not a thousand files.
#
# ## 3. Job scripts
#
# You ask for a compute node with a **job script**: a shell script whose first comments, the
# *directives*, say what it needs. Move the controls, and see the same request in both languages.


# %%
def both_scripts(cores, memory_gb, minutes, device):
    resources = {"cores": cores, "memory": f"{memory_gb}G", "time": f"{minutes}m"}
    pbs_options, slurm_options = [], []
    if device == "GPU":
        resources["gpus"] = 1
    elif device == "whole node":
        resources = {"time": f"{minutes}m"}  # its cores, memory and cards all come with it
        pbs_options, slurm_options = ["-l place=excl"], ["--exclusive", "--mem=0"]
    pbs_directives = request_lines("pbs", options=pbs_options, **resources)
    slurm_directives = request_lines("slurm", options=slurm_options, **resources)
    return f"""PBS

#!/bin/bash
{pbs_directives}
cd "$PBS_O_WORKDIR"
bash work.sh


Slurm

#!/bin/bash
{slurm_directives}
bash work.sh"""


explore(
    both_scripts,
    cores=widgets.IntSlider(1, min=1, max=32),
    memory_gb=widgets.IntSlider(4, min=1, max=128),
    minutes=widgets.IntSlider(30, min=5, max=480, step=5),
    device=widgets.Dropdown(options=["none", "GPU", "whole node"]),
)

# %% [markdown]
# ALCF lends its Groq cards by the whole node, as in `qsub -l select=1,place=excl FILE` (quoted from
# its user guide). Older tutorials ask for `groq_accelerator=1`, which that guide no longer has.
#
# Four traps:
#
# - Both schedulers stop reading directives at the first command.
# - `90` is 90 minutes to Slurm and 90 seconds to PBS. `1:30` is 90 seconds to both.
# - PBS starts a job in your home folder, and wants all of a node's resources inside the `select`.
# - Slurm does not make the folder for a log. If it is missing, the job dies without a word.
#
# ## 4. The life of a job
#
# | to | PBS | Slurm |
# |---|---|---|
# | submit | `qsub FILE` | `sbatch FILE` |
# | see the queue | `qstat` | `squeue` |
# | keep a job waiting | `qhold ID` | `scontrol hold ID` |
# | let it go on | `qrls ID` | `scontrol release ID` |
# | remove it | `qdel ID` | `scancel ID` |
# | see how it ended | `qstat -xf ID` | `sacct -j ID` |
# | get a shell on a node | `qsub -I -l walltime=1:00:00` | `srun --time=1:00:00 --pty bash` |
#
# The practice cluster has no `sacct`, and `scontrol show job ID` serves for a recent job.
#
# The job below may not start for an hour. Watch its line in the queue as it is held and released.

# %%
if site.scheduler == "pbs":
    submit_for_later = "qsub -a $(date -d '1 hour' +%Y%m%d%H%M)"
    queue = 'qstat -u "$USER"'
    hold, release, remove = "qhold", "qrls", "qdel"
else:
    submit_for_later = "sbatch --parsable --begin=now+1hour"
    queue = "squeue --me --Format=JobID,State,Reason,PriorityLong"
    hold, release, remove = "scontrol hold", "scontrol release", "scancel"

site.write("later.sh", site.script("later", "hostname"))
commands = f"""trap '{remove} "$job"' EXIT  # at the end, remove the job,
trap '' INT PIPE  # even if you interrupt, or the connection drops
set -ex  # show each command after a +, and stop if one fails
job=$({submit_for_later} later.sh)
{queue}
{hold} "$job"
{queue}
{release} "$job"
{queue}"""
print(site.run(commands, show=False))

# %% [markdown]
# A held job uses nothing, but it does not keep its place. Slurm sets its priority to 0, and by
# default the time on hold does not count as time waited. A hold does not stop a running job.
#
# A **job array** is one script that runs many times, each time with another number. Here each task
# sleeps in place of work, and writes its start and its end to a file.


# %%
def timed(name, command):
    return f"""start=$(date +%s.%N)
{command}
echo {name} "$start" "$(date +%s.%N)" >span-{name}"""


def read_spans(folder, since):
    spans = {}
    for line in folder.run("cat span-*", show=False).splitlines():
        name, start, end = line.split()
        spans[name] = (float(start) - since, float(end) - since)
    return spans


# %%
array_ends = Prediction(
    "connect",
    "An array has 6 tasks of 1 second, and 2 may run at once. How long from submitting it to its end?",
    unit="s",
)

# %%
tasks, at_once, seconds = 6, 2, 1
if site.scheduler == "pbs":
    options = [f"-J 0-{tasks - 1}%{at_once}", "-r y"]
    task_number = "$PBS_ARRAY_INDEX"
else:
    options = [f"--array=0-{tasks - 1}%{at_once}"]
    task_number = "$SLURM_ARRAY_TASK_ID"

with site.new_folder() as folder:  # it holds no old files, and an interrupt cancels its jobs
    submitted = float(folder.run("date +%s.%N", show=False))
    job = folder.submit("array", timed(task_number, f"sleep {seconds}"), *options)
    folder.wait(job)
    task_spans = read_spans(folder, since=submitted)

rounds = math.ceil(tasks / at_once)
work_alone = rounds * seconds
last_end = max(end for start, end in task_spans.values())
array_ends.compare(measured=last_end, modelled=work_alone)

# %%
print(f"Beyond its work, each round took {(last_end - work_alone) / rounds:.1f} s (measured)")
show(timeline_figure({int(task): span for task, span in task_spans.items()}, work_alone))

# %% [markdown]
# The dashed line is the work alone. On an idle cluster the rest is the cost model's
# $t_\text{fixed}$: the scheduler must notice a free place, and launch a task. You pay it for each
# start, so give each task minutes of work, and not seconds.
#
# ## 5. Why jobs wait
#
# Hours in a queue are no fixed cost. They are **contention**: other jobs have the nodes, or have a
# higher **priority**. A site usually raises a job's priority as it waits, and lowers it if your
# group has lately used more than its *fair share*. But priority alone does not decide who is next.

# %%
next_to_start = Prediction(
    "connect",
    "Three nodes are idle. In order of priority, the jobs are: first (2 nodes, 20 minutes), "
    "wide (3 nodes, 10), long (1 node, 40) and short (1 node, 10). "
    "Which of the last three starts soonest?",
    choices=["wide", "long", "short"],
)

# %% [markdown]
# ### Exercise: backfill
#
# In strict order, nodes stand idle while a wide job waits for the last of them. With **backfill**,
# the scheduler plans a start for each job in order of priority. A later job may take any gap that
# is left, even before the others, so long as it delays none of them.


# %% tags=["exercise"]
def backfill(jobs, nodes):
    """Return a list of the minute at which each job starts, in the order of `jobs`.

    jobs   a list of (nodes wanted, minutes), both whole numbers, with the highest priority first
    nodes  how many the cluster has: all are free at minute 0, and no job wants more

    A job has any nodes to itself, without a break, and frees them at start + minutes.
    Give each the earliest start at which it fits beside all the jobs that are ahead of it.
    """
    raise NotImplementedError


EXERCISES.check(backfill)

# %% [markdown]
# Now the real Slurm gets those four jobs, and your function gives the modelled answer. To be quick,
# they ask for minutes and only sleep briefly: `first` until one of the others has run. They are sent
# only to the practice cluster, since they fill it.

# %%
plan = EXERCISES.use("backfill")
four_jobs = {"first": (2, 20), "wide": (3, 10), "long": (1, 40), "short": (1, 10)}
planned = dict(zip(four_jobs, plan(list(four_jobs.values()), 3), strict=True))
others = ["wide", "long", "short"]
until_one_has_run = "timeout 30 sh -c 'until ls span-*; do sleep 0.5; done'"

job_spans = {}
if site.is_practice:
    with site.new_folder() as folder:
        submitted = float(folder.run("date +%s.%N", show=False))
        ids = []
        for name, (wanted, minutes) in four_jobs.items():
            options = [f"--nodes={wanted}", f"--ntasks={wanted}", f"--time={minutes}"]
            body = timed(name, until_one_has_run if name == "first" else "sleep 0.7")
            ids.append(folder.submit(name, body, "--partition=all", "--exclusive", *options))
        for job in ids:
            folder.wait(job)
        job_spans = read_spans(folder, since=submitted)
    next_to_start.compare(
        measured=min(others, key=job_spans.get), modelled=min(others, key=planned.get)
    )
else:
    print(f"Not measured here. Job {min(others, key=planned.get)} starts soonest (modelled).")

# %%
show(schedule_figure(four_jobs, list(planned.values()), 3, "minutes (modelled)"))
if job_spans:
    starts, ends = zip(*(job_spans[name] for name in four_jobs), strict=True)
    ran = {name: (four_jobs[name][0], ends[n] - starts[n]) for n, name in enumerate(four_jobs)}
    show(schedule_figure(ran, starts, 3, "seconds (measured)"))

# %% [markdown]
# On the practice cluster the two orders agree. Job `long` would have fitted in the gap too, as
# it sleeps no longer than `short`. But a scheduler knows only what a job *asks* for. When a job ends
# early, the others move up. Our Slurm looks for gaps every second, and by default one does so every
# 30 (quoted from its manual).
#
# Below, your job is last in a queue for 8 nodes. Find the largest request that starts at once. What
# do five more minutes then cost you?


# %%
def your_wait(your_nodes, your_minutes):
    jobs = {"A": (5, 60), "B": (8, 120), "C": (7, 90), "D": (4, 60)}
    jobs["yours"] = (your_nodes, your_minutes)
    starts = plan(list(jobs.values()), 8)
    picture = png(schedule_figure(jobs, starts, 8, "minutes (modelled)"))
    return f"Your job waits for {starts[-1]:g} minutes (modelled)", picture


explore(
    your_wait,
    your_nodes=widgets.IntSlider(2, min=1, max=8),
    your_minutes=widgets.IntSlider(120, min=5, max=180, step=5),
)

# %% [markdown]
# ## 6. Why jobs end
#
# So ask for little. But a job that asks for too little is killed, and leaves two clues: its **state**
# in the scheduler's accounts, and its **log**. PBS gives an exit status in place of a state, such as
# -29 for the time limit. This lab turns that into Slurm's words. A PBS server that keeps no history
# forgets a job at once, and then the state is `UNKNOWN`, unless the log says that PBS killed it.

# %%
after_a_crash = Prediction(
    "connect",
    "A job's Python program crashes. The script's next and last line is: echo done. "
    "Which state does the job end in?",
    choices=["COMPLETED", "FAILED", "CANCELLED", "UNKNOWN"],
)

# %%
bodies = {
    "crash": "python -c 'import no_such_package'",
    "tidy": "python -c 'import no_such_package'\necho done",
    "greedy": "python -c 'import time; hoard = bytes([1]) * 300_000_000; time.sleep(8)'",
}
with site.new_folder() as folder:
    ids = {name: folder.submit(name, body, memory="100M") for name, body in bodies.items()}
    rows = {name: folder.accounting(job) for name, job in ids.items()}
    logs = {name: folder.run(f"cat logs/{name}.out", show=False) for name in bodies}
after_a_crash.compare(measured=rows["tidy"]["state"])

# %% [markdown]
# A script's status is that of its last command, unless it begins with `set -e`. So the state alone
# can mislead.
#
# ### Exercise: a diagnosis
#
# Take the first row that applies. Change only what ran out, since all else costs time in the queue.
#
# | cause | sign | next request |
# |---|---|---|
# | `"time"` | state `TIMEOUT` | enough minutes for all the steps, and 10% to 50% more |
# | `"memory"` | state `OUT_OF_MEMORY`, or `oom_kill` or `Exceeded job memory limit` in the log | twice the memory |
# | `"gpu memory"` | `CUDA out of memory` in the log | the same: this memory is the card's, so use a smaller batch |
# | `"stopped"` | state `CANCELLED`, `PREEMPTED` (for a more urgent job) or `NODE_FAIL` | the same |
# | `"bug"` | state `FAILED`, or `Traceback` in the log | the same |
# | `"none"` | none of these | the same |


# %% tags=["exercise"]
def why_ended(row, log):
    """Return (cause, request) by the table above. A request is {"minutes": ..., "memory_mb": ...}.

    row  how the job ended and what it asked for: {"state": ..., "minutes": ..., "memory_mb": ...}
    log  all that it printed, which may have lines such as "step 300 of 900"

    After a TIMEOUT, the last such line says how far it came in its minutes, and the next job starts
    from the beginning at the same pace. If there is no such line, ask for twice the minutes.
    """
    raise NotImplementedError


EXERCISES.check(why_ended)

# %%
diagnose = EXERCISES.use("why_ended")
for name, row in rows.items():
    cause, request = diagnose(dict(row), logs[name])
    print(f"\n{name}: {row}", *logs[name].splitlines()[-5:], sep="\n  ")
    print(f"  => {cause}; next ask for {request}")

# %% [markdown]
# Job `greedy` wants 300 MB, so it is killed wherever the limit is enforced. Would the next request
# be enough? A killed job often shows only that it needed *more*. Once one has finished, ask for a
# little over its peak, which `sacct` calls `MaxRSS`.
#
# To meet a real time limit, add `"slow": "sleep 600"` to `bodies` and run those cells again. These
# jobs ask for five minutes, so read on meanwhile.
#
# ## 7. Surviving a kill
#
# A long training run will meet a time limit or a broken node. So it saves a **checkpoint** now and
# then, and the next job goes on from there. That also lets it run as short jobs, which fit in gaps.
#
# ### Exercise: a loop with checkpoints
#
# The check kills your function in each of its steps, reads and writes in turn, and calls it again
# with the same arguments. Only the disk survives. In a PyTorch program, `disk.write` would be
# `torch.save`, and `disk.rename` would be `os.replace`.


# %% tags=["exercise"]
def train(state, step, steps, every, disk):
    """Return the state after `state = step(state, number)` for each number in range(steps).

    Save once in `every` steps, so that a kill never costs more than `every` steps.
    The state is like a model's weights: it does not tell you how many steps it holds.

    disk.exists(name)        says whether there is such a file
    disk.write(name, value)  saves any value; a kill in it leaves the file there, but half written
    disk.read(name)          returns the value, or raises EOFError if the file is half written
    disk.rename(old, new)    replaces any file `new`; it happens wholly or not at all

    This function is sent to a job by itself, so it can use nothing else from this notebook.
    """
    raise NotImplementedError


EXERCISES.check(train)

# %% [markdown]
# Now your loop trains a small linear model in a real job. So that the kill comes at a known place,
# the first job stalls after 27 steps. We cancel it, and submit another.

# %%
steps_left = Prediction(
    "connect",
    "A run of 100 steps saves every 10, and is cancelled after 27. How many steps does the next job do?",
    unit="steps",
)

# %%
loop = EXERCISES.use("train")
steps, every, stall_after = 100, 10, 27
cancel = "qdel" if site.scheduler == "pbs" else "scancel"
with site.new_folder() as folder:
    folder.write("train.py", training_program(loop))
    job = folder.submit("doomed", f"python train.py {steps} {every} {stall_after}")
    folder.wait(job, or_until_file="stalled")
    folder.run(f"{cancel} {job}")
    doomed_row = folder.accounting(job)
    folder.wait(folder.submit("resumed", f"python train.py {steps} {every}"))
    doomed_log = folder.run("cat logs/doomed.out", show=False)
    resumed_log = folder.run("cat logs/resumed.out", show=False)
steps_left.compare(
    measured=resumed_log.count(f" of {steps}\n"), modelled=steps - every * (stall_after // every)
)

# %%
print("The first job ended with:", *doomed_log.splitlines()[-2:], sep="\n  ")
print(f"Its state: {doomed_row['state']}. Its cause:", diagnose(dict(doomed_row), doomed_log)[0])
resumed_lines = resumed_log.splitlines()
print("The second job:", resumed_lines[0], "...", *resumed_lines[-2:], sep="\n  ")

# %% [markdown]
# The model has a save after steps 10, 20 and so on. If yours come at other steps, your count differs.
#
# The kill left no trace in the weights, for two reasons. The state holds the optimiser's momentum as
# well as the weights. And each batch is drawn from its step's number. A real checkpoint needs the
# same: the optimiser's state, the place in the data, and the state of each random generator.
#
# ## Key points
#
# - Check a host's key at the first visit. Log in once, reuse the connection, and make few trips.
# - Download on the login node, and compute in a job. PBS and Slurm have the same few verbs.
# - Starting a job is a small fixed cost. Waiting is contention, and a modest request waits less.
# - Read the log as well as the state, and ask for more only of what ran out.
# - A checkpoint holds all of the state, and never overwrites the last good one.
# - `labproof run LAB --site SITE` sends any lab as a job, and `--dry-run` shows its script.
#
# ## Read next
#
# - [Running Jobs using PBS](https://docs.alcf.anl.gov/running-jobs/), in ALCF's user guide: `qsub`,
#   `select` and `place` at a real site.
# - [Scheduling Configuration Guide](https://slurm.schedmd.com/sched_config.html), in Slurm's manual:
#   your backfill, and the short cuts that it takes on a large cluster.
# - [Multifactor Priority Plugin](https://slurm.schedmd.com/priority_multifactor.html), in the same:
#   how age and fair share put the queue in order.
#
# ## Your proof
#
# `work.sh` multiplies two matrices drawn from your id and prints a proof with the job's id in it.
# It refuses to run outside a job. The proof's `drawn` is a request that comes back in the homework.

# %%
submit = "qsub" if site.scheduler == "pbs" else "sbatch --parsable"
with site.new_folder() as folder:
    folder.write("proof.sh", folder.script("proof", "bash work.sh"))
    folder.run("cat proof.sh")
    job = folder.run(f"{submit} proof.sh >job-ids && cat job-ids")  # an interrupt cancels these
    folder.wait(job)
    folder.run("cat logs/proof.out")
