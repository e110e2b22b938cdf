# %% [markdown]
# # TPU: one program on sixteen chips
#
# **Question.** A TPU v4-32 is four computers with four chips each. How does one training step run
# on all sixteen: where does each array live, and what must the chips send each other?
#
# **Time.** 100 minutes. You need no TPU: by default the slice is four real JAX processes on this
# machine, with four CPU devices each. Every number is labelled *measured* (just now), *modelled*
# (from a formula) or *quoted* (with its source).

# %% tags=["parameters"]
student = ""  # empty means the id that you gave on the start page
backend = "auto"  # auto (tpu if tpu_name is set), cpu or tpu
tpu_name = ""  # a TPU VM that `labproof tpu setup` has prepared
zone = ""
project = ""
steps = 30
course = ""  # empty means the one in labproof.toml
term = ""

# %%
from labproof.lesson import (
    Link,
    Prediction,
    Roofline,
    bar_figure,
    cost_figure,
    drawn_array,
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
import statistics
from collections import Counter

import ipywidgets as widgets
import jax
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from labproof.labs.tpu import LAB, drawn_for, proof_inputs, proof_outputs
from labproof.labs.tpu.tools import (
    EXERCISES,
    Slice,
    batch_of,
    collectives_in,
    first_params,
    layout_figure,
    loss_of,
    new_optimiser,
    run_steps,
)

# The kernel rehearses on 16 CPU devices of its own, and leaves any TPU to the workers.
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 16)

# %%
inputs = proof_inputs(steps)
who = whoami(student, course, term)
drawn = drawn_for(who)
print(f"Drawn for {who.student!r}: {drawn}")

# %% [markdown]
# ## 1. What a TPU is made of
#
# | part | what it does | in a TPU v4 chip (quoted) |
# |---|---|---|
# | **MXU**, matrix multiply unit | a *systolic array*: a grid of 128 by 128 multipliers that hand values on to their neighbours | 8 of them, 275 TFLOP/s in all, in bf16 |
# | **VMEM** | fast memory on the chip, which the compiler fills with tiles | 32 MiB |
# | **HBM**, high-bandwidth memory | the slow memory, for weights and activations | 32 GiB, 1,200 GB/s |
# | **ICI**, inter-chip interconnect | links straight to the neighbouring chips, past the hosts | up to 6 links, each 45 GB/s one way |
#
# The figures are from [Google's page on the v4](https://cloud.google.com/tpu/docs/v4), for the
# grid and the links from the book [How to Scale Your Model](https://jax-ml.github.io/scaling-book/tpus/),
# and for VMEM from [JAX's manual](https://docs.jax.dev/en/latest/pallas/tpu/hardware.html).
# **bf16** is a number of 2 bytes, with the range of fp32 but only two or three decimal digits.
#
# Chips that ICI joins are a **slice**. Every four chips have a host, an ordinary computer that is
# called a **worker** or TPU VM. A v4-32 is named for its 32 cores, two to a chip. A link is 27 times
# slower than HBM, so this lab is mostly about what crosses the links.
#
# ## 2. Getting a slice
#
# **A TPU costs money for every hour that it exists, busy or idle.** Only section 7 runs on it, so
# create yours when you get there, and then set `tpu_name` and `zone`. In a terminal:
#
# ```sh
# labproof tpu create mine --zone us-central2-b      # --dry-run shows gcloud's command
# labproof tpu setup mine --zone us-central2-b --subnet 10.130.0.0/20
# labproof tpu run mine --zone us-central2-b -- hostname
# labproof tpu tmux mine --zone us-central2-b        # type once, on all four workers
# labproof tpu delete mine --zone us-central2-b      # do not forget
# ```
#
# That makes a v4-32. With `--type`, any slice of up to 16 devices will do, such as `v4-8`,
# `v5litepod-16` or `v6e-8`. Our model is too small to cut for more.
#
# Try `labproof tpu run local -- hostname` and `labproof tpu tmux local` now, at no cost.
#
# All four workers must run the same program with the same packages, but they share no disk. So
# `setup` installs the packages on each. It then has worker 0 share the folder `/nfs_share` with the
# subnet, by **NFS**, the network file system, and the others mount it. Code and checkpoints that
# you put there are seen by all. (`gcloud compute networks subnets list` shows your subnet.)
#
# The kit's scripts are in `env/tpu/`. Scripts that get passed around often have these three lines.
# Decide what is wrong with each, and then click on it.
#
# <details><summary><code>sudo echo "/nfs_share ..." &gt; /etc/exports</code></summary>
#
# Your own shell opens the file, without root's rights, so it fails. As root it would wipe the other
# shares. Pipe the line to `sudo tee`, into a file of its own in `/etc/exports.d`.
#
# </details>
# <details><summary><code>chmod 777 /nfs_share</code></summary>
#
# Anyone on any of the machines can change the code that all workers run. Make yourself the folder's
# owner instead.
#
# </details>
# <details><summary><code>echo "source venv/bin/activate" &gt;&gt; ~/.bashrc</code></summary>
#
# It adds a line at each run, and gcloud repeats a command whose connection drops. Every step of a
# set-up must be safe to repeat, so look for the line first.
#
# </details>
#
# ## 3. Where an array lives
#
# You arrange the devices in a **mesh**, a grid whose axes have names. Ours are `data` and `model`.
# A **PartitionSpec**, `P` for short, then says for each side of an array which mesh axis cuts it.
# `P("data", None)` cuts the rows into equal pieces, or **shards**, one for each place along `data`.
# It leaves the columns whole. Devices that differ only along `model` hold copies of the same shard.
#
# ### Exercise: a device's piece
#
# A side can also be cut by several axes. On a mesh of 2 by 4, `("data", "model")` cuts it in 2, and
# then each half in 4. The check compares your answer with JAX's own, for every device.


