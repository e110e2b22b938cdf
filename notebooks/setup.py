# %% [markdown]
# # Setup: what can this machine do?
#
# **Question.** Which Python am I running, where do models live, and how fast can this machine
# possibly be?
#
# **Time.** 15 minutes. Every number is labelled *measured* (just now, here) or *modelled* (from a
# formula).

# %% tags=["parameters"]
student = ""  # your id in the course; empty means your login name
backend = "auto"  # auto, cpu or cuda
course = ""  # empty means the one in labproof.toml
term = ""

# %%
from labproof.labs.setup import LAB, drawn_matrices
from labproof.labs.setup.tools import MINILM, examine
from labproof.lesson import Roofline, choose_backend, latency_figure, measure, show, whoami

# %% [markdown]
# ## 1. The environment
#
# An *environment* is one Python with its own packages. A notebook uses the environment of its
# *kernel*, which need not be the one in your terminal. Most "it works in my terminal" problems
# start there.
#
# **Predict.** Does the first line below name your system's Python, or a folder of this course?

# %%
who = whoami(student, course, term)
for finding in examine():
    print(finding)
print(f"\nYou are {who.student!r} in course {who.course!r}, term {who.term!r}.")

# %% [markdown]
# `labproof doctor` makes the same checks in a terminal.
#
# ## 2. The model cache
#
# A model is a few files, downloaded once and kept in a cache. A *revision* names their exact
# content, so everyone in the class computes with the same weights.
#
# **Predict.** Suppose that a model has 23 million parameters of 4 bytes each, as MiniLM does. How
# large is its largest file?

# %%
folder = MINILM.fetch()  # hf_hub_download, skipped when the files are already here
print(folder)
for name in MINILM.files:
    megabytes = (folder / name).stat().st_size / 1e6
    print(f"{megabytes:8.2f} MB (measured)  {name}")

# %% [markdown]
# A cluster's compute nodes often have no internet, and its home folders are small. There, point
# `HF_HOME` at scratch space and run `labproof download` on the login node first.
#
# ## 3. Two speed limits
#
# A device can do only so much arithmetic a second, and move only so many bytes a second. Work
# takes at least as long as the slower of the two:
#
# $$t = \max\left(\frac{\text{FLOPs}}{\text{FLOP/s}},\ \frac{\text{bytes}}{\text{bytes/s}}\right)$$
#
# This *roofline* is the cost model of every lab in the course. To time anything: warm up once,
# wait for the device, repeat, and report the spread.

# %%
import torch

hardware = choose_backend(backend, offered=("auto", "cpu", "cuda"))
roofline = Roofline.of(hardware)
print(f"{hardware}: {roofline}")

# %% [markdown]
# **Predict.** One layer multiplies a batch of rows by a 4096 by 4096 matrix of weights. Do 4 rows
# take 4 times as long as 1 row? Do 256 rows take 4 times as long as 64?

# %%
from functools import partial

weights = torch.rand(4096, 4096, device=hardware.device)
measured = {}
modelled = {}
for count in (1, 4, 16, 64, 256):
    rows = torch.rand(count, 4096, device=hardware.device)
    measured[count] = measure(partial(torch.matmul, rows, weights), hardware)
    flops = 2 * count * weights.numel()  # a multiplication and an addition, for each row and weight
    modelled[count] = roofline.modelled_ms(flops, bytes_moved=weights.nbytes)
show(latency_figure(measured, modelled, "rows in the batch"))

# %% [markdown]
# Where the dashed line is flat, the device waits for memory: all the weights must be read, for one
# row or for four. Where it climbs, arithmetic is the limit. Your dots may lie well above the line,
# since no library reaches both limits on every shape. Accelerators raise both limits.
#
# ## Key points
#
# - A notebook's packages are its kernel's, not your terminal's.
# - Download a model once, at a fixed revision, before you go to a node with no internet.
# - Small batches wait for memory; large ones wait for arithmetic.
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
