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
from labproof.labs.innet.experiments import Setting, run_on_network
from labproof.labs.innet.fixed_point import exponent_of, quantise, scale_for
from labproof.labs.innet.model import train_alone
from labproof.labs.innet.sizes import GRADIENT_VALUES, link_bytes, place_stages, zero_bytes
from labproof.lesson.backends import choose_backend
from labproof.lesson.figures import bar_figure, loss_figure, png, show
from labproof.lesson.widgets import explore
from labproof.settings import whoami

choose_backend(backend, offered=("auto", "cpu"))
who = whoami(student, course, term)
seed = drawn_seed(who)
base = Setting("switch", seed, steps, workers, link_mbps=link_mbps, router_kib=router_kib)
damaged, coarse = (
    replace(base, loss=loss, duplicates=loss, reordering=loss),
    replace(base, bits=bits),
)
alone = train_alone(seed, steps)
print(f"A GPT of {GRADIENT_VALUES:,} weights learns to spell sentences drawn from your id.")
print(
    f"In one process, its loss goes from {alone['losses'][0]:.3f} to {alone['losses'][-1]:.3f} (measured)"
)


def gap(run):
    return np.abs(np.subtract(run.losses, alone["losses"][: len(run.losses)])).max()


def in_kib(amounts):
    return {name: size / 1024 for name, size in amounts.items()}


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
print(f"Its loss differs from one process's by at most {gap(path):.1e} (measured)")
print(f"A step takes {path.step_ms:.0f} ms (measured)")
counted = {f"{link} (measured)": size for link, size in path.link_bytes.items()}
counted["between routers (modelled)"] = link_bytes("path")
show(bar_figure("On each link, in one step", "traffic (KiB)", in_kib(counted), 0))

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
ways = ("switch", "ring", "server")
runs = dict(zip(ways, run_on_network(*(replace(base, method=way) for way in ways)), strict=True))
traffic, times = {}, {}
for way, run in runs.items():
    print(f"{way}: the loss differs from one process's by at most {gap(run):.1e} (measured)")
    traffic[f"{way} (measured)"] = max(run.link_bytes.values())
    traffic[f"{way} (modelled)"] = link_bytes(way, workers)
    times[f"{way} (measured)"] = run.step_ms
    # A link carries both ways at once, but the server must receive all before it sends.
    in_turn = link_bytes(way, workers) / (1 if way == "server" else 2)
    times[f"{way}, the link alone (modelled)"] = 8e3 * in_turn / (link_mbps * 1e6)
curves = {"one process": alone["losses"], "path": path.losses, "switch": runs["switch"].losses}
show(loss_figure(curves))
show(bar_figure("On the busiest link, in one step", "traffic (KiB)", in_kib(traffic), 0))
show(bar_figure("One step", "time (ms)", times, 0))

# %%
memory = {
    "a worker (measured)": runs["switch"].bytes_held["worker 0"],
    "the server (measured)": runs["server"].bytes_held["server"],
    "the switch (modelled)": runs["switch"].bytes_held["switch"],
    **{f"path: {name} (measured)": size for name, size in path.bytes_held.items() if size},
    **{f"a worker, ZeRO stage {n} (modelled)": zero_bytes(n, workers) for n in (1, 2, 3)},
}
show(bar_figure("Arrays that each node holds", "memory (KiB)", in_kib(memory), 0))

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
# not add that packet twice. So a slot notes who has given in this round, and keeps its last sum.
#
# **Predict.** Which will change the loss curve: the damaged packets, the fewer bits, or both?

# %%
bad, rough = run_on_network(damaged, coarse)
same = bad.sums == runs["switch"].sums and len(bad.sums) == 1
print(f"Packets (measured): {dict(bad.events)}")
print(f"Every sum was bit for bit that of the clean run: {same} (measured)")
print(f"A step took {bad.step_ms:.0f} ms, against {runs['switch'].step_ms:.0f} ms (measured)")
show(
    loss_figure(
        {"one process": alone["losses"], "damaged": bad.losses, f"{bits} bits": rough.losses}
    )
)

# %% [markdown]
# Integers add up the same in any order, so damage costs time and nothing else. Fewer bits cost
# accuracy: small values round to zero, and more workers leave each of them less room.
#
# Try your own. Each change starts a real run of 5 steps, which takes some seconds.


# %%
def experiment(method, **changes):
    (run,) = run_on_network(replace(base, method=method, steps=min(steps, 5), **changes))
    summary = f"{run.step_ms:.0f} ms for a step; loss off by at most {gap(run):.1e} (measured)"
    figure = bar_figure(
        "On each link, in one step (measured)", "traffic (KiB)", in_kib(run.link_bytes), 0
    )
    return summary, png(figure)


explore(
    experiment,
    method=widgets.Dropdown(options=[*ways, "path"], value="server"),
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
measured = {"step_ms": bad.step_ms, "last_loss": bad.losses[-1]}
outputs = proof_outputs(seed, bad.losses, bad.head)
print(
    LAB.prove(who, {"steps": steps}, outputs, backend=f"{workers} CPU workers", measured=measured)
)
