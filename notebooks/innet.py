# %% [markdown]
# # In the network: training on routers
#
# **Question.** A poster at APNet 2023 (Fu, Liao and Zhou, *Training ChatGPT-like Models with
# In-network Computation*) proposes training language models on routers, without many GPUs. What
# could a router do for training, and when does communication eat the gain?
#
# We have only that poster's abstract. This lab is no reproduction of it: it tries the two things
# that the idea can mean. Routers can hold the model, or they can sum the gradients.
#
# **Time.** 100 minutes. Every number is labelled *measured* (just now, here), *modelled* (from a
# formula) or *quoted* (with its source). Predictions and exercises work as in lab `setup`.

# %% tags=["parameters"]
student = ""  # empty means the id that you gave on the start page
steps = 20
workers = 4  # 2, 3, 4, 6 or 8
link_mbps = 20.0  # each link's speed, each way
loss = 0.05  # in part 4, the share of packets that is dropped, and repeated, and delayed
bits = 8  # in part 5: 8, 16 or 32
router_kib = 256  # in part 2, a router's memory for weights, gradients and Adam's state
backend = "auto"  # auto or cpu
course = ""  # empty means the one in labproof.toml
term = ""

# %%
from labproof.lesson import (
    Link,
    Prediction,
    Roofline,
    bar_figure,
    choose_backend,
    cost_figure,
    explore,
    loss_figure,
    png,
    show,
    training_memory,
    watch_cells,
    whoami,
)

watch_cells()  # from here on, a cell tells you if it uses a result that is out of date

# %%
from dataclasses import replace

import ipywidgets as widgets
import numpy as np

from labproof.labs.innet import LAB, drawn_seed, proof_outputs
from labproof.labs.innet.tools import (
    EXERCISES,
    GRADIENT_VALUES,
    Setting,
    exponent_of,
    memory_figure,
    place_stages,
    quantise,
    run_on_network,
    scale_for,
    timeout_seconds,
    train_alone,
)

# %% [markdown]
# ## 1. What a programmable switch is made of
#
# Routers and switches both forward packets, and this lab uses either word. Some can be programmed,
# in the language P4. These are the parts of one such chip, Intel's Tofino. Its sizes are quoted
# from [its compiler's source](https://github.com/p4lang/p4c/tree/main/backends/tofino).
#
# | part | what it does |
# |---|---|
# | a **parser** | cuts the front of a packet into fields |
# | a pipeline of 12 **match-action stages** | each looks fields up in tables, and does a few integer operations on them |
# | 1.25 MiB of **SRAM** in each stage | holds the tables, and *registers*, which last from one packet to the next |
# | a **traffic manager** | queues the packet for its way out, and can copy it to many ports |
#
# Such a chip has enormous bandwidth, but little memory, no loops and no floating point. A packet
# goes through each stage once, and needs another trip for any more work. Other switches have
# circuits built only for reductions, and those do add floats: NVIDIA's SHARP in InfiniBand
# switches, and in the NVSwitch between H100 GPUs.
#
# **Here a router is a process** on your machine, and can compute anything. The packets are real UDP,
# which promises no delivery. They never leave the machine, and the processes slow and damage them
# themselves. The model is a small GPT with three blocks. First it trains in one process, with no
# network, to have a curve to compare with.

# %%
hardware = choose_backend(backend, offered=("auto", "cpu"))
who = whoami(student, course, term)
seed = drawn_seed(who)
base = Setting("switch", seed, steps, workers, link_mbps=link_mbps, router_kib=router_kib)
damaged = replace(base, loss=loss, duplicates=loss, reordering=loss)  # for part 4
coarse = replace(base, bits=bits)  # for part 5

reference = train_alone(seed, steps)["losses"]
print(f"A GPT of {GRADIENT_VALUES:,} weights learns to spell sentences drawn from your id.")
print(f"In one process, its loss goes from {reference[0]:.3f} to {reference[-1]:.3f} (measured)")


def loss_gap(run):
    """Return the most by which a run's loss differs from one process's, over the run's steps."""
    return np.abs(np.subtract(run.losses, reference[: run.setting.steps])).max()


