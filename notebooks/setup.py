# %% [markdown]
# # Setup: what can this machine do?
#
# **Question.** Which Python am I running, where do models live, and how fast can this machine
# possibly be?
#
# **Time.** 60 minutes. Every number is labelled *measured* (just now, here) or *modelled* (from a
# formula).
#
# **How every lab works.** Run the cells in order, with Shift+Enter.
#
# - A **prediction** is a box. Write your guess in it, and the measurement then appears beside it.
# - An **exercise** is a function for you to write. Run its cell to see a check, a picture drawn
#   from your code, and hints. A `print` in your function shows for the case in the picture.
# - If you are stuck, go on: the lab uses the kit's version of that function, and says so.

# %% tags=["parameters"]
student = ""  # empty means the id that you gave on the start page
backend = "auto"  # auto, cpu or cuda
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
    latency_figure,
    measure,
    png,
    show,
    watch_cells,
    whoami,
)

watch_cells()  # from here on, a cell tells you if it uses a result that is out of date

# %%
import statistics  # noqa: F401 (for your code)
import time
from functools import partial

import ipywidgets as widgets
import numpy as np
import torch
from safetensors.torch import load_file

from labproof.labs.setup import LAB, drawn_matrices
from labproof.labs.setup.tools import EXERCISES, MINILM, SlowMatrix, examine

# %% [markdown]
# ## 1. The environment and the model cache
#
# An *environment* is one Python with its own packages. A notebook uses the environment of its
# *kernel*, which need not be the one in your terminal. Most "it works in my terminal" problems
# start there. `labproof doctor` makes the checks below in a terminal.

# %%
who = whoami(student, course, term)
for finding in examine():
    print(finding)
print(f"\nYou are {who.student!r} in course {who.course!r}, term {who.term!r}.")

# %% [markdown]
# A model is a few files, downloaded once and kept in a cache. A *revision* names their exact
# content, so everyone in the class computes with the same weights.

# %%
file_size = Prediction(
    "setup",
    "MiniLM has 23 million weights, each a 32-bit float (fp32). How large is their file?",
    unit="MB",
)

# %%
folder = MINILM.fetch()  # hf_hub_download, skipped when the files are already here
weights_file = folder / "model.safetensors"
print(weights_file)
file_size.compare(measured=weights_file.stat().st_size / 1e6, modelled=23 * 4)

# %% [markdown]
# An fp32 number has 4 bytes, and the file holds little else. A cluster's compute nodes often have
# no internet, and its home folders are small. There, point `HF_HOME` at scratch space and run
# `labproof download` on the login node first.
#
# ## 2. What the machine is made of
#
# Every machine in this course has the same three parts:
#
# | part | in a CPU | in a GPU |
# |---|---|---|
# | **arithmetic units** | a few cores, each with vector units | many *streaming multiprocessors* (SMs), with *tensor cores* for matrix products |
# | **fast memory**, small, on the chip | caches, which the hardware fills | caches, and *shared memory*, which the program fills |
# | **slow memory**, large, beside the chip | main memory (DRAM) | high-bandwidth memory (HBM), or GDDR on a desktop card |
#
# A GPU is also a separate computer. Python, on the *host*, only puts work in its queue, and goes on
# before the work is done.
#
# Our work is one real matrix: MiniLM's table of 30,522 *tokens* (words and parts of words) by 384
# numbers. A row of 384 numbers times that table gives a score for each of them, which is how a
# language model ends each step.

# %%
hardware = choose_backend(backend, offered=("auto", "cpu", "cuda"))
tensors = load_file(weights_file, device=str(hardware.device))
table = tensors["embeddings.word_embeddings.weight"]


def word_scores(rows):
    return rows @ table.T


print(f"On {hardware}: a table of {tuple(table.shape)}, {table.nbytes / 1e6:.0f} MB (measured)")

# %% [markdown]
# ## 3. Timing
#
# Three things spoil a timing. The first call is slow, as it loads code and fills caches. A clock
# that is read too early times the queueing, and not the work. And now and then another program
# disturbs one call.
#
# ### Exercise: time a call
#
# Call `work` once without timing it. Then time `repeats` calls, each on its own, and return their
# median. The check gives you a modelled device that has all three faults.


# %% tags=["exercise"]
def time_call(work, wait, clock, repeats):
    """Return the median time of one call of `work`, in milliseconds.

    work()   puts one piece of work in the device's queue, and returns at once
    wait()   returns when the device has finished all that is in its queue
    clock()  returns the time now, in seconds
    """
    raise NotImplementedError


EXERCISES.check(time_call)

