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
from labproof.labs.tpu.figures import layout_figure
from labproof.labs.tpu.model import batch_of, first_params, loss_of, new_optimiser, run_steps
from labproof.labs.tpu.slice import Slice
from labproof.lesson.drawn_numbers import drawn_array
from labproof.lesson.figures import bar_figure, loss_figure, png, show
from labproof.lesson.widgets import explore
from labproof.settings import whoami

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
# function below is sent to the workers, so you can change it here.


# %%
def train(seed, steps, model_shards):
    mesh = Mesh(np.array(jax.devices()).reshape(-1, model_shards), ("data", "model"))

    def place(array, spec):
        """Each worker has the whole array here, and hands its own devices their pieces."""
        return jax.make_array_from_callback(
            array.shape, NamedSharding(mesh, spec), array.__getitem__
        )

    def place_weights(array):
        return place(np.asarray(array), P(None, "model") if array.ndim == 2 else P())

    optimiser, params = new_optimiser(), first_params(drawn_array, seed)
    params, state = jax.tree.map(place_weights, (params, optimiser.init(params)))
    layout = jax.tree.map(lambda array: array.sharding, (params, state))

    @jax.jit(out_shardings=(*layout, NamedSharding(mesh, P())))
    def step(params, state, tokens):
        loss, gradients = jax.value_and_grad(loss_of)(params, tokens)
        updates, state = optimiser.update(gradients, state)
        return optax.apply_updates(params, updates), state, loss

    batches = (place(batch_of(drawn_array, seed, n), P("data", None)) for n in range(steps))
    return run_steps(step, params, state, batches)


runs = {"one device": workers.run_alone(train, seed=drawn.seed, steps=steps, model_shards=1)}
first, *_, last = runs["one device"]["losses"]
print(f"One device: the loss falls from {first:.3f} to {last:.3f} (measured)")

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
def both(seed, steps, model_shards):
    return [train(seed, steps, 1), train(seed, steps, model_shards)]


results = workers.run(both, train, seed=drawn.seed, steps=steps, model_shards=drawn.model_shards)
for number, (run, _) in enumerate(results):
    print(f"worker {number}: {run['devices']}")
runs["data parallel"], runs["sharded"] = results[0]
for name in ("data parallel", "sharded"):
    gap = np.abs(np.subtract(runs[name]["losses"], runs["one device"]["losses"])).max()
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
memory = {name: run["bytes"] / 1024 for name, run in runs.items()}
show(bar_figure("Weights and Adam's state on one device (measured)", "memory (KiB)", memory, 0))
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
    compute = 6 * weights * batch_tokens / (devices * tflops * 1e12)
    exchange = 2 * 2 * weights * (devices - 1) / devices / (link_gb_per_s * 1e9)
    bars = {"arithmetic (modelled)": 1e3 * compute, "gradients (modelled)": 1e3 * exchange}
    speedup = compute * devices / (compute + exchange)
    figure = bar_figure("One data-parallel step", "time (ms)", bars)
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
run = runs["sharded"]
measured = {"step_ms": step_ms["sharded"], "last_loss": run["losses"][-1]}
outputs = proof_outputs(drawn.seed, run)
print(LAB.prove(who, inputs, outputs, backend=f"{run['device']}, {workers}", measured=measured))