# %% [markdown]
# ## 2. Routers hold the model
#
# A host sends a batch of text down a path of routers. Each router computes its layers and sends
# the result on. The last one computes the loss, and the gradients come back the same way.
#
# Training in fp32 takes 16 bytes for a weight: 4 for itself, 4 for its gradient, and 8 for the two
# averages that the optimiser, Adam, keeps. Each router takes layers until those fill `router_kib`.
# But it must also keep its **activations**: the values from the forward pass that the backward pass
# will need. A batch is 24 rows of 32 tokens, and a token is 32 numbers between blocks. A block
# keeps 16 arrays as large as its input: 3 for attention's queries, keys and values, 8 in its MLP,
# which is four times as wide, and 5 more.

# %%
for number, stages in enumerate(place_stages(router_kib), 1):
    print(f"router {number}: {', '.join(stages)}")
batch_tokens = 24 * 32
block_input_kib = batch_tokens * 32 * 4 / 1024

# %%
kept = Prediction(
    "innet",
    "The GPT's weights, gradients and Adam's state take 630 KiB. How large are the activations "
    "that the routers keep, in all?",
    unit="KiB",
)

# %%
(path,) = run_on_network(replace(base, method="path"))
# Each router counts what autograd saves, with torch.autograd.graph.saved_tensors_hooks.
kept_bytes = sum(uses["activations"] for uses in path.memory.values())
kept.compare(measured=kept_bytes / 1024, modelled=3 * 16 * block_input_kib)

# %%
print(f"Its loss differs from one process's by at most {loss_gap(path):.1e} (measured)")
print(f"A step takes {path.step_ms:.0f} ms (measured)")
for name, size in path.bytes_sent.items():
    print(f"{name}: {size / 1024:.1f} KiB forwards in a step (measured)")
show(memory_figure("What each router holds (measured)", path.memory, router_kib))

# %% [markdown]
# It is the same arithmetic, so it learns the same. But a budget that counts only weights is far too
# small: **routers of 256 KiB, the default, could not run this**. The modelled value is a little low,
# as it counts only the three blocks.
#
# Activations grow with the rows, so it helps to cut the batch into **micro-batches**. With one row
# at a time, a block would keep a 24th as much, and need 192 + 64 KiB in all (modelled). Even that
# fills such a router, and leaves no room for the first or the last layer.
#
# Micro-batches can save time too. Here the whole batch moves together, so all routers but one are
# idle. With several micro-batches on their way, the routers work at once, though each must keep the
# activations of all that it has begun. That is **pipeline parallelism**, and lab `split` has its
# schedule and its *bubble*.
#
# So a real switch is a poor home for layers: they need floats, matrix products and much memory.
#
# ## 3. Summing gradients round a ring
#
# In **data parallelism** each of N workers has the whole model and a part of the batch. In every
# step, all of them need the sum of all their gradients. That is an **all-reduce**.
#
# In part 4 a switch adds them, and a Tofino has no floats, so our workers send integers. They agree
# on a power of two above all their values, and scale by it, leaving room for the sum:

# %%
values = np.array([0.31, -0.004, 0.0007])
for width in (32, 8):
    factor = scale_for(exponent_of(values), width, workers)
    rounded = quantise(values, factor, width)
    print(f"{width} bits: {values} -> {rounded} -> {rounded / factor}")

# %% [markdown]
# The way to beat needs no help from the network. The workers, or *ranks*, form a ring, and each
# cuts its array into N chunks. In each turn, every rank sends one chunk to the next.
#
# 1. **Reduce-scatter**, in N - 1 turns. A chunk goes round, and each rank adds its own part to it.
#    At the end each rank has the whole sum of one chunk, and no two ranks have the same chunk.
# 2. **All-gather**, in N - 1 turns. The finished chunks go round, and each rank keeps a copy.
#
# For a gradient of G bytes, each rank sends 2G(N-1)/N, and receives as much meanwhile. As in every
# lab, we count one direction.
#
# ### Exercise: a ring all-reduce
#
# Every rank runs your function. The check may start a rank again from the top, so keep nothing in
# global variables.


# %% tags=["exercise"]
def ring_allreduce(rank, n, x, send, recv):
    """Return the sum of all n ranks' x, as an array like x. Ranks count from 0.

    x            a flat NumPy array of n or more integers, which you may change.
                 Its length is the same on every rank, and need not be a multiple of n.
    send(array)  sends a copy to rank (rank + 1) % n, and returns at once
    recv()       waits for the next array from rank (rank - 1) % n, and returns it

    Send at most 2 * (n - 1) arrays, of about len(x) / n values each.
    """
    raise NotImplementedError