# %%
four_rows = Prediction(
    "setup", "Scoring 4 rows is 4 times the arithmetic of 1. How many times as long?", unit="times"
)

# %%
timer = EXERCISES.use("time_call")
median_ms = {}
for count in (1, 4):
    work = partial(word_scores, table[:count])
    # On a GPU, `synchronize` is torch.cuda.synchronize. A CPU has no queue to wait for.
    median_ms[count] = timer(work, hardware.synchronize, time.perf_counter, 9)
four_rows.compare(measured=median_ms[4] / median_ms[1])

# %% [markdown]
# Run that cell a few times: on a busy machine even a median moves. The next section gives a model
# to hold it against. From here on the labs time with `measure`, which does what your function does
# and also keeps each run, to show the spread.
#
# ## 4. Two speed limits
#
# A device can do only so many floating-point operations (FLOPs) a second, and move only so many
# bytes a second between slow and fast memory. It does both at once, so work takes at least as long
# as the slower of the two:
#
# $$t = \max\left(\frac{\text{FLOPs}}{\text{FLOP/s}},\ \frac{\text{bytes}}{\text{bytes/s}}\right)$$
#
# This is the **roofline**. The work's FLOPs for each byte are its **arithmetic intensity**. The
# device's FLOP/s over its bytes/s is its **ridge**. Work whose intensity is below the ridge is
# **memory-bound**, and work above it is **compute-bound**.
#
# ### Exercise: count a matrix product
#
# Count a multiplication and an addition as one FLOP each, and let every sum start from zero. For
# the bytes, take the best case: each matrix is read, or written, exactly once.


# %% tags=["exercise"]
def matmul_cost(m, k, n, value_bytes):
    """Return (FLOPs, bytes moved) for c = a @ b, where a is m by k and b is k by n.

    One value of any of the three takes `value_bytes` bytes.
    """
    raise NotImplementedError


EXERCISES.check(matmul_cost)

# %%
many_rows = Prediction(
    "setup",
    "Scoring 256 rows is 4 times the arithmetic of 64. How many times as long?",
    unit="times",
)

# %%
cost_of = EXERCISES.use("matmul_cost")
roofline = Roofline.of(hardware)  # it times one large product and one large copy
words, width = table.shape

measured = {}
modelled = {}
intensity = {}
for count in (1, 4, 16, 64, 256):
    measured[count] = measure(partial(word_scores, table[:count]), hardware)
    flops, bytes_moved = cost_of(count, width, words, table.element_size())
    modelled[count] = roofline.modelled_ms(flops, bytes_moved)
    intensity[count] = flops / bytes_moved
many_rows.compare(
    measured=measured[256].median_ms / measured[64].median_ms,
    modelled=modelled[256] / modelled[64],
)

# %%
print(f"{roofline}, so the ridge is at {roofline.ridge:.1f} FLOPs a byte")
for count, flops_a_byte in intensity.items():
    limit = "memory" if flops_a_byte < roofline.ridge else "compute"
    print(f"{count:4} rows: {flops_a_byte:5.1f} FLOPs a byte, {limit}-bound (modelled)")
show(latency_figure(measured, modelled, "rows in the batch"))

# %% [markdown]
# Where the dashed line is flat, the device waits for memory: the whole table must be read, for one
# row or for four. Where it climbs, arithmetic is the limit. Dots above the line are normal, since
# no library reaches both limits on every shape, and it may use another method for one row than for
# several. Dots below it mean that part of the table stayed in a cache, or that the machine was busy
# while its limits were measured.
#
# ## 5. Reading each value only once
#
# Your count was the best case. But fast memory cannot hold the matrices, and a product that works
# out one value at a time loads two values for every two FLOPs, however large it is. The cure is a
# **tile**: load a small square of each matrix, and use each value many times while it is there.
#
# ### Exercise: a tiled matrix product
#
# Here `a`, `b` and `c` are in slow memory. They count each value that you move. `a[2:4, 0:2]` loads
# that block as a NumPy array, `c[2:4, 0:2] = block` stores one, and `a.shape` is free. The rules:
#
# - Move no more than `tile` by `tile` values at once.
# - Fast memory holds one tile each of `a`, `b` and `c`. So keep no old tiles, and store a tile of
#   `c` before you begin the next.
# - Store each value of `c` once, and never load it.
# - A side need not be a multiple of `tile`. As in NumPy, a slice that runs past the edge is cut.


# %% tags=["exercise"]
def tiled_matmul(a, b, c, tile):
    """Store a @ b in c, with as few loads as tiles of this size allow. Return nothing.

    You may use `@` on blocks that you have loaded.
    """
    raise NotImplementedError