# %% tags=["exercise"]
def local_slice(shape, spec, mesh_shape, coords):
    """Return the piece that one device holds: a tuple with a slice(start, stop) for each side.

    shape       the whole array's, such as (8, 16). Every cut divides its side exactly.
    spec        reads like a tuple. An entry is None, an axis's name, or a tuple of names.
                If it is shorter than `shape`, the remaining sides are whole.
    mesh_shape  the size of each mesh axis, such as {"data": 2, "model": 4}
    coords      the device's place along each, such as {"data": 1, "model": 0}
    """
    raise NotImplementedError


EXERCISES.check(local_slice)

# %% [markdown]
# Your function now places every array of this lab. A process can reach only its own devices, so it
# hands each of those its piece, and tells JAX which whole they are part of.

# %%
piece_of = EXERCISES.use("local_slice")


def new_mesh(devices, model_shards):
    return Mesh(np.array(devices).reshape(-1, model_shards), ("data", "model"))


def place(array, mesh, spec):
    pieces = []
    for (data, model), device in np.ndenumerate(mesh.devices):
        if device in jax.local_devices():
            index = piece_of(array.shape, spec, dict(mesh.shape), {"data": data, "model": model})
            pieces.append(jax.device_put(array[tuple(index)], device))
    return jax.make_array_from_single_device_arrays(array.shape, NamedSharding(mesh, spec), pieces)


my_mesh = new_mesh(jax.devices(), drawn.model_shards)
first_batch = place(batch_of(drawn_array, drawn.seed, 0), my_mesh, P("data", None))
print(f"Of {first_batch.shape} tokens, device 0 has {first_batch.addressable_data(0).shape}.")

# %% [markdown]
# ## 4. One step, cut in two ways
#
# The model is a one-layer transformer of width 64, in fp32. It learns to continue rows such as 5,
# 8, 11, 14. A batch has 32 rows, each of 16 tokens and the one that follows. Nothing in `step` says
# which device does what. **XLA**, JAX's compiler, sees how the inputs are cut, and writes the
# program for each device. The optimiser is Adam, whose *state* is two more numbers for each weight.


# %%
def train(mesh, weight_spec, loss_and_gradients):
    """Return the compiled step, and a report of training with it."""

    def place_weights(array):  # Adam's state is cut as the weights are, but for its one counter
        return place(np.asarray(array), mesh, weight_spec if array.ndim == 2 else P())

    optimiser = new_optimiser()
    whole_params = first_params(drawn_array, drawn.seed)
    params, state = jax.tree.map(place_weights, (whole_params, optimiser.init(whole_params)))
    batches = [place(batch_of(drawn_array, drawn.seed, n), mesh, P("data")) for n in range(steps)]

    def step(params, state, tokens):
        loss, gradients = loss_and_gradients(params, tokens)
        updates, state = optimiser.update(gradients, state)
        return optax.apply_updates(params, updates), state, loss

    # A step leaves the weights and the state cut as they were, and gives every device the loss.
    as_they_were = jax.tree.map(lambda array: array.sharding, (params, state))
    outputs = (*as_they_were, NamedSharding(mesh, P()))
    jitted = jax.jit(step, out_shardings=outputs, donate_argnums=(0, 1))  # update them in place
    compiled = jitted.lower(params, state, batches[0]).compile()
    return compiled, run_steps(compiled, params, state, batches)


