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

from labproof.labs.connect.figures import timeline_figure
from labproof.labs.connect.terminal import Terminal, request_lines
from labproof.lesson.figures import show
from labproof.lesson.timing import measure
from labproof.lesson.widgets import explore
from labproof.settings import whoami

who = whoami(student, course, term)
site = Terminal(backend, who)
print(" -> ".join(["this machine", *site.hops, f"{site.scheduler} -> a compute node"]))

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
shared = measure(lambda: site.run("true", show=False))
print(f"A command on the open connection: {shared}")
if site.is_practice and site.hops:  # a real site would ask for a passcode each time
    login = measure(site.log_in_again, repeats=3)
    print(f"Logging in through both hops:     {login}")
    for logins in (100, 1):
        total = (logins * login.median_ms + 100 * shared.median_ms) / 1000
        print(f"100 commands with {logins} login(s): {total:.0f} s (modelled)")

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
    asked = {"cores": cores, "memory": f"{memory_gb}G", "time": f"{minutes}m"}
    asked |= {"GPU": {"gpus": 1}, "Groq card": {"devices": {"groq_accelerator": 1}}}.get(device, {})
    pbs = f'#!/bin/bash\n{request_lines("pbs", **asked)}\ncd "$PBS_O_WORKDIR"\nbash work.sh'
    slurm = f"#!/bin/bash\n{request_lines('slurm', **asked)}\nbash work.sh"
    return f"PBS\n\n{pbs}\n\n\nSlurm\n\n{slurm}"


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
    submit, queue, hold, release, remove = "qsub", 'qstat -u "$USER"', "qhold", "qrls", "qdel"
    in_an_hour = "-a $(date -d '1 hour' +%Y%m%d%H%M)"
else:
    submit, queue, remove = "sbatch --parsable", "squeue --me", "scancel"
    hold, release, in_an_hour = "scontrol hold", "scontrol release", "--begin=now+1hour"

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
tasks, at_once, seconds = 6, 2, 2
numbers = f"0-{tasks - 1}%{at_once}"
if site.scheduler == "pbs":
    options, task = [f"-J {numbers}", "-r y"], "$PBS_ARRAY_INDEX"
else:
    options, task = [f"--array={numbers}"], "$SLURM_ARRAY_TASK_ID"
body = f'start=$(date +%s.%N)\nsleep {seconds}\necho {task} "$start" "$(date +%s.%N)" >span-{task}'
site.write("array.sh", site.script("array", body, *options))

submitted = float(site.run("date +%s.%N", show=False))
site.wait(site.run(f"{submit} array.sh"))
rows = [line.split() for line in site.run("cat span-*", show=False).splitlines()]
spans = {int(n): (float(start) - submitted, float(end) - submitted) for n, start, end in rows}
modelled = math.ceil(tasks / at_once) * seconds
last = max(end for _, end in spans.values())
print(f"The last task ended after {last:.1f} s (measured), against {modelled} s (modelled)")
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
site.wait(site.run(f"{submit} proof.sh"))
_ = site.run("cat logs/proof.out")
