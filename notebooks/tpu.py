# %% [markdown]
# # TPU: one program on sixteen chips
#
# **Question.** A TPU v4-32 is four computers with four chips each. How does one training step run
# on all sixteen, and where does each array live?
#
# **Time.** 50 minutes. You need no TPU: by default the slice is four real JAX processes on this
# machine, with four CPU devices each. Every number is labelled *measured* (just now) or *modelled*
# (from a formula).

# %% tags=["parameters"]
student = ""  # your id in the course; empty means your login name
backend = "auto"  # auto (tpu if tpu_name is set), cpu or tpu
tpu_name = ""  # a TPU VM that `labproof tpu setup` has prepared
zone = ""
project = ""
steps = 30
course = ""  # empty means the one in labproof.toml
term = ""

# %% [markdown]
# ## 1. Getting a slice
#
# **A TPU costs money for every hour that it exists, busy or idle.** In a terminal:
#
# ```sh
# labproof tpu create mine --zone us-central2-b      # --dry-run shows gcloud's command
# labproof tpu setup mine --zone us-central2-b --subnet 10.130.0.0/20
# labproof tpu run mine --zone us-central2-b -- hostname
# labproof tpu tmux mine --zone us-central2-b        # type once, on all four workers
# labproof tpu delete mine --zone us-central2-b      # do not forget
# ```
#
# Try `labproof tpu run local -- hostname` and `labproof tpu tmux local` at no cost.
#
# The workers share no disk, so `setup` has worker 0 share the folder `/nfs_share` with the subnet
# (`gcloud compute networks subnets list` shows yours). Its scripts are in `env/tpu/`. Set-up
# scripts that get passed around often have these three lines. What is wrong with each?
#
# | line | fault |
# |---|---|
# | `sudo echo ... > /etc/exports` | Your own shell opens the file, so it fails. As root it would wipe the other shares. |
# | `chmod 777 /nfs_share` | Anyone on the machine can change the code that all workers run. |
# | `echo source ... >> ~/.bashrc` | It adds a line at each run, and gcloud repeats a command whose connection drops. |

# %%
import statistics

import ipywidgets as widgets
import jax
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from labproof.labs.tpu import LAB, drawn_for, proof_inputs, proof_outputs
from labproof.labs.tpu.tools import (
    Slice,
    batch_of,
    first_params,
    layout_figure,
    loss_of,
    new_optimiser,
    run_steps,
)
from labproof.lesson import bar_figure, drawn_array, explore, loss_figure, png, show, whoami

inputs = proof_inputs(steps)
who = whoami(student, course, term)
drawn = drawn_for(who)
workers = Slice(backend, tpu_name, zone, project)
print(f"{workers}. Drawn for {who.student!r}: {drawn}")

# %% [markdown]
# ## 2. The program
#
# Every worker runs the same program and calls `jax.distributed.initialize`. From then on
# `jax.devices()` lists the devices of all. You arrange them in a **mesh** with named axes, and give
# each array a **PartitionSpec**: for each of its axes, the mesh axis to cut it over, or `None`.
# The step itself says nothing of devices. The compiler adds the communication.
#
# The model is a one-layer flax transformer that learns to continue rows such as 5, 8, 11, 14. The
# function below is sent to the workers, with the imports, variables and other functions of this
# notebook that it uses. So you can change it here.


# %%
def train(seed, steps, model_shards):
    mesh = Mesh(np.array(jax.devices()).reshape(-1, model_shards), ("data", "model"))

    def place(array, spec):
        """Each worker has the whole array here, and hands its own devices their pieces."""
        sharding = NamedSharding(mesh, spec)
        return jax.make_array_from_callback(array.shape, sharding, lambda piece: array[piece])

    def place_weights(array):
        """Cut a matrix by columns over the axis `model`, and keep anything else whole."""
        spec = P(None, "model") if array.ndim == 2 else P()
        return place(np.asarray(array), spec)

    def shardings_of(arrays):
        return jax.tree.map(lambda array: array.sharding, arrays)

    optimiser = new_optimiser()
    whole_params = first_params(drawn_array, seed)
    params = jax.tree.map(place_weights, whole_params)
    state = jax.tree.map(place_weights, optimiser.init(whole_params))

    # A step leaves the weights and Adam's state cut as they were, and gives every device the loss.
    @jax.jit(out_shardings=(shardings_of(params), shardings_of(state), NamedSharding(mesh, P())))
    def step(params, state, tokens):
        loss, gradients = jax.value_and_grad(loss_of)(params, tokens)
        updates, state = optimiser.update(gradients, state)
        return optax.apply_updates(params, updates), state, loss

    batches = []
    for number in range(steps):
        tokens = batch_of(drawn_array, seed, number)
        batches.append(place(tokens, P("data", None)))
    return run_steps(step, params, state, batches)