# %% [markdown]
# In **data parallelism** each device has all the weights and its own rows of the batch: a mesh of
# 16 by 1. In **tensor parallelism** each weight matrix is cut, and stays cut while it is used. Your
# drawn mesh does both: it cuts the batch along `data`, and each matrix by columns along `model`.
# We follow one matrix, `up`, the first of the two in the layer's feed-forward network (MLP).

# %%
fewer_flops = Prediction(
    "tpu",
    f"A mesh cuts the batch in {my_mesh.shape['data']} and the weights in {drawn.model_shards}. "
    "How many times fewer FLOPs does each device do than one device alone?",
    unit="times",
)


# %%
def data_parallel(devices):
    return train(new_mesh(devices, 1), P(), jax.value_and_grad(loss_of))


def tensor_parallel(devices):
    mesh = new_mesh(devices, min(drawn.model_shards, len(devices)))  # a v4-8 has only 4
    return train(mesh, P(None, "model"), jax.value_and_grad(loss_of))


programs, runs = {}, {}
programs["one device"], runs["one device"] = data_parallel(jax.devices()[:1])
programs["data parallel"], runs["data parallel"] = data_parallel(jax.devices())
programs["tensor parallel"], runs["tensor parallel"] = tensor_parallel(jax.devices())
flops = {name: program.cost_analysis()["flops"] for name, program in programs.items()}
fewer_flops.compare(measured=flops["one device"] / flops["tensor parallel"], modelled=16)

# %%
show(layout_figure(runs["tensor parallel"]["layouts"]))
millions = {name: count / 1e6 for name, count in flops.items()}
show(bar_figure("A device's step (measured, by XLA's count)", "millions of FLOPs", millions))

# %% [markdown]
# Both cuts share the arithmetic: a device that holds a quarter of a matrix's columns does a quarter
# of its product. Neither reaches 16 times, because some work is repeated on several devices, such
# as updating each copy of a weight.
#
# ## 5. What the devices send
#
# Devices exchange values in **collectives**, in which all those along one mesh axis take part. In
# the table, N devices form a ring and the whole array has G bytes. We count what a device sends. It
# receives as much at the same time.
#
# | collective | before, each device has | after, each device has | each sends (modelled) |
# |---|---|---|---|
# | **all-gather** | one shard | the whole array | G(N-1)/N |
# | **reduce-scatter** | a whole array of partial sums | one shard of the total | G(N-1)/N |
# | **all-reduce** | a whole array of partial sums | the whole total | 2G(N-1)/N |
#
# ### Exercise: the collective that a product needs
#
# Take `out = a @ b`, where `a` is m by k and `b` is k by n. Each device multiplies what it has.
# Does it lack anything beforehand? Is its result finished afterwards? The check has XLA compile each
# product, and reads the collectives in its **HLO**, the text of the compiled program. (Left to
# itself on a CPU, XLA writes a reduce-scatter as an all-reduce and then a slice. The check counts
# that as a reduce-scatter.)


# %% tags=["exercise"]
def collective_for(a_spec, b_spec, out_spec, axis):
    """Return what the devices along the mesh axis `axis` must do, to get out = a @ b.

    "none"
    "all-gather a" or "all-gather b"   before they multiply
    "reduce-scatter" or "all-reduce"   after they multiply

    Each spec has two entries, and each entry is None or the name of a mesh axis. You get only
    products for which one of these five is enough. If several are, choose the one that is
    listed first. Throwing away values that a device does not need is free.
    """
    raise NotImplementedError


EXERCISES.check(collective_for)

# %% [markdown]
# Now for the model's own products, on your mesh. Its MLP multiplies 512 tokens by `up`, of 64 by
# 256, and then by `down`, of 256 by 64. The gradient of a matrix is a product too, in which k runs
# over the tokens.

