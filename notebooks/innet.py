# %% [markdown]
# # In the network: training on routers
#
# **Question.** A poster at APNet 2023 (Fu, Liao and Zhou, *Training ChatGPT-like Models with
# In-network Computation*) proposes training language models on routers, without many GPUs. What
# could a router do for training, and when does communication eat the gain?
#
# We have only that poster's abstract. This lab is no reproduction of it: it tries the two things
# that the idea can mean. **A router here is a process** on your machine. The packets are real UDP
# on loopback, and the processes slow and damage them themselves.
#
# **Time.** 60 minutes. Every number is labelled *measured* (just now, here) or *modelled* (from a
# formula).

# %% tags=["parameters"]
student = ""  # your id in the course; empty means your login name
steps = 20
workers = 4  # 2, 3, 4, 6 or 8
link_mbps = 20.0  # each link's speed, each way
loss = 0.05  # in part 3, the share of packets that is dropped, and repeated, and delayed
bits = 8  # in part 3: 8, 16 or 32
router_kib = 256  # in part 1, a router's memory
backend = "auto"  # auto or cpu
course = ""  # empty means the one in labproof.toml
term = ""

# %%
from dataclasses import replace

import ipywidgets as widgets
import numpy as np

from labproof.labs.innet import LAB, drawn_seed, proof_outputs
from labproof.labs.innet.tools import (
    GRADIENT_VALUES,
    Setting,
    exponent_of,
    link_bytes,
    place_stages,
    quantise,
    run_on_network,
    scale_for,
    train_alone,
    zero_bytes,
)
from labproof.lesson import bar_figure, choose_backend, explore, loss_figure, png, show, whoami

choose_backend(backend, offered=("auto", "cpu"))
who = whoami(student, course, term)
seed = drawn_seed(who)
base = Setting("switch", seed, steps, workers, link_mbps=link_mbps, router_kib=router_kib)
damaged = replace(base, loss=loss, duplicates=loss, reordering=loss)  # for part 3
coarse = replace(base, bits=bits)  # for part 3

reference = train_alone(seed, steps)["losses"]
print(f"A GPT of {GRADIENT_VALUES:,} weights learns to spell sentences drawn from your id.")
print(f"In one process, its loss goes from {reference[0]:.3f} to {reference[-1]:.3f} (measured)")


def loss_gap(run):
    """Return the most by which a run's loss differs from one process's, over the run's steps."""
    return np.abs(np.subtract(run.losses, reference[: run.setting.steps])).max()


def kib_figure(title, quantity, sizes, modelled=()):
    """Draw sizes that are given in bytes. The bars that `modelled` names are hatched."""
    bars = {name: size / 1024 for name, size in sizes.items()}
    return bar_figure(title, f"{quantity} (KiB)", bars, digits=0, unmeasured=modelled)


# %% [markdown]
# ## 1. Routers hold the model
#
# A host sends text down a path. Each router holds as many layers as fit in its memory, at 16 bytes
# for a weight, and computes them on what it forwards. The last one computes the loss, and the
# gradients come back the same way.
#
# **Predict.** Will it learn exactly as one process does? What crosses the link between two routers,
# and is that more or less than the weights that they hold?

# %%
for number, stages in enumerate(place_stages(router_kib), 1):
    print(f"router {number}: {', '.join(stages)}")

(path,) = run_on_network(replace(base, method="path"))
print(f"Its loss differs from one process's by at most {loss_gap(path):.1e} (measured)")
print(f"A step takes {path.step_ms:.0f} ms (measured)")

counted = {f"{link} (measured)": size for link, size in path.link_bytes.items()}
formula = {"between routers (modelled)": link_bytes("path")}
show(kib_figure("On each link, in one step", "traffic", counted | formula, modelled=formula))

# %% [markdown]
# It is the same arithmetic, so the same curve. No router holds the whole model, but only one works
# at a time, and every step sends all the activations over every link and their gradients back. This
# is lab `split`'s split by layers, on slower links.
#
# ## 2. Routers sum the gradients
#
# Now each worker has the whole model and a part of the batch, and all need the sum of their
# gradients. With N workers and a gradient of G bytes:
#
# | way | the busiest link carries |
# |---|---|
# | a **parameter server** receives all, and sends the sum to all | 2GN |
# | a **ring** passes pieces round twice | 4G(N-1)/N |
# | a **switch** adds packets as they pass, as in SwitchML and ATP | 2G |
#
# A switch has only integers. So the workers first agree on a power of two above all their values,
# and scale by it, leaving room for the sum:

# %%
gradient = np.array([0.31, -0.004, 0.0007])
for width in (32, 8):
    scale = scale_for(exponent_of(gradient), width, workers)
    integers = quantise(gradient, scale, width)
    print(f"{width} bits: {gradient} -> {integers} -> {integers / scale}")

# %% [markdown]
# **Predict.** Put the three ways in order of time for a step. Which holds the least in the middle?

# %%
switch, ring, server = run_on_network(
    replace(base, method="switch"),
    replace(base, method="ring"),
    replace(base, method="server"),
)
runs = {"switch": switch, "ring": ring, "server": server}
for way, run in runs.items():
    print(f"{way}: the loss differs from one process's by at most {loss_gap(run):.1e} (measured)")