EXERCISES.check(tiled_matmul)

# %%
fewer_loads = Prediction(
    "setup",
    "Tiles of 32 by 32 hold 16 times as much as 8 by 8. How many times fewer loads do they need?",
    unit="times",
)

# %%
multiply = EXERCISES.use("tiled_matmul")
word_vectors = table[2000:2064].cpu().numpy()  # 64 words, through MiniLM's first query matrix
query = tensors["encoder.layer.0.attention.self.query.weight"].T.cpu().numpy()

loads = {}
for tile in (8, 16, 32, 64):
    a, b, c = SlowMatrix(word_vectors), SlowMatrix(query), SlowMatrix(np.zeros((64, width)))
    multiply(a, b, c, tile)
    loads[tile] = a.loads.sum() + b.loads.sum()
error = np.abs(c.values - word_vectors @ query).max()
print(f"It differs from NumPy's product by at most {error:.1e} (measured)")
fewer_loads.compare(measured=loads[8] / loads[32], modelled=32 / 8)

# %%
bars = {f"tiles of {tile} (measured)": count / 1000 for tile, count in loads.items()}
bars["each value once (modelled)"] = (word_vectors.size + query.size) / 1000
show(bar_figure("Loads from slow memory", "thousands of values", bars, digits=0))

# %% [markdown]
# Each loaded value is used `tile` times, so the loads are $2mkn/\text{tile}$: four times the fast
# memory buys half the traffic. Every fast matrix product is tiled, on a CPU, a GPU or a TPU.
#
# ## 6. The cost model of this course
#
# Later labs add two causes to the roofline. With several devices, **messages** take time: a fixed
# *latency* for each, and then its bytes over the link's *bandwidth*. And some costs are **fixed**,
# such as launching the work.
#
# $$t = t_\text{fixed} + \max(t_\text{arithmetic},\ t_\text{memory},\ t_\text{network})$$
#
# That holds if the device computes while its messages travel, which is called **overlap**. If it
# must wait for them, $t_\text{network}$ moves out of the maximum and is added. Real programs lie
# between the two. And before any of it, the work must **fit**: the weights, and the *activations*
# that are computed from them.
#
# Suppose that the scores must be sent to another machine. For which links does overlap hide the
# sending altogether?


# %%
def scores_sent_away(rows, link_gb_per_s):
    flops, bytes_moved = cost_of(rows, width, words, 4)
    link = Link(latency_seconds=20e-6, bytes_per_second=link_gb_per_s * 1e9)
    cost = roofline.cost(flops, bytes_moved, network_ms=link.modelled_ms(rows * words * 4))
    limit = max(cost.parts, key=cost.parts.get)
    return f"The limit is {limit} (modelled)", png(cost_figure("Scoring and sending", cost))


explore(
    scores_sent_away,
    rows=widgets.SelectionSlider(options=[1, 4, 16, 64, 256, 1024], value=64),
    link_gb_per_s=widgets.FloatLogSlider(1, min=-1, max=2, description="link (GB/s)"),
)

# %% [markdown]
# The sending is hidden as long as the network's bar is shorter than the longer of the other two.
#
# ## Key points
#
# - A notebook's packages are its kernel's. Download a model once, at a fixed revision.
# - To time anything: warm up, wait for the device, repeat, and take the median.
# - Arithmetic intensity below the ridge means memory-bound. A larger batch raises the intensity.
# - Tiles are how a real product comes near to reading each value once.
#
# ## Read next
#
# - [All About Rooflines](https://jax-ml.github.io/scaling-book/roofline/), in *How to Scale Your
#   Model*: the same cost model, with worked problems.
# - [Matrix Multiplication](https://triton-lang.org/main/getting-started/tutorials/03-matrix-multiplication.html),
#   a Triton tutorial: your tiled product as a real GPU kernel.
# - [CUDA semantics](https://docs.pytorch.org/docs/stable/notes/cuda.html#asynchronous-execution),
#   in PyTorch's manual: the queue that you waited for.
#
# ## Your proof
#
# This cell multiplies two matrices drawn from your id and prints a digest of the result. Anyone can
# recompute it: `labproof check FILE --assignment setup --student YOUR_ID`.

# %%
left, right = drawn_matrices(who)
left = torch.from_numpy(left).to(hardware.device)
right = torch.from_numpy(right).to(hardware.device)
product = (left @ right).cpu().numpy()
timing = measure(lambda: left @ right, hardware)
print(
    LAB.prove(who, inputs={}, outputs=product, backend=str(hardware), measured=timing.for_proof())
)