# %%
needed_for = EXERCISES.use("collective_for")
by_tokens, by_both = P("data", None), P("data", "model")
by_columns, by_rows = P(None, "model"), P("model", None)
products = {  # m, k and n, and then the specs of a, b and out
    "up, cut by columns": ((512, 64, 256), by_tokens, by_columns, by_both),
    "down, cut by columns": ((512, 256, 64), by_both, by_columns, by_both),
    "down, cut by rows": ((512, 256, 64), by_both, by_rows, by_tokens),
    "the gradient of up": ((64, 512, 256), P(None, "data"), by_both, by_columns),
}
for name, ((m, k, n), a_spec, b_spec, out_spec) in products.items():
    a = place(np.ones((m, k), np.float32), my_mesh, a_spec)
    b = place(np.ones((k, n), np.float32), my_mesh, b_spec)
    product = jax.jit(jax.numpy.matmul, out_shardings=NamedSharding(my_mesh, out_spec))
    found = collectives_in(product.lower(a, b).compile().as_text())
    print(name, {axis: needed_for(a_spec, b_spec, out_spec, axis) for axis in ("data", "model")})
    print(f"    XLA (measured): {', '.join(map(str, found)) or 'none'}")

# %% [markdown]
# Along `data`, only the gradient needs a collective. Along `model`, it is activations that travel,
# in the middle of every layer. Our step cuts every matrix by columns, which is simple. Cutting `up`
# by columns and `down` by rows is known as *Megatron* sharding. It sums the narrow output in place of
# gathering the wide hidden layer.

# %%
how_many = Prediction(
    "tpu",
    "A tensor-parallel model has 7 weight matrices. How many collectives are in one training step?",
    unit="collectives",
)

# %%
collectives = {name: collectives_in(program.as_text()) for name, program in programs.items()}
how_many.compare(measured=len(collectives["tensor parallel"]))


# %%
def describe(name, found):
    kinds = Counter(collective.kind for collective in found)
    sent_kib = sum(collective.bytes_sent for collective in found) / 1024
    print(f"{name}: {dict(kinds)} (measured). A device sends {sent_kib:.0f} KiB (modelled).")


for name in ("data parallel", "tensor parallel"):
    describe(name, collectives[name])

# %% [markdown]
# You wrote none of them. In data parallelism XLA can join all the gradients in one all-reduce,
# since only the update waits for them. In tensor parallelism the next product waits for each
# collective, so it is harder to overlap, and needs the fastest links. Its all-reduces are so many
# because the backward products sum over the cut columns, as do the norms and the loss's softmax.
# (These programs are for CPUs. A TPU's may differ.)
#
# ## 6. FSDP, and what fills the memory
#
# Data parallelism keeps 16 copies of the weights and of Adam's state. **Fully sharded data
# parallelism** (FSDP, or ZeRO stage 3) keeps one, cut along `data` as the batch is. Unlike tensor
# parallelism, it makes a matrix whole for as long as it is needed: the weights travel, and the
# activations stay.
#
# ### Exercise: a step of FSDP
#
# This time you write the collectives. `jax.shard_map` runs your function on every device, with only
# that device's shards. These calls reach the others, and the first two work on the rows:
#
# | call | gives |
# |---|---|
# | `jax.lax.all_gather(x, "data", tiled=True)` | an all-gather |
# | `jax.lax.psum_scatter(x, "data", tiled=True)` | a reduce-scatter |
# | `jax.lax.psum(x, "data")`, `jax.lax.pmean(x, "data")` | an all-reduce, to the sum or the mean |
# | `jax.lax.axis_size("data")` | the number of devices |
#
# JAX runs your Python once, to trace it, so a `print` shows shapes and no values.


# %% tags=["exercise"]
def fsdp_step(shards, batch, loss_of):
    """Return (the whole batch's loss, a dictionary of this device's shards of its gradients).

    shards   by name, this device's rows of each weight matrix
    batch    this device's rows of the batch. Every device has equally many.
    loss_of  loss_of(weights, rows) is the mean loss of some rows, for whole weights by name

    Apart from the loss, send no more than one all-gather and one reduce-scatter of each matrix.
    """
    raise NotImplementedError


EXERCISES.check(fsdp_step)

# %%
on_each_device = EXERCISES.use("fsdp_step")


def fully_sharded(devices):
    mesh = new_mesh(devices, 1)
    loss_and_gradients = jax.shard_map(
        lambda shards, batch: tuple(on_each_device(shards, batch, loss_of)),
        mesh=mesh,
        in_specs=(P("data"), P("data")),
        out_specs=(P(), P("data")),
    )
    return train(mesh, P("data"), loss_and_gradients)


fsdp_program, fsdp_run = fully_sharded(jax.devices())
describe("FSDP", collectives_in(fsdp_program.as_text()))

# %% [markdown]
# It sends as much as data parallelism did, because an all-reduce is a reduce-scatter and then an
# all-gather.
#
# Weights are not all that must fit. The backward pass needs the **activations** of the forward pass.
# For each token, a layer keeps about 16 vectors of the model's width: 2 inputs of its norms, their 2
# outputs, the query, key, value and result of attention, and twice the MLP's hidden layer of 4.