one_device = workers.run_alone(train, seed=drawn.seed, steps=steps, model_shards=1)
losses = one_device["losses"]
print(f"One device: the loss falls from {losses[0]:.3f} to {losses[-1]:.3f} (measured)")

# %% [markdown]
# ## 3. Cutting the batch, then the weights
#
# With a mesh of 16 by 1, each device has all the weights and a sixteenth of the batch: **data
# parallelism**. The devices average their gradients at each step. With your drawn mesh, the weights
# and Adam's state are cut too, along the axis `model`.
#
# **Predict.** Will either loss curve differ from the one above? In the second run, how many devices
# hold each piece of a weight matrix?


# %%
def train_both_ways():
    return {
        "data parallel": train(drawn.seed, steps, model_shards=1),
        "sharded": train(drawn.seed, steps, model_shards=drawn.model_shards),
    }


by_worker = workers.run(train_both_ways)
for number, worker_runs in enumerate(by_worker):
    print(f"worker {number}: {worker_runs['sharded']['devices']}")

runs = {"one device": one_device, **by_worker[0]}  # all workers have the same losses
for name in ("data parallel", "sharded"):
    gap = np.abs(np.subtract(runs[name]["losses"], one_device["losses"])).max()
    print(f"{name}: the loss differs from one device's by at most {gap:.1e} (measured)")
    show(layout_figure(runs[name]["layouts"]))
show(loss_figure({name: run["losses"] for name, run in runs.items()}))

# %% [markdown]
# The curves agree to rounding. A sharding says where the arithmetic is done, not what it is.
#
# ## 4. What it saves, and what it costs
#
# **Predict.** How much less memory does a device need with your mesh? Is a step on 16 devices
# quicker than on one?

# %%
memory_kib = {name: run["bytes"] / 1024 for name, run in runs.items()}
title = "Weights and Adam's state on one device (measured)"
show(bar_figure(title, "memory (KiB)", memory_kib, digits=0))

# The first step is left out, because it includes compiling.
step_ms = {name: statistics.median(run["step_ms"][1:]) for name, run in runs.items()}
show(bar_figure("One step, median, after compiling (measured)", "time (ms)", step_ms))

# %% [markdown]
# Memory falls with the size of the axis `model`. Time need not fall at all: this model is tiny, and
# on a laptop sixteen devices share a few cores, so the communication is all that you have added.
#
# The cost model tells when it pays. A step does about 6 operations for each weight and token, which
# the devices share. Averaging the gradients sends each weight's 2 bytes round a ring twice, however
# large the batch is. Find the batch at which the two are level.


# %%
def step_time(weights_in_millions, batch_tokens, devices, tflops, link_gb_per_s):
    weights = weights_in_millions * 1e6
    operations = 6 * weights * batch_tokens
    compute_seconds = operations / (devices * tflops * 1e12)
    gradient_bytes = 2 * weights
    bytes_sent = 2 * gradient_bytes * (devices - 1) / devices  # twice round the ring
    exchange_seconds = bytes_sent / (link_gb_per_s * 1e9)
    speedup = compute_seconds * devices / (compute_seconds + exchange_seconds)

    bars = {
        "arithmetic (modelled)": 1e3 * compute_seconds,
        "gradients (modelled)": 1e3 * exchange_seconds,
    }
    figure = bar_figure("One data-parallel step", "time (ms)", bars, unmeasured=list(bars))
    return f"{speedup:.1f} times as fast as one device (modelled)", png(figure)


explore(
    step_time,
    weights_in_millions=widgets.IntSlider(1000, min=10, max=10_000, description="weights (M)"),
    batch_tokens=widgets.SelectionSlider(options=[2**n for n in range(8, 23)], value=2**15),
    devices=widgets.IntSlider(16, min=1, max=256),
    tflops=widgets.IntSlider(200, min=1, max=1000, description="TFLOP/s"),
    link_gb_per_s=widgets.IntSlider(100, min=1, max=600, description="link (GB/s)"),
)

# %% [markdown]
# ## Key points
#
# - Every worker runs the same program. If one is missing, the rest wait, so start and stop them
#   together.
# - A mesh and a PartitionSpec for each array are all that you write. The result does not change.
# - Cutting the batch shares the arithmetic. Cutting the weights shares the memory.
# - More devices help only when each has enough arithmetic to outweigh the communication.
# - Delete the TPU.
#
# ## Your proof
#
# It records the sharded run's loss curve and what training did to the last layer. The grader trains
# the same model on one device.

# %%
sharded = runs["sharded"]
outputs = proof_outputs(drawn.seed, sharded)
measured = {"step_ms": step_ms["sharded"], "last_loss": sharded["losses"][-1]}
print(LAB.prove(who, inputs, outputs, backend=f"{sharded['device']}, {workers}", measured=measured))