EXERCISES.check(ring_allreduce)

# %% [markdown]
# Now it trains the GPT, in a process for each worker, where nothing that it prints is shown. The
# cost model says what to expect. A step takes about 6 FLOPs for each weight and token: 2 forwards
# and 4 backwards. Our workers do not overlap that with their messages.

# %%
gradient_bytes = 4 * GRADIENT_VALUES
link = Link(latency_seconds=0, bytes_per_second=link_mbps * 1e6 / 8)
roofline = Roofline.of(hardware)


def step_cost(network_ms):
    flops = 6 * GRADIENT_VALUES * batch_tokens / workers
    return roofline.cost(flops, bytes_moved=16 * GRADIENT_VALUES, network_ms=network_ms)


# %%
ring_time = Prediction(
    "innet",
    f"A link carries one gradient in {link.modelled_ms(gradient_bytes):.0f} ms (modelled). How "
    f"long does a step of training take on a ring of {workers} workers?",
    unit="ms",
)

# %%
all_reduce = EXERCISES.use("ring_allreduce")
(ring,) = run_on_network(replace(base, method="ring"), ring_allreduce=all_reduce)
ring_cost = step_cost(link.all_reduce_ms(gradient_bytes, workers))
ring_time.compare(measured=ring.step_ms, modelled=ring_cost.serial_ms)

# %%
print(f"Its loss differs from one process's by at most {loss_gap(ring):.1e} (measured)")
print(f"Worker 0 sends {ring.bytes_sent['worker 0'] / gradient_bytes:.2f} G in a step (measured)")

# %% [markdown]
# The bytes are a little above 2G(N-1)/N, by the headers and acknowledgements. The time is above the
# model's, because Python handles each packet, the workers share this machine's cores, and a GPT
# this small runs far below the roofline.
#
# ## 4. Summing gradients in the switch
#
# | way | the busiest link carries, each way |
# |---|---|
# | a **ring** | 2G(N-1)/N |
# | one **parameter server**, which receives every gradient and sends the sum to all | NG |
# | N **sharded** parameter servers, each on a machine of its own and summing one Nth | G |
# | a **switch** that adds packets as they pass, as in SwitchML | G |
#
# So a switch halves a ring's traffic at best. Sharded servers do that too, but need N more machines
# and links. The switch answers packet by packet, so sums come down while pieces go up. Our one
# server waits for every whole gradient before it answers, so its link's two directions take turns.
#
# The switch has no room for a gradient. It has a few **slots**, each for the sum of one packet from
# every worker. When a slot has them all, it sends the sum to every worker, and is used again. That
# answer is the only acknowledgement: a worker that hears nothing sends its packet again. The switch
# never adds a packet twice, and keeps a slot's last sum for a worker who missed it. In the homework
# you will program a switch yourself, for a harder job than this.
#
# ### Exercise: the worker's side
#
# The gradient is cut into pieces of one packet each. Piece k uses slot `k % slots`. Packets can be
# lost, repeated or late. The rules:
#
# - Send a piece only when you have the answer to the piece before it in its slot, if there is one.
# - Keep every slot busy: send all that you may before you call `recv`.
# - After a timeout, send again each piece that is still waiting for its answer. Never send one
#   again at any other time.


# %% tags=["exercise"]
def through_switch(pieces, slots, send, recv):
    """Return a list of the switch's sum for each piece, in the order of the pieces.

    pieces              a list of one or more arrays. There may be fewer than `slots`.
    send(k, pieces[k])  sends piece k, and returns at once
    recv()              returns the next answer, (k, the sum for piece k), or None after a timeout

    Return as soon as every piece has its answer.
    """
    raise NotImplementedError


EXERCISES.check(through_switch)

# %%
server_time = Prediction(
    "innet",
    f"With {workers} workers, how many times as long does a step take with one parameter server as "
    "with a switch that sums?",
    unit="times",
)

# %%
stream = EXERCISES.use("through_switch")
switch, server = run_on_network(base, replace(base, method="server"), through_switch=stream)
switch_cost = step_cost(link.modelled_ms(gradient_bytes))  # sums come down as pieces go up
server_cost = step_cost(2 * link.modelled_ms(workers * gradient_bytes))  # all in, then all out
server_time.compare(
    measured=server.step_ms / switch.step_ms,
    modelled=server_cost.serial_ms / switch_cost.serial_ms,
)