# %%
scratch = Prediction(
    "tpu",
    "On one device our weights and Adam's state take 636 KiB. How much more does a step on 512 "
    "tokens need while it runs?",
    unit="KiB",
)

# %%
weights = sum(matrix.size for matrix in first_params(drawn_array, drawn.seed).values())
memory = training_memory(weights, activation_bytes=512 * 16 * 64 * 4)
temporary_kib = {
    name: program.memory_analysis().temp_size_in_bytes / 1024
    for name, program in {**programs, "FSDP": fsdp_program}.items()
}
modelled_kib = (memory["activations"] + memory["gradients"]) / 1024
scratch.compare(measured=temporary_kib["one device"], modelled=modelled_kib)

# %%
held_kib = {name: run["bytes"] / 1024 for name, run in {**runs, "FSDP": fsdp_run}.items()}
show(bar_figure("Weights and Adam's state on a device (measured)", "KiB", held_kib, digits=0))
show(bar_figure("Temporary memory of a step (measured, by XLA)", "KiB", temporary_kib, digits=0))

# %% [markdown]
# On one device the activations outweigh the weights. Our count of them was low: JAX also keeps
# attention's scores, and more copies of the hidden layer. They grow with the tokens that a device
# has, so cutting the batch shrinks them.
#
# Against data parallelism, FSDP shrinks what is held between steps, but not the temporary memory,
# since your step gathers every matrix at once. For a deep model, FSDP gathers one layer at a time,
# frees it, and gathers it again for the backward pass. That sends half as much again.
#
# ## 7. On the slice
#
# So far one process had all the devices. On a slice, every worker runs the same program and calls
# `jax.distributed.initialize()`. From then on `jax.devices()` lists the devices of all, and
# `jax.local_devices()` its own. If one worker is missing, the rest wait for it.
#
# `workers.run` starts them together. It sends each your function, with all that it uses of this
# notebook, your exercises included. Without a TPU, this can take a minute.

# %%
slice_time = Prediction(
    "tpu",
    "How many times as long does a tensor-parallel step take on all devices of your slice as on "
    "one CPU device? Below 1 means quicker.",
    unit="times",
)


# %%
def train_on_the_slice():
    if jax.device_count() > 16:  # FSDP cuts each matrix by rows, and the smallest has 16
        raise SystemExit(
            f"This slice has {jax.device_count()} devices, and our model can be cut for at most "
            "16. Delete it, and create a smaller one, such as a v4-32."
        )
    plans = {"tensor parallel": tensor_parallel, "FSDP": fully_sharded}
    return {name: plan(jax.devices())[1] for name, plan in plans.items()}


workers = Slice(backend, tpu_name, zone, project)
by_worker = workers.run(train_on_the_slice)
slice_runs = {"one device": runs["one device"], **by_worker[0]}  # all have the same losses
step_ms = {name: statistics.median(run["step_ms"][1:]) for name, run in slice_runs.items()}
slice_time.compare(measured=step_ms["tensor parallel"] / step_ms["one device"])

# %%
print(f"On {workers}. JAX's ids can have gaps, so our figures number the devices in their order.")
for number, worker_runs in enumerate(by_worker):
    report = worker_runs["FSDP"]
    print(f"worker {number} has devices {report['device_numbers']}: {report['devices']}")
for name, run in by_worker[0].items():
    gap = np.abs(np.subtract(run["losses"], runs["one device"]["losses"])).max()
    print(f"{name}: the loss differs from one device's by at most {gap:.1e} (measured)")
show(loss_figure({name: run["losses"] for name, run in slice_runs.items()}))
show(bar_figure("One step, median, after the first (measured)", "time (ms)", step_ms))

# %% [markdown]
# The curves agree to rounding. A sharding says where the arithmetic is done, not what it is.
#
# Without a TPU, sixteen devices share this machine's cores and talk through sockets, so you have
# added only communication. Even on a TPU this model is too small to gain much: its matrices do not
# fill an MXU, and every collective pays its latency.
#
# ## 8. When it pays
#
# Here is the course's cost model for 24 layers of width 4,096, or 4.8 billion weights, on a v4-32. A
# step takes 6 FLOPs for each weight and token: 2 forward and 4 backward. It computes in bf16 and
# updates in fp32, which is called *mixed precision*. Each collective goes round a ring at the speed
# of one link, though a real chip can use several at once.