show(loss_figure({"one process": reference, "path": path.losses, "switch": switch.losses}))


def link_ms(way):
    """Return the time that the busiest link needs for one step's bytes."""
    bits_to_carry = 8 * link_bytes(way, workers)
    if way != "server":  # the server must receive all before it sends
        bits_to_carry /= 2  # any other link carries both ways at once
    return 1e3 * bits_to_carry / (link_mbps * 1e6)


traffic = {}
times = {}
modelled = []
for way, run in runs.items():
    formula_bar = f"{way} (modelled)"
    link_bar = f"{way}, the link alone (modelled)"
    modelled += [formula_bar, link_bar]
    traffic[f"{way} (measured)"] = max(run.link_bytes.values())
    traffic[formula_bar] = link_bytes(way, workers)
    times[f"{way} (measured)"] = run.step_ms
    times[link_bar] = link_ms(way)
show(kib_figure("On the busiest link, in one step", "traffic", traffic, modelled))
show(bar_figure("One step", "time (ms)", times, digits=0, unmeasured=modelled))

# %%
counted = {
    "a worker (measured)": switch.bytes_held["worker 0"],
    "the server (measured)": server.bytes_held["server"],
}
for node, size in path.bytes_held.items():
    if size > 0:  # the host holds no weights
        counted[f"path: {node} (measured)"] = size

formula = {"the switch (modelled)": switch.bytes_held["switch"]}
for stage in (1, 2, 3):
    formula[f"a worker, ZeRO stage {stage} (modelled)"] = zero_bytes(stage, workers)
show(kib_figure("Arrays that each node holds", "memory", counted | formula, modelled=formula))

# %% [markdown]
# The counted bytes are a little above the formula, by the headers and acknowledgements. The times
# are above the link's, by the model's arithmetic and by Python's handling of each packet.
#
# The switch holds 8 slots of one packet each, and reuses a slot once its sum has gone out. It saves
# traffic, but no worker's memory. ZeRO (Rajbhandari and others, 2019) saves memory instead: its
# three stages divide Adam's state, then the gradients, then the weights among the workers.
#
# ## 3. Lost packets, and fewer bits
#
# A worker that hears nothing sends its packet again. If only the *answer* was lost, the switch must
# not add that packet twice. So a slot notes whose packets it has added in this round, and keeps
# its last sum.
#
# **Predict.** Which will change the loss curve: the damaged packets, the fewer bits, or both?

# %%
damaged_run, coarse_run = run_on_network(damaged, coarse)
# `sums` holds a hash of all that each worker received, so equal workers give a set of one.
is_same = len(damaged_run.sums) == 1 and damaged_run.sums == switch.sums
print(f"Packets (measured): {dict(damaged_run.events)}")
print(f"Every sum was bit for bit that of the clean run: {is_same} (measured)")
print(f"A step took {damaged_run.step_ms:.0f} ms, against {switch.step_ms:.0f} ms (measured)")

curves = {
    "one process": reference,
    "damaged": damaged_run.losses,
    f"{bits} bits": coarse_run.losses,
}
show(loss_figure(curves))

# %% [markdown]
# Integers add up the same in any order, so damage costs time and nothing else. Fewer bits cost
# accuracy: small values round to zero, and more workers leave each of them less room.
#
# Try your own. Each change starts a real run of 5 steps, which takes some seconds.


# %%
def experiment(method, **changes):
    (run,) = run_on_network(replace(base, method=method, steps=min(steps, 5), **changes))
    summary = f"{run.step_ms:.0f} ms for a step; loss off by at most {loss_gap(run):.1e} (measured)"
    figure = kib_figure("On each link, in one step (measured)", "traffic", run.link_bytes)
    return summary, png(figure)


explore(
    experiment,
    method=widgets.Dropdown(options=["switch", "ring", "server", "path"], value="server"),
    workers=widgets.Dropdown(options=[2, 3, 4, 6, 8], value=3),
    link_mbps=widgets.SelectionSlider(options=[5, 20, 100, 1000], value=100),
    loss=widgets.FloatSlider(0, min=0, max=0.2, step=0.01),
    bits=widgets.Dropdown(options=[8, 16, 32], value=16),
)

# %% [markdown]
# ## Key points
#
# - Routers can hold layers, but then every link carries every activation, and one works at a time.
# - A switch that sums keeps each link at 2G however many workers there are, in a few KiB.
# - Integers and numbered rounds make the sum exact on a network that loses and repeats packets.
# - Communication eats the gain when a link's bytes take longer than a worker's share of the work.
#
# ## Your proof
#
# It records the run on the damaged network: its loss curve, and what it did to the last layer. The
# grader trains the same model in one process.

# %%
inputs = {"steps": steps}
outputs = proof_outputs(seed, damaged_run.losses, damaged_run.head)
measured = {"step_ms": damaged_run.step_ms, "last_loss": damaged_run.losses[-1]}
print(LAB.prove(who, inputs, outputs, backend=f"{workers} CPU workers", measured=measured))
