# %% [markdown]
# # Connect: from your laptop to a compute node
#
# **Question.** The accelerator is in a machine that you cannot log in to. How does your program get
# there, and how long does the getting there take?
#
# **Time.** 40 minutes. You need no account: by default this lab starts a practice cluster on your
# own machine, with a real ssh server and a real Slurm. Every number is labelled *measured* (just
# now) or *modelled* (from a formula).

# %% tags=["parameters"]
student = ""  # your id in the course; empty means your login name
backend = "auto"  # the site: auto is the practice cluster; or della, alcf-groq, or your course's
course = ""  # empty means the one in labproof.toml
term = ""

# %% [markdown]
# For a real site, first run `labproof connect SITE` and `labproof prepare SITE` in a terminal,
# where ssh can ask for your passcode.

# %%
import math
import subprocess
import tempfile
from pathlib import Path

import ipywidgets as widgets

from labproof.labs.connect import open_terminal
from labproof.labs.connect.tools import request_lines, timeline_figure
from labproof.lesson import explore, measure, show, whoami

who = whoami(student, course, term)
site = open_terminal(backend, who)
route = ["this machine", *site.hops, site.scheduler, "a compute node"]
print(" -> ".join(route))

# %% [markdown]
# ## 1. Keys and hops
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
# Many sites show the internet only a **login host**, and you go on from there:
#
# | way | command | when |
# |---|---|---|
# | jump | `ssh -J login inner` | your own key opens both hosts |
# | nested | `ssh -t login ssh inner` | the inner host trusts only the login host, as at ALCF |
#
# Each login costs a handshake, and often a passcode. With `ControlMaster`, ssh keeps one login open
# and sends later commands through it. `labproof connect SITE --write-config` sets that up.
#
# **Predict.** How much quicker is a command on an open connection than a new login?

# %%
one_command = measure(lambda: site.run("true", show=False))
print(f"A command on the open connection: {one_command}")
if site.is_practice and site.hops:  # a real site would ask for a passcode each time
    login = measure(site.log_in_again, repeats=3)
    print(f"Logging in through both hops:     {login}")
    for logins in (100, 1):
        total_ms = logins * login.median_ms + 100 * one_command.median_ms
        print(f"100 commands with {logins} login(s): {total_ms / 1000:.0f} s (modelled)")

# %% [markdown]
# This is the cost model of every later lab in its simplest form: a fixed cost for each trip, and a
# cost for the work. Make few trips.
#
# ## 2. Login nodes and compute nodes
#
# Everyone shares the host that you land on. Use it to edit, to download and to submit, and never to
# load a model. Work runs on **compute nodes**, which usually have no internet, and which only the
# **scheduler** hands out. You ask for one with a **job script**: a shell script whose first
# comments say what it needs.
#
# Move the controls, and see the same request in both languages.


# %%
def both_scripts(cores, memory_gb, minutes, device):
    resources = {"cores": cores, "memory": f"{memory_gb}G", "time": f"{minutes}m"}
    if device == "GPU":
        resources["gpus"] = 1
    elif device == "Groq card":
        resources["devices"] = {"groq_accelerator": 1}
    pbs_directives = request_lines("pbs", **resources)
    slurm_directives = request_lines("slurm", **resources)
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
    device=widgets.Dropdown(options=["none", "GPU", "Groq card"]),
)

# %% [markdown]
# Four traps:
#
# - Both schedulers stop reading directives at the first command.
# - `90` is 90 minutes to Slurm and 90 seconds to PBS. `1:30` is 90 seconds to both.
# - PBS starts a job in your home folder, and wants all of a node's resources inside the `select`.
# - Slurm does not make the folder for a log. If it is missing, the job dies without a word.
#
# ## 3. The life of a job
#
# | to | PBS | Slurm |
# |---|---|---|
# | submit | `qsub FILE` | `sbatch FILE` |
# | see the queue | `qstat` | `squeue` |
# | keep a job waiting | `qhold ID` | `scontrol hold ID` |
# | let it go on | `qrls ID` | `scontrol release ID` |
# | remove it | `qdel ID` | `scancel ID` |
# | get a shell on a node | `qsub -I -l walltime=1:00:00` | `srun --time=1:00:00 --pty bash` |
#
# **Predict.** The job below may not start for an hour. Which state will the queue show for it
# before the hold, during it and after it?

# %%
if site.scheduler == "pbs":
    submit = "qsub"
    queue = 'qstat -u "$USER"'
    hold = "qhold"
    release = "qrls"
    remove = "qdel"
    in_an_hour = "-a $(date -d '1 hour' +%Y%m%d%H%M)"
else:
    submit = "sbatch --parsable"
    queue = "squeue --me"
    hold = "scontrol hold"
    release = "scontrol release"
    remove = "scancel"
    in_an_hour = "--begin=now+1hour"

site.write("later.sh", site.script("later", "hostname"))
job = site.run(f"{submit} {in_an_hour} later.sh")
site.run(queue)
for command in (hold, release, remove):
    site.run(f"{command} {job}")
    site.run(queue)

# %% [markdown]
# A held job keeps its place and uses nothing. A hold does not stop a job that is running.
#
# ## 4. Waiting is part of the cost
#
# A **job array** is one script that runs many times, each time with another number. Here 6 tasks
# sleep for 2 seconds each, and at most 2 may run at once.
#
# **Predict.** How long from the submission until the last one ends?

# %%
tasks = 6
at_once = 2
seconds = 2

task_numbers = f"0-{tasks - 1}%{at_once}"
if site.scheduler == "pbs":
    options = [f"-J {task_numbers}", "-r y"]
    task_number = "$PBS_ARRAY_INDEX"
else:
    options = [f"--array={task_numbers}"]
    task_number = "$SLURM_ARRAY_TASK_ID"

# Each task writes its number, its start and its end to a file of its own.
body = f"""start=$(date +%s.%N)
sleep {seconds}
echo {task_number} "$start" "$(date +%s.%N)" >span-{task_number}"""
site.write("array.sh", site.script("array", body, *options))

submitted = float(site.run("date +%s.%N", show=False))
job = site.run(f"{submit} array.sh")
site.wait(job)

spans = {}
for line in site.run("cat span-*", show=False).splitlines():
    number, start, end = line.split()
    spans[int(number)] = (float(start) - submitted, float(end) - submitted)
last_end = max(end for start, end in spans.values())
modelled = math.ceil(tasks / at_once) * seconds
print(f"The last task ended after {last_end:.1f} s (measured), against {modelled} s (modelled)")
show(timeline_figure(spans, modelled))

# %% [markdown]
# The gap to the dashed line is the scheduler's fixed cost for each start. On a busy cluster it is
# minutes or hours, so give each task real work. A job that asks for less time and memory fits into
# more gaps and starts sooner, but one that asks for too little is killed.
#
# ## Key points
#
# - Log in once and reuse the connection. Check a host's key at the first visit.
# - Download on the login node. Compute in a job.
# - PBS and Slurm have the same few verbs, and different units.
# - `labproof run LAB --site SITE` does all of this for any lab, and `--dry-run` shows its script.
#
# ## Your proof
#
# `work.sh` multiplies two matrices drawn from your id and prints a proof with the job's id in it.
# It refuses to run outside a job.

# %%
site.write("proof.sh", site.script("proof", "bash work.sh"))
site.run("cat proof.sh")
job = site.run(f"{submit} proof.sh")
site.wait(job)
output = site.run("cat logs/proof.out")