# %%
times = {}
for run, cost in [(switch, switch_cost), (ring, ring_cost), (server, server_cost)]:
    way = run.setting.method
    times[f"{way} (measured)"] = run.step_ms
    times[f"{way} (modelled)"] = cost.serial_ms
    busiest = max(run.bytes_sent.values()) / gradient_bytes
    print(f"{way}: the busiest link carries {busiest:.2f} G each way (measured)")
for way, run in {"switch": switch, "server": server}.items():
    print(f"{way}: the loss differs from one process's by at most {loss_gap(run):.1e} (measured)")
show(bar_figure("One step", "time (ms)", times, digits=0))

# %% [markdown]
# The costs that the model leaves out weigh most on the quickest way, so the measured ratio is
# usually the smaller. A server that answered packet by packet would halve its modelled time. Our
# switch needs only 16 KiB: 8 slots, each with a packet of 1 KiB for its running sum and one for its
# last.
#
# Now the links lose, repeat and delay packets. This run can take half a minute.

# %%
slowdown = Prediction(
    "innet",
    f"The links to the switch lose {loss:.0%} of the packets, and repeat and delay as many. A "
    f"gradient is {gradient_bytes / 1024:.0f} packets, and a timeout takes "
    f"{1000 * timeout_seconds(damaged):.0f} ms. How many times as long does a step take?",
    unit="times",
)

# %%
stream = EXERCISES.use("through_switch")
(damaged_run,) = run_on_network(damaged, through_switch=stream)
slowdown.compare(measured=damaged_run.step_ms / switch.step_ms)

# %%
# `sums` holds a hash of all that each worker received, so equal workers give a set of one.
is_same = len(damaged_run.sums) == 1 and damaged_run.sums == switch.sums
events = damaged_run.events
print(f"Packets lost: {events['loss']:,}; sent again: {events['sent again']:,} (measured)")
print(f"Packets repeated: {events['duplicates']:,}; delayed: {events['reordering']:,} (measured)")
print(f"Every sum was bit for bit that of the clean run: {is_same} (measured)")

# %% [markdown]
# Integers add up the same in any order, which floats do not. So damage costs time and nothing else.
# It costs much time: one worker's lost packet stops that slot for every worker, until a timeout.
# Ours is long, and starts only when every slot is silent. A timer for each slot would cost less.
#
# ## 5. Fewer bits
#
# With 8 bits in place of 32, a quarter of the bytes cross each link. But the sum must fit too, so
# each of 4 workers must fit all its values into the integers from -31 to 31. The integer 1 stands
# for one *unit*, 1 / scale. A value under half a unit is sent as zero, however often it comes.
#
# **Error feedback** mends that. Each worker keeps a **residual**: all that it should have sent so
# far, less all that it has delivered. What rounding leaves out is then only late, and never lost.
#
# ### Exercise: error feedback
#
# Round with `quantise(values, scale, bits)`, as in part 3.


# %% tags=["exercise"]
def compress(gradient, residual, bits, agree):
    """Return (the integers to send in this step, the residual for the next step).

    gradient, residual  float arrays of one shape. The residual starts as zeros, and is in the
                        gradient's units. Leave no more than half a unit, 0.5 / scale, in it.
    agree(values)       returns this step's scale, at which `values` and those of the other workers
                        fit in `bits`. Call it once. An integer delivers integer / scale.
    """
    raise NotImplementedError


EXERCISES.check(compress)

# %%
zeros = Prediction(
    "innet",
    f"{workers} workers round the GPT's gradients to {bits} bits, with no error feedback. What "
    "share of the values do they send as zero?",
    unit="%",
)

# %%
with_feedback = EXERCISES.use("compress")
plain, mended = run_on_network(coarse, replace(coarse, error_feedback=True), compress=with_feedback)
zeros.compare(measured=100 * plain.zero_share)

# %%
curves = {f"{bits} bits": plain.losses, f"{bits} bits, error feedback": mended.losses}
for name, losses in curves.items():
    excess = np.mean(losses) - np.mean(reference)
    print(f"{name}: the mean loss is {excess:+.3f} from one process's (measured)")
print(f"A step takes {mended.step_ms:.0f} ms, against {switch.step_ms:.0f} in 32 bits (measured)")
show(loss_figure({"one process": reference, **curves}))