# %%
chip = Roofline(flops_per_second=275e12, bytes_per_second=1200e9)  # quoted in section 1
ici = Link(latency_seconds=1e-6, bytes_per_second=45e9)  # quoted from How to Scale Your Model
layers, width = 24, 4096


def large_step(batch_tokens, model_shards, fsdp):
    data_shards = 16 // model_shards
    tokens = batch_tokens / data_shards
    weights = 12 * width**2 * layers / model_shards  # that one chip multiplies by
    activation_bytes = 2 * 16 * width * layers * tokens / model_shards  # at best, with no copies
    if fsdp:  # an all-gather for each of the two passes, and a reduce-scatter
        network_ms = 3 * ici.all_gather_ms(2 * weights, data_shards)
    else:
        network_ms = ici.all_reduce_ms(2 * weights, data_shards)
    # With Megatron's cuts, attention and the MLP each end in an all-reduce, in both passes.
    network_ms += 4 * layers * ici.all_reduce_ms(2 * tokens * width, model_shards)
    # Each pass reads the weights, one writes the gradients, and activations go out and come back.
    bytes_moved = 3 * 2 * weights + 2 * activation_bytes
    cost = chip.cost(6 * weights * tokens, bytes_moved, network_ms=network_ms)
    stage = 3 if fsdp else 0  # this leaves out the one layer that FSDP has gathered
    memory = training_memory(
        weights, activation_bytes, mixed_precision=True, zero_stage=stage, devices=data_shards
    )
    return cost, {use: size / 2**30 for use, size in memory.items()}


# %% [markdown]
# It starts as plain data parallelism, which does not fit. Find two ways to make it fit. Then, with
# `fsdp` ticked and `model_shards` at 1, find the batch at which overlap can hide the network, and
# the batch at which the activations no longer fit. Which `model_shards` is quickest for 4,096 tokens?


# %%
def show_large_step(batch_tokens, model_shards, fsdp):
    cost, gib = large_step(batch_tokens, model_shards, fsdp)
    verdict = "fits" if sum(gib.values()) <= 32 else "does NOT fit"
    uses = ", ".join(f"{use} {size:.1f}" for use, size in gib.items())
    text = f"{sum(gib.values()):.1f} GiB a chip {verdict} in 32 (modelled): {uses}"
    if fsdp and model_shards == 16:
        text += "\nAll 16 chips are along `model`, so FSDP has nothing to cut."
    return text, png(cost_figure(f"One step on {16 // model_shards} by {model_shards}", cost))


explore(
    show_large_step,
    batch_tokens=widgets.SelectionSlider(options=[2**n for n in range(12, 20)], value=2**15),
    model_shards=widgets.SelectionSlider(options=[1, 2, 4, 8, 16]),
    fsdp=widgets.Checkbox(False),
)

# %% [markdown]
# ## Key points
#
# - Every worker runs the same program, so set them up, start them and stop them together.
# - A mesh and a PartitionSpec for each array say where it lives. The collectives follow from those,
#   and the result does not change.
# - Data parallelism shares the arithmetic and the activations, and all-reduces the gradients. FSDP
#   also shares the weights and Adam's state. Both need enough tokens on each chip to hide the network.
# - Tensor parallelism shares the arithmetic and the weights, and sends activations in every layer.
#   It helps when the batch is too small to cut further.
# - Delete the TPU.
#
# ## Read next
#
# - [Sharded Matrices and How to Multiply Them](https://jax-ml.github.io/scaling-book/sharding/), in
#   *How to Scale Your Model*: your `collective_for`, with the all-to-all that it left out.
# - [How to Parallelize a Transformer for Training](https://jax-ml.github.io/scaling-book/training/),
#   in the same book: the best mix of FSDP and tensor parallelism, worked out.
# - [Manual parallelism with shard_map](https://docs.jax.dev/en/latest/notebooks/shard_map.html), in
#   JAX's manual: FSDP one layer at a time, and how to overlap a collective with a product.
#
# ## Your proof
#
# It records the loss curve of the tensor-parallel run on the slice, and what training did to the
# last layer. The grader trains the same model on one device.

# %%
sharded = slice_runs["tensor parallel"]
outputs = proof_outputs(drawn.seed, sharded)
measured = {"step_ms": step_ms["tensor parallel"], "last_loss": sharded["losses"][-1]}
print(LAB.prove(who, inputs, outputs, backend=f"{sharded['device']}, {workers}", measured=measured))
