# %% [markdown]
# # Homework: splitting a model
#
# Do lab `split` first. Here you plan a split for a model and two cards that are drawn from your id,
# and cut a layer by hand (12 points). Then you hand in the lab's proof (8 points). Allow 45 minutes.

# %%
student = ""  # your id in the course, if it is not your login name

# %% locked="load"
import numpy as np

from labproof.labs.split import drawn_problem
from labproof.labs.split.planner import assign
from labproof.lesson.marks import Marks, expect
from labproof.settings import whoami

mine = drawn_problem(whoami(student))
print(f"""Your model: {mine.layers} layers of {mine.layer_mib} MiB, an output layer of {mine.output_mib} MiB.
Its cache: {mine.cache_kib_per_token} KiB for each token in each layer but the output layer, and a context of {mine.context} tokens.
Your cards have {mine.free_mib[0]} and {mine.free_mib[1]} MiB free for these. Card {mine.faster} is the faster.""")

# %% [markdown]
# ## 1. The plan (5 points)
#
# Set `tensor_split` to the two shares for `--tensor-split`, with all layers on the cards. Everything
# must fit, and the faster card must hold as many layers as it can. `assign(layers, shares)` shows
# where llama.cpp would put each layer, and last the output layer.

# %% answer="tensor_split"
### BEGIN SOLUTION
each = mine.layer_mib + mine.context * mine.cache_kib_per_token / 1024
if mine.faster == 0:
    first = mine.free_mib[0] // each
else:
    first = mine.layers - (mine.free_mib[1] - mine.output_mib) // each
tensor_split = [first, mine.layers + 1 - first]
### END SOLUTION


# %% test="test_tensor_split" points=5
def needs(places, with_cache=True):
    """MiB on each card."""
    cache = with_cache * mine.context * mine.cache_kib_per_token / 1024
    sizes = [mine.layer_mib + cache] * mine.layers + [mine.output_mib]
    return np.bincount(places, sizes, minlength=2)


def placed():
    expect(len(tensor_split) == 2, "two shares", tensor_split)
    return assign(mine.layers, tensor_split)


marks = Marks(5)
### BEGIN HIDDEN TESTS
mine = drawn_problem(whoami())  # from the grader's own id for this student
### END HIDDEN TESTS
with marks.part(1, "the weights fit", "count the output layer, which goes on the second card"):
    found = needs(placed(), with_cache=False)
    expect(all(found <= mine.free_mib), f"at most {mine.free_mib} MiB", found)
### BEGIN HIDDEN TESTS
with marks.part(2, "the cache fits too", "each layer brings its cache, for the whole context"):
    expect(all(needs(placed()) <= mine.free_mib), f"at most {mine.free_mib} MiB", needs(placed()))
with marks.part(2, "the faster card is full", "the output layer counts as one in the shares"):
    options = [assign(mine.layers, [n, mine.layers + 1 - n]) for n in range(mine.layers + 2)]
    most = max(each.count(mine.faster) for each in options if all(needs(each) <= mine.free_mib))
    found = placed().count(mine.faster)
    expect(found == most, "as many layers there as fit", f"{found} layers")
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 2. Columns and rows (7 points)
#
# A layer computes `relu(x @ up + up_bias) @ down + down_bias`. Write two functions:
#
# - `shard` returns the four arrays that process `rank` of `world` keeps, in that order. Each matrix
#   must be cut to a `world`-th of its size.
# - `partial` returns what that process computes from `x` and its shard, with no communication.
#
# The sum of all processes' `partial` must be the layer's output.


# %% answer="shard"
def shard(up, up_bias, down, down_bias, rank, world):
    ### BEGIN SOLUTION
    size = len(down) // world
    own = slice(rank * size, (rank + 1) * size)
    return up[:, own], up_bias[own], down[own], down_bias / world
    ### END SOLUTION


def partial(x, up, up_bias, down, down_bias):
    ### BEGIN SOLUTION
    return np.maximum(x @ up + up_bias, 0) @ down + down_bias
    ### END SOLUTION


# %% test="test_shard" points=7
def check(world, first_bias=0, last_bias=0):
    numbers = np.random.default_rng(world)
    x, up, b, down, c = (numbers.normal(size=s) for s in [(3, 6), (6, 24), 24, (24, 6), 6])
    layer = (up, first_bias * b, down, last_bias * c)
    shards = [shard(*(each.copy() for each in layer), rank, world) for rank in range(world)]
    sizes = {np.size(each[place]) for each in shards for place in (0, 2)}
    expect(sizes == {144 // world}, f"matrices of {144 // world} numbers", sizes)
    total = sum(partial(x, *each) for each in shards)
    gap = np.abs(total - np.maximum(x @ up + layer[1], 0) @ down - layer[3]).max()
    expect(gap < 1e-4, "the whole layer's output", f"a difference of {gap:.2g}")


marks = Marks(7)
with marks.part(3, "two processes, no biases", "which cut lets each process apply relu alone?"):
    check(2)
### BEGIN HIDDEN TESTS
with marks.part(1, "three processes", "use world, not 2"):
    check(3)
with marks.part(1, "the first bias", "it belongs to the columns of up"):
    check(2, first_bias=1)
with marks.part(2, "the last bias", "how often does the sum hold it?"):
    check(2, last_bias=1)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 3. Your proof (8 points)
#
# Run lab `split` under your id. Paste its block in the next cell, or leave its `proof.txt` in this
# folder.

# %% [markdown] proof="split" points=8
# The proof is in proof.txt.