# %% [markdown]
# A few large values set the scale, and in 8 bits most others vanish. For most ids, error feedback
# wins back part of the gap, with no more bytes. It cannot win all, since a late gradient is an old
# one, and in so short a run luck can put either curve ahead. If you have two minutes, set
# `workers = 8`, which leaves each worker half the integers, and run the lab again to here.
#
# ## 6. What it saves, and when
#
# A switch saves traffic, but no worker's memory. **ZeRO** saves memory instead: its three stages
# divide Adam's state, then the gradients, then the weights among the workers. PyTorch calls
# stage 3 FSDP. None of the three divides a worker's activations.

# %%
worker = switch.memory["worker 0"]
held = {"a worker here (measured)": worker}
for stage in (1, 2, 3):
    held[f"ZeRO stage {stage} (modelled)"] = training_memory(
        GRADIENT_VALUES, worker["activations"], zero_stage=stage, devices=workers
    )
show(memory_figure(f"What one of {workers} workers holds, in fp32", held))

# %% [markdown]
# Now suppose a real job: a billion weights, gradients of 2 bytes a value, and 250,000 tokens in a
# batch, on devices of 100 TFLOP/s. More workers share the arithmetic, but each must still send its
# whole gradient. Here servers answer packet by packet too. At how many workers does a ring become
# the limit? What does a switch buy you then, and what does it buy with 8 workers?


# %%
def real_job(way, devices, link_gbps):
    weights, tokens = 1e9, 250_000
    size = 2 * weights
    fabric = Link(latency_seconds=5e-6, bytes_per_second=link_gbps * 1e9 / 8)
    network_ms = {
        "ring": fabric.all_reduce_ms(size, devices),
        "switch, or sharded servers": fabric.modelled_ms(size),
        "one server": fabric.modelled_ms(devices * size),
    }
    device = Roofline(flops_per_second=100e12, bytes_per_second=1e12)
    cost = device.cost(6 * weights * tokens / devices, 16 * weights, network_ms=network_ms[way])
    limit = max(cost.parts, key=cost.parts.get)
    return f"The limit is {limit} (modelled)", png(cost_figure("One step", cost))


explore(
    real_job,
    way=widgets.Dropdown(options=["ring", "switch, or sharded servers", "one server"]),
    devices=widgets.SelectionSlider(options=[2, 4, 8, 16, 32, 64, 128, 256], value=8),
    link_gbps=widgets.SelectionSlider(options=[10, 25, 100, 400], value=100),
)

# %% [markdown]
# Last, try the real network with your functions. Each change starts a run of 3 steps, which takes
# some seconds. How does each way's traffic grow with the workers?

# %%
functions = {name: EXERCISES.use(name) for name in ("ring_allreduce", "through_switch")}


def experiment(method, workers):
    setting = replace(base, method=method, workers=workers, steps=min(steps, 3))
    (run,) = run_on_network(setting, **functions)
    summary = f"{run.step_ms:.0f} ms for a step; loss off by at most {loss_gap(run):.1e} (measured)"
    sent = {name: size / gradient_bytes for name, size in run.bytes_sent.items()}
    return summary, png(bar_figure("Sent in one step (measured)", "gradients, G", sent, digits=2))


explore(
    experiment,
    method=widgets.Dropdown(options=["ring", "switch", "server"]),
    workers=widgets.Dropdown(options=[2, 3, 4, 6, 8]),
)

# %% [markdown]
# ## Key points
#
# - Routers could hold layers only with room for the activations, which here outweigh the weights.
# - A ring all-reduce is a reduce-scatter and an all-gather. Each worker sends 2G(N-1)/N.
# - A switch that sums brings that down to G, with a few slots. Numbered pieces and timeouts keep
#   the sum exact on a network that loses and repeats packets.
# - Fewer bits save more, and error feedback sends later what rounding left out.
# - Communication eats the gain when the all-reduce takes longer than a worker's share of the work.
#
# ## Read next
#
# - [SwitchML](https://github.com/p4lang/p4app-switchML): part 4 on a real Tofino, with a link to
#   its paper. The slots are the registers in `dev_root/p4/processor.p4`.
# - [Performance reported by NCCL tests](https://github.com/NVIDIA/nccl-tests/blob/master/doc/PERFORMANCE.md):
#   where 2(N-1)/N comes from, and how to read a real cluster's all-reduce.
# - [The rationale of BytePS](https://github.com/bytedance/byteps/blob/master/docs/rationale.md):
#   when parameter servers beat a ring.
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
