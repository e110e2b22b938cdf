# %% [markdown]
# # Homework: the rest of a sharded training step
#
# Do lab `tpu` first. There JAX wrote the backward pass and the optimiser for you, and you chose
# the mesh with sliders. Here you do all three yourself. Allow two to three hours. You need no TPU.
#
# | | | points |
# |---|---|---|
# | 1 | the backward pass of a sharded layer, in a layout that is drawn for you | 14 |
# | 2 | an optimiser on sharded state, also drawn for you | 14 |
# | 3 | the best mesh, with recomputation | 8 |
# | 4 | your backward pass beside XLA's, explained | 6 |
# | 5 | the lab's proof | 8 |
#
# **Checked now:** each test cell runs a worked example, and in problems 1 and 2 the simulated mesh
# too. That is 1 point a problem.
# **Checked later:** the grader runs your functions on generated cases that you have not seen, and
# checks your proof. A person marks what you write. Costs are counted, and nothing is timed.

# %%
student = ""  # empty means the id that you gave on the start page

# %% locked="load"
import math

import numpy as np
import tpu_checks as checks
from tpu_checks import all_gather, all_reduce, reduce_scatter

from labproof.labs.tpu import drawn_for
from labproof.lesson import Link, Marks, Roofline, holds_on_generated_cases, whoami

# %% [markdown]
# ## The simulated mesh
#
# Problems 1 and 2 run on a mesh with the axes `data` and `model`. As under `jax.shard_map`, your
# function runs once on every device, and gets only that device's shards, as NumPy arrays. To reach
# the others it **yields** a collective. It waits there until all the devices have asked for the
# same one, and then goes on with the result.
#
# | you write | you get | a device sends |
# |---|---|---|
# | `yield all_gather(x, "data", side)` | the `x` of all devices along `data`, joined along `side`: 0 for rows, 1 for columns | G(N-1)/N |
# | `yield reduce_scatter(x, "data", side)` | the sum of their `x`, cut along `side`: this device's piece of it | G(N-1)/N |
# | `yield all_reduce(x, "data")` | the sum of their `x` | 2G(N-1)/N |
# | `yield all_reduce(x, "data", "max")` | the largest of their `x`, entry by entry | 2G(N-1)/N |
#
# As in the lab, N devices take part, and G is the bytes of the whole array: after an all-gather,
# and before the others. Every number counts as 4 bytes.
#
# - In place of `"data"` you can give `"model"`, or a tuple of both for one collective among all
#   devices, whose pieces are in the order that the same tuple gives in a spec. `None` names no axis,
#   so a spec such as `(None, "model")` will do too. A collective in which nothing leaves a device
#   is free, and is not counted.
# - `all_reduce` also takes a list or a dictionary of arrays or numbers, and returns the same kind.
#   That is one collective, as in `jax.lax.psum`.
# - Python allows no `yield` inside a comprehension. A helper that yields is called with
#   `result = yield from helper(...)`.
# - Real devices share no memory, so pass nothing between them in a global variable.
#
# Here six devices find the sum of each row of a matrix that is cut by `("data", "model")`.


# %%
def row_sums(shard):
    return (yield all_reduce(shard.sum(axis=1), "model"))


def try_row_sums(mesh_shape, whole):
    def arguments_for(coords):
        return [checks.shard_of(whole, ("data", "model"), mesh_shape, coords)]

    results, bytes_sent = checks.run_on_mesh(row_sums, mesh_shape, arguments_for)
    for coords, result in zip(checks.devices_of(mesh_shape), results, strict=True):
        print(coords, result)
    print(f"Each device sent {sum(bytes_sent):.1f} bytes (modelled).")


try_row_sums({"data": 2, "model": 3}, np.arange(24).reshape(4, 6))

# %% [markdown]
# ## 1. The backward pass of a sharded MLP (14 points)
#
# An MLP computes `out = relu(x @ up) @ down`. Here `x` is tokens by width, `up` is width by hidden,
# and `down` is hidden by width. The backward pass gets `d_out`, the loss's gradient for `out`. To
# save memory the forward pass kept only `x`, as it does under `jax.checkpoint`, so the hidden layer
# is computed again. On one device that is:
#
# ```text
# before   = x @ up                           d_x    = d_before @ up.T
# after    = before * (before > 0)            d_up   = x.T @ d_before
# d_before = (d_out @ down.T) * (before > 0)  d_down = after.T @ d_out
# ```
#
# For example, `x = [[1, 2]]`, `up = [[1, -1], [1, 0]]`, `down = [[1, 2], [3, 4]]` and
# `d_out = [[1, 1]]` give `d_x = [[3, 3]]`, `d_up = [[3, 0], [6, 0]]` and `d_down = [[3, 3], [0, 0]]`.
#
# Write `mlp_backward` for the layout below. For each product, ask what you asked in the lab's
# `collective_for`. Specs read as in the lab, and every cut divides its side exactly. Use only
# operators and methods, such as `@`, `*`, `>` and `.T`. Call no `np.` function, and assign to no
# entries of an array. Then section 4 can hand the same code to JAX.
#
# There is a **limit** on the bytes that a device sends. In it, d and m are the sizes of `data` and
# `model`. A is the bytes of the whole `x`, W of the whole `up`, and H of the whole `before`. Your
# layout is shown at some *sample sizes*: a mesh of 2 by 2, 8 tokens, a width of 4 and a hidden
# width of 16.
#
# Checked later: a right `d_x` (3 points) and right `d_up` and `d_down` (4), each within twice the
# limit, and all three within the limit itself (6).

# %% [markdown] task="mlp_layout" variant="fsdp_tensor"
# **FSDP with tensor parallelism**, the mix that *How to Scale Your Model* works out for large
# models. No array has a copy anywhere.
#
# | arrays | spec | a shard, at the sample sizes |
# |---|---|---|
# | `x`, `d_out`, `d_x` | `("data", "model")` | 4 by 2 |
# | `up`, `d_up` | `("data", "model")` | 2 by 8 |
# | `down`, `d_down` | `("model", "data")` | 8 by 2 |
#
# The limit is (3A(m-1) + 4W(d-1)) / (dm), which is 352 bytes at the sample sizes.

# %% [markdown] task="mlp_layout" variant="hybrid"
# **Hybrid sharding**, which PyTorch's FSDP calls `HYBRID_SHARD`. Every device has tokens of its
# own. The weights are cut along `model` (in PyTorch, within a node) and copied along `data`.
#
# | arrays | spec | a shard, at the sample sizes |
# |---|---|---|
# | `x`, `d_out`, `d_x` | `(("data", "model"), None)` | 2 by 4 |
# | `up`, `d_up` | `("model", None)` | 2 by 16 |
# | `down`, `d_down` | `(None, "model")` | 16 by 2 |
#
# The limit is 4W(dm-1) / (dm), which is 768 bytes at the sample sizes.

# %% [markdown] task="mlp_layout" variant="megatron"
# **Megatron's cuts, with two of its ways to save memory.** The `x` that was kept is cut along
# `model` too, as with `--distribute-saved-activations`. And as with its distributed optimiser, a
# device ends up with only the part of each weight's gradient that it will update.
#
# | arrays | spec | a shard, at the sample sizes |
# |---|---|---|
# | `x` | `("data", "model")` | 4 by 2 |
# | `d_out`, `d_x` | `("data", None)` | 4 by 4 |
# | `up` | `(None, "model")` | 4 by 8 |
# | `down` | `("model", None)` | 8 by 4 |
# | `d_up` | `("data", "model")` | 2 by 8 |
# | `d_down` | `(("model", "data"), None)` | 4 by 4 |
#
# The limit is (3A(m-1) + 2W(d-1)) / (dm), which is 224 bytes at the sample sizes.

# %% [markdown] task="mlp_layout" variant="stationary"
# **Two-dimensional tensor parallelism.** Each matrix is cut along both axes and stays where it is.
# [Pope and others](https://arxiv.org/abs/2211.05102) ran PaLM's inference on TPUs in this way, and
# call it *2D weight-stationary*. Every device works on all the tokens, so here `data` is only the
# name of an axis.
#
# | arrays | spec | a shard, at the sample sizes |
# |---|---|---|
# | `x`, `d_out`, `d_x` | `(None, ("data", "model"))` | 8 by 1 |
# | `up`, `d_up` | `("data", "model")` | 2 by 8 |
# | `down`, `d_down` | `("model", "data")` | 8 by 2 |
#
# The limit is (3A(m-1) + 4H(d-1)) / (dm), which is 608 bytes at the sample sizes.


# %% answer="mlp_backward"
def mlp_backward(x, up, down, d_out):
    """Return this device's shards of (d_x, d_up, d_down), given its shards of the four inputs."""
    ### BEGIN SOLUTION
    if mlp_layout == "fsdp_tensor":
        # Every product is to see the whole width, and keep its share of the hidden width.
        x = yield all_gather(x, "model", 1)
        d_out = yield all_gather(d_out, "model", 1)
        up = yield all_gather(up, "data", 0)
        down = yield all_gather(down, "data", 1)
    elif mlp_layout == "hybrid":
        up = yield all_gather(up, "model", 0)
        down = yield all_gather(down, "model", 1)
    elif mlp_layout == "megatron":
        x = yield all_gather(x, "model", 1)
    elif mlp_layout == "stationary":
        # The width stays cut along `data`, as it is in the weights.
        x = yield all_gather(x, "model", 1)
        d_out = yield all_gather(d_out, "model", 1)

    before = x @ up
    d_after = d_out @ down.T
    if mlp_layout == "stationary":
        # Both are partial sums, and the relu needs the total.
        before, d_after = yield all_reduce([before, d_after], "data")
    after = before * (before > 0)
    d_before = d_after * (before > 0)
    d_x, d_up, d_down = d_before @ up.T, x.T @ d_before, after.T @ d_out

    if mlp_layout == "fsdp_tensor":
        d_x = yield reduce_scatter(d_x, "model", 1)
        d_up = yield reduce_scatter(d_up, "data", 0)
        d_down = yield reduce_scatter(d_down, "data", 1)
    elif mlp_layout == "hybrid":
        # Scattering first leaves only a shard to send along `data`.
        d_up = yield reduce_scatter(d_up, "model", 0)
        d_down = yield reduce_scatter(d_down, "model", 1)
        d_up, d_down = yield all_reduce([d_up, d_down], "data")
    elif mlp_layout == "megatron":
        d_x = yield all_reduce(d_x, "model")
        d_up = yield reduce_scatter(d_up, "data", 0)
        d_down = yield reduce_scatter(d_down, "data", 0)
    elif mlp_layout == "stationary":
        d_x = yield reduce_scatter(d_x, "model", 1)
    return d_x, d_up, d_down
    ### END SOLUTION


# %% test="test_mlp_backward" points=14
marks = Marks(14)
with marks.part(
    1,
    "the example, and on a mesh the same gradients as on one device, within the limit",
    "write down the spec of each product's result, and whether it is still a partial sum",
):
    checks.check_backward_example(mlp_backward, mlp_layout)
    check = checks.backward_as_on_one_device(mlp_backward, mlp_layout)
    holds_on_generated_cases(check, checks.mlp_case, cases=4)
### BEGIN HIDDEN TESTS
from private.references import backward_check

with marks.part(
    3,
    "d_x, within twice the limit",
    "follow d_x back through its products, and find those that sum over a side that is cut",
):
    check = backward_check(mlp_backward, mlp_layout, ["d_x"], times_the_limit=2)
    holds_on_generated_cases(check, checks.mlp_case, cases=5)
with marks.part(
    4,
    "d_up and d_down, within twice the limit",
    "a weight's gradient sums over all tokens, so ask which devices have the others",
):
    check = backward_check(mlp_backward, mlp_layout, ["d_up", "d_down"], times_the_limit=2)
    holds_on_generated_cases(check, checks.mlp_case, cases=5)
with marks.part(
    6,
    "all three gradients, within the limit",
    "once the values are right, look for an array that travels twice, or is larger than it need be",
):
    check = backward_check(mlp_backward, mlp_layout, checks.GRADIENTS, times_the_limit=1)
    holds_on_generated_cases(check, checks.mlp_case, cases=5)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 2. An optimiser on sharded state (14 points)
#
# Adam treats each weight by itself, so a device can update its shard alone. Clipping and many other
# optimisers need a figure of a whole row, matrix or model. Write one step of such an optimiser. It
# must give what it would give on one device, where it does this:
#
# 1. **Clip.** The *norm* of some numbers is the square root of the sum of their squares. Take one
#    norm of all the gradients together, and multiply each by `min(1, max_norm / norm)`.
# 2. For each matrix `w`, with its clipped gradient `g`, work out its new state and an `update`, by
#    the rule below. Its new weights are `w - 0.1 * update`.
#
# Each matrix has its own spec, of two entries. Each entry is `None`, `"data"` or `"model"`, and no
# axis occurs twice. Along an axis that its spec does not name, devices hold **copies** of a shard.
# The gradients are already summed over the batch, and are cut and copied as their weights are.
# Nothing that you divide by is 0. You may use `np.` functions here.
#
# No matrix may be gathered: the only collective here is `all_reduce`. The messages are small, so
# it is their latency that counts. Use **at most 12 all-reduces**, however many matrices there are.
#
# In the example there is one matrix, `w = [[1, 2], [2, 4]]`, and its state is all ones. Its gradient
# `[[2, 4], [8, 4]]` has a norm of 10, and `max_norm` is 5, so `g = [[1, 2], [4, 2]]`.
#
# Checked later, with any number of all-reduces: a mesh with no copies (3 points), any specs with
# gradients too small to be clipped (3), and any specs with clipping (3). Then 18 matrices with at
# most 12 all-reduces (4).

# %% [markdown] task="update_rule" variant="adafactor"
# **Adafactor** (`optax.adafactor`), with which T5 was trained. In place of Adam's average
# square for each weight, it keeps one for each row and one for each column. This is its core:
#
# ```text
# rows    = 0.9 * rows    + 0.1 * (the mean of g**2 in each row)
# columns = 0.9 * columns + 0.1 * (the mean of g**2 in each column)
# update  = g / sqrt(rows * columns / (the mean of all of rows))     with the new rows and columns
# ```
#
# A matrix's state is `[rows, columns]`. For an r by c matrix they are r by 1 and 1 by c, and their
# specs are `(spec[0], None)` and `(None, spec[1])`.
#
# In the example, the new `rows` are `[[1.15], [1.9]]`, the new `columns` are `[[1.75, 1.3]]`, and
# the new weights are `[[0.913, 1.798], [1.7291, 3.8428]]`.

# %% [markdown] task="update_rule" variant="lamb"
# **LAMB** (`optax.lamb`), which trained BERT on TPUs with very large batches. It takes
# Adam's direction, and gives each matrix a step in proportion to its own norm. This is its core:
#
# ```text
# m = 0.9 * m + 0.1 * g
# v = 0.99 * v + 0.01 * g**2
# direction = m / sqrt(v) + 0.01 * w                        with the new m and v
# update = direction * norm(w) / norm(direction)            both norms are of the whole matrix
# ```
#
# A matrix's state is `[m, v]`. Both have the shape and the spec of the matrix.
#
# In the example, the new `m` is `[[1, 1.1], [1.3, 1.1]]`, the new `v` is
# `[[1, 1.03], [1.15, 1.03]]`, and the new weights are `[[0.7746, 1.7537], [1.725, 3.7492]]`.

# %% [markdown] task="update_rule" variant="muon"
# **Muon** (`optax.contrib.muon`). It makes the momentum of each matrix nearly orthogonal, by rounds
# of matrix products. This is its core, with three rounds in place of the usual five:
#
# ```text
# m = 0.95 * m + g
# update = m / norm(m)                                      the norm of the whole new m
# three times:
#     gram = update @ update.T
#     update = 3.4445 * update + (-4.775 * gram + 2.0315 * gram @ gram) @ update
# ```
#
# A matrix's state is `[m]`, a list of one array with the shape and the spec of the matrix. In your
# cases a spec cuts the rows, the columns or neither, but never both. Starting from the transpose of
# `m` gives the transpose of `update`.
#
# In the example, the new `m` is `[[1.95, 2.95], [4.95, 2.95]]`, and the new weights are
# `[[1.0156, 1.9216], [1.9266, 3.9964]]`.

# %% [markdown] task="update_rule" variant="sm3"
# **SM3** (`optax.sm3`), which Google made to save the optimiser's memory. In place of a sum of
# squares for each weight, it keeps an upper bound for each row and for each column. This is its core:
#
# ```text
# v = minimum(rows, columns) + g**2        entry by entry, with the old rows and columns
# update  = g / sqrt(v)
# rows    = the largest v in each row
# columns = the largest v in each column
# ```
#
# A matrix's state is `[rows, columns]`. For an r by c matrix they are r by 1 and 1 by c, and their
# specs are `(spec[0], None)` and `(None, spec[1])`.
#
# In the example, the new `rows` are `[[5], [17]]`, the new `columns` are `[[17, 5]]`, and the new
# weights are `[[0.9293, 1.9106], [1.903, 3.9106]]`.


# %% answer="sharded_update"
def sharded_update(weights, gradients, state, specs, mesh_shape, max_norm):
    """Return (this device's new weights, its new state), as two dictionaries by name.

    weights, gradients  by name, this device's shard of each matrix and of its gradient
    state               by name, a list of this device's shards of that matrix's state
    specs               by name, a pair such as ("data", None)
    mesh_shape          the size of each axis, such as {"data": 2, "model": 3}
    """

    ### BEGIN SOLUTION
    def share_of_squares(shard, name):
        # A sum over the whole mesh meets each copy of a shard, so divide by their number.
        copies = math.prod(size for axis, size in mesh_shape.items() if axis not in specs[name])
        return (shard**2).sum() / copies

    def across(side, values, combine="sum"):
        # All the matrices that one axis cuts on this side share an all-reduce.
        values = dict(values)
        for axis in mesh_shape:
            bucket = {name: values[name] for name in values if specs[name][side] == axis}
            values |= yield all_reduce(bucket, axis, combine)
        return values

    everywhere = ("data", "model")
    squares = sum(share_of_squares(gradients[name], name) for name in specs)
    norm = np.sqrt((yield all_reduce(squares, everywhere)))
    clipped = {name: g * min(1, max_norm / norm) for name, g in gradients.items()}

    updates, new_state = {}, {}
    if update_rule == "adafactor":

        def means(side, arrays):
            local = {name: array.mean(side, keepdims=True) for name, array in arrays.items()}
            totals = yield from across(side, local)
            return {name: totals[name] / mesh_shape.get(specs[name][side], 1) for name in totals}

        squared = {name: g**2 for name, g in clipped.items()}
        row_means = yield from means(1, squared)
        column_means = yield from means(0, squared)
        rows = {name: 0.9 * state[name][0] + 0.1 * row_means[name] for name in specs}
        overall = yield from means(0, rows)
        for name, g in clipped.items():
            columns = 0.9 * state[name][1] + 0.1 * column_means[name]
            updates[name] = g / np.sqrt(rows[name] * columns / overall[name])
            new_state[name] = [rows[name], columns]
    elif update_rule == "lamb":
        directions, shares = {}, {}
        for name, g in clipped.items():
            m, v = state[name]
            m, v = new_state[name] = [0.9 * m + 0.1 * g, 0.99 * v + 0.01 * g**2]
            directions[name] = m / np.sqrt(v) + 0.01 * weights[name]
            shares[name] = [share_of_squares(a, name) for a in (weights[name], directions[name])]
        totals = yield all_reduce(shares, everywhere)
        for name, (of_weights, of_direction) in totals.items():
            updates[name] = directions[name] * np.sqrt(of_weights / of_direction)
    elif update_rule == "muon":
        new_state = {name: [0.95 * state[name][0] + g] for name, g in clipped.items()}
        shares = {name: share_of_squares(m, name) for name, (m,) in new_state.items()}
        totals = yield all_reduce(shares, everywhere)
        updates = {name: m / np.sqrt(totals[name]) for name, (m,) in new_state.items()}
        for _ in range(3):
            # The product must sum over the side that is cut, so that shards give partial sums.
            grams = {name: u.T @ u if specs[name][0] else u @ u.T for name, u in updates.items()}
            for axis in mesh_shape:
                bucket = {name: grams[name] for name in specs if axis in specs[name]}
                grams |= yield all_reduce(bucket, axis)
            for name, u in updates.items():
                factor = -4.775 * grams[name] + 2.0315 * grams[name] @ grams[name]
                updates[name] = 3.4445 * u + (u @ factor if specs[name][0] else factor @ u)
    elif update_rule == "sm3":
        rows, columns = {}, {}
        for name, g in clipped.items():
            v = np.minimum(*state[name]) + g**2
            updates[name] = g / np.sqrt(v)
            rows[name], columns[name] = v.max(1, keepdims=True), v.max(0, keepdims=True)
        rows = yield from across(1, rows, "max")
        columns = yield from across(0, columns, "max")
        new_state = {name: [rows[name], columns[name]] for name in specs}
    return {name: w - 0.1 * updates[name] for name, w in weights.items()}, new_state
    ### END SOLUTION


# %% test="test_sharded_update" points=14
marks = Marks(14)
with marks.part(
    1,
    "the example, and on a mesh the same step as on one device, in at most 12 all-reduces",
    "for each sum, mean or largest value, ask which devices hold other entries and which copies",
):
    checks.check_update_example(sharded_update, update_rule)
    check = checks.update_as_on_one_device(sharded_update, update_rule)
    holds_on_generated_cases(check, checks.update_cases(update_rule, matrices=2), cases=2)
    holds_on_generated_cases(check, checks.update_cases(update_rule, matrices=18), cases=1)
### BEGIN HIDDEN TESTS
from private.references import fsdp_case, update_check

with marks.part(
    3,
    "a mesh with no copies",
    "find each figure in the rule that needs entries from other devices",
):
    holds_on_generated_cases(update_check(sharded_update, update_rule), fsdp_case, cases=3)
with marks.part(
    3,
    "any specs, with gradients too small to be clipped",
    "look at the spec of the matrix that failed, and at the axes along which you reduce for it",
):
    cases = checks.update_cases(update_rule, matrices=7, max_norms=[100])
    holds_on_generated_cases(update_check(sharded_update, update_rule), cases, cases=2)
with marks.part(
    3,
    "any specs, with clipping",
    "each entry of each gradient must count exactly once in the norm",
):
    cases = checks.update_cases(update_rule, matrices=7)
    holds_on_generated_cases(update_check(sharded_update, update_rule), cases, cases=2)
with marks.part(
    4,
    "18 matrices in at most 12 all-reduces",
    "once the values are right, ask which of your all-reduces need not wait for each other",
):
    check = update_check(sharded_update, update_rule, counts_collectives=True)
    holds_on_generated_cases(check, checks.update_cases(update_rule, matrices=18), cases=1)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 3. The best mesh (8 points)
#
# Before a large run, someone must choose its mesh, and how much to recompute. This problem extends
# the cost model of the lab's section 8 to three axes. The batch is cut along both `data` and `fsdp`.
# Tensor parallelism cuts every matrix along `model`. What that leaves is cut again along `fsdp`, and
# copied along `data`. The first `recomputed` layers keep only their input, and run their forward
# pass again when the backward pass reaches them. (Megatron calls this `--recompute-method block`.)
#
# **A plan** is `(data, fsdp, model, recomputed)`. The three sizes multiply to `chips`. `model` must
# divide `heads`, and `data * fsdp` must divide `rows`, the batch's rows of `length` tokens each.
# `recomputed` is from 0 to `layers - 1`. A layer has `12 * width**2` weights. A chip multiplies its
# own tokens by `12 * width**2 / model` of them, which we call its *part* of the layer.
#
# **A chip holds** these, and a plan fits if their sum is at most `hbm_bytes`:
#
# - 16 bytes for each weight that it stores, which covers the gradient and Adam's state;
# - if `fsdp` is over 1, its part of one layer as well, gathered, in bf16;
# - for each of its tokens, 16 vectors of the model's width in each layer, but only 1 in a recomputed
#   layer. They are in bf16, and cut along `model`.
#
# **A step takes** the sum of these, since nothing overlaps. At these sizes HBM is never the limit,
# so leave its traffic out. All messages are in bf16.
#
# - Arithmetic: as in the lab, 2 FLOPs for each weight and token in a forward pass, and 4 in a
#   backward pass.
# - Along `fsdp`, for each layer by itself: two all-gathers and one reduce-scatter of the chip's part.
#   Recomputing uses the weights that were gathered for the backward pass.
# - Along `data`, once a step: one all-reduce of the gradients of all the weights that the chip stores.
# - Along `model`, in every pass through a layer, forward or backward: two all-reduces, each of one
#   vector of the whole width for each of the chip's tokens.
#
# For the times, use `chip.modelled_ms(flops, 0)`, `ici.all_gather_ms(G, N)` and
# `ici.all_reduce_ms(G, N)`. A reduce-scatter takes as long as an all-gather. Return the quickest
# plan that fits, with its time, or `None` if none fits. Of equally quick plans any will do. Do not
# round the time.
#
# For example, take 24 layers of width 4,096 with 32 heads, and 32 rows of 2,048 tokens, on 16 chips:
#
# | `hbm_bytes` | the best plan | bytes held | `step_ms` |
# |---|---|---|---|
# | `64 * 10**9` | `(8, 1, 2, 0)` | 51,539,607,552 | 763.08 |
# | `32 * 10**9` | `(4, 2, 2, 1)` | 31,910,264,832 | 825.82 |
# | `16 * 10**9` | `(1, 8, 2, 4)` | 15,904,800,768 | 893.46 |
#
# The second plan spends 437.81 ms on arithmetic, 161.13 along `fsdp`, 80.54 along `data` and 146.34
# along `model`. All these figures are modelled.
#
# Checked later: jobs with memory to spare (2 points), jobs whose best plan uses FSDP (2), and jobs
# whose best plan recomputes, or for which nothing fits (3).

# %% locked="hardware"
chip = Roofline(flops_per_second=275e12, bytes_per_second=1200e9)  # a TPU v4, as quoted in the lab
ici = Link(latency_seconds=1e-6, bytes_per_second=45e9)


# %% answer="best_mesh"
def best_mesh(layers, width, heads, rows, length, chips, hbm_bytes):
    """Return (data, fsdp, model, recomputed, step_ms) for the quickest plan that fits, or None."""
    ### BEGIN SOLUTION
    divisors = [size for size in range(1, chips + 1) if chips % size == 0]
    plans = []
    for model in divisors:
        for fsdp in divisors:
            data, left_over = divmod(chips, model * fsdp)
            if left_over or heads % model or rows % (data * fsdp):
                continue
            tokens = rows * length / (data * fsdp)
            in_part = 12 * width**2 / model
            stored = layers * in_part / fsdp
            gathered_bytes = 2 * in_part if fsdp > 1 else 0
            for recomputed in range(layers):
                vectors = 16 * (layers - recomputed) + recomputed
                activation_bytes = 2 * vectors * tokens * width / model
                if 16 * stored + gathered_bytes + activation_bytes > hbm_bytes:
                    continue
                ms = chip.modelled_ms((6 * layers + 2 * recomputed) * in_part * tokens, 0)
                ms += 3 * layers * ici.all_gather_ms(2 * in_part, fsdp)
                ms += ici.all_reduce_ms(2 * stored, data)
                passes = 2 * layers + recomputed
                ms += 2 * passes * ici.all_reduce_ms(2 * tokens * width, model)
                plans.append((data, fsdp, model, recomputed, ms))
                break  # recomputing more would only be slower
    return min(plans, key=lambda plan: plan[4], default=None)
    ### END SOLUTION


# %% test="test_best_mesh" points=8
marks = Marks(8)
with marks.part(
    1, "the examples", "print your figures for the plan in the table, and compare each"
):
    job = {"layers": 24, "width": 4096, "heads": 32, "rows": 32, "length": 2048, "chips": 16}
    checks.check_plan_example(best_mesh, job, 64 * 10**9, (8, 1, 2, 0, 763.08))
    checks.check_plan_example(best_mesh, job, 32 * 10**9, (4, 2, 2, 1, 825.82))
    checks.check_plan_example(best_mesh, job, 16 * 10**9, (1, 8, 2, 4, 893.46))
### BEGIN HIDDEN TESTS
from private.references import job_cases, plan_check

with marks.part(2, "memory to spare", "try every mesh that the rules allow, and no other"):
    holds_on_generated_cases(plan_check(best_mesh), job_cases("roomy"), cases=10)
with marks.part(
    2,
    "the best plan uses FSDP",
    "tell the weights that a chip stores from those that it multiplies by",
):
    holds_on_generated_cases(plan_check(best_mesh), job_cases("fsdp"), cases=10)
with marks.part(
    3,
    "the best plan recomputes, or nothing fits",
    "list all that a second forward pass costs, and what a recomputed layer still keeps",
):
    cases = job_cases("recomputed", "recomputed", "recomputed", "impossible")
    holds_on_generated_cases(plan_check(best_mesh), cases, cases=20)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# This cell has no points. It plans a model that is drawn from your id for a v4-32, as the batch grows.


# %%
def show_plans(drawn):
    heads = drawn.width // 128
    print(
        f"{drawn.layers} layers of width {drawn.width} with {heads} heads, on 16 chips (modelled):"
    )
    for rows in (16, 64, 256, 1024):
        plan = best_mesh(drawn.layers, drawn.width, heads, rows, 2048, 16, 32 * 2**30)
        text = "data {}, fsdp {}, model {}, recomputed {}: {:.0f} ms"
        print(f"{rows:5} rows:", text.format(*plan) if plan else "nothing fits")


if not checks.is_grading():
    try:
        show_plans(drawn_for(whoami(student)))
    except NotImplementedError:
        print("Write best_mesh first.")

# %% [markdown]
# ## 4. Your backward pass beside XLA's (6 points)
#
# This cell runs your `mlp_backward` in real JAX, under `jax.shard_map`, on the 16 CPU devices and the
# mesh that you had in the lab. It also gives XLA nothing but the forward pass and your layout's specs,
# and lets it choose the collectives. It then reads both compiled programs. Run it, and leave its
# output in the notebook.


# %%
def compare_with_xla(model_shards, width=256, hidden=1024):
    from collections import Counter

    import jax
    from jax.sharding import Mesh, NamedSharding, PartitionSpec

    from labproof.labs.tpu.tools import collectives_in

    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 16)
    mesh = Mesh(np.array(jax.devices()).reshape(-1, model_shards), ("data", "model"))
    specs = [tuple(PartitionSpec(*spec) for spec in group) for group in checks.LAYOUTS[mlp_layout]]
    ins, outs = [tuple(NamedSharding(mesh, spec) for spec in group) for group in specs]

    def on_each_device(*shards):
        program, reply = mlp_backward(*shards), None
        while True:
            try:
                kind, value, axes, side = program.send(reply)
            except StopIteration as end:
                return tuple(end.value)
            if kind == "all-gather":
                reply = jax.lax.all_gather(value, axes, axis=side % value.ndim, tiled=True)
            elif kind == "reduce-scatter":
                reply = jax.lax.psum_scatter(
                    value, axes, scatter_dimension=side % value.ndim, tiled=True
                )
            else:
                reply = jax.lax.psum(value, axes)

    def left_to_xla(x, up, down, d_out):
        _, backward = jax.vjp(lambda x, up, down: jax.nn.relu(x @ up) @ down, x, up, down)
        return backward(d_out)

    def run(name, function, inputs):
        compiled = jax.jit(function, in_shardings=ins, out_shardings=outs).lower(*inputs).compile()
        found = collectives_in(compiled.as_text())
        kib = sum(collective.bytes_sent for collective in found) / 1024
        print(f"  {name}: {kib:6.0f} KiB in {dict(Counter(each.kind for each in found))}")
        return jax.device_get(compiled(*inputs))

    yours = jax.shard_map(
        on_each_device, mesh=mesh, in_specs=specs[0], out_specs=specs[1], check_vma=False
    )
    print(f"Layout {mlp_layout}, mesh {dict(mesh.shape)}, width {width}, hidden width {hidden}.")
    print("The collectives are measured. What a device sends in them is modelled, as round a ring.")
    for tokens in (64, 512, 4096):
        limit = checks.byte_limit(mlp_layout, mesh.shape, tokens, width, hidden)
        print(f"{tokens} tokens: the limit is {limit / 1024:.0f} KiB (modelled)")
        inputs = checks.mlp_inputs(0, tokens, width, hidden)
        by_xla = run("XLA's", left_to_xla, inputs)
        try:
            by_you = run("yours", yours, inputs)
            gap = max(np.abs(a - b).max() for a, b in zip(by_xla, by_you, strict=True))
        except NotImplementedError:
            print("  yours: write mlp_backward first")
        except jax.errors.TracerArrayConversionError:
            print("  yours: JAX cannot trace an `np.` function, so use operators in mlp_backward")
        except Exception as error:  # XLA's figures are still needed for the question
            print(f"  yours: it does not run in JAX. {type(error).__name__}: {error!s:.200}")
        else:
            print(f"  The two programs' gradients differ by at most {gap:g} (measured).")


if not checks.is_grading():
    compare_with_xla(drawn_for(whoami(student)).model_shards)

# %% [markdown] locked="question"
# Explain your output, in about 200 words. Each of the three parts earns 2 points. If your own function
# does not run, use the limit in place of its figures.
#
# 1. Quote your layout, your mesh, and what your program sends at 64 and at 4,096 tokens. Which
#    arrays travel, and why does the figure grow as much, or as little, as it does?
# 2. Quote XLA's collectives and KiB at 4,096 tokens. Which of the lab's three kinds of collective
#    does its program for CPUs lack? What does it do in its place, and what does that cost?
# 3. At 4,096 tokens, work out the FLOPs that a device does for each byte that your program sends. The
#    16 devices share the five products equally. Could a TPU v4, with 275 TFLOP/s and a link of
#    45 GB/s, hide the network behind that arithmetic? Would enough tokens change your answer?
#
# ### BEGIN MARK SCHEME
# Go by the student's own output, or by the limit if their function did not run.
#
# - 1 point: quotes the layout, the mesh and both of their figures, as the output has them.
# - 1 point: says that activations grow with the tokens and weights do not, and which of them travel.
#   In `hybrid` only weights and their gradients do, so the figure is constant. In `stationary` only
#   activations do, so it grows 64 times. In `fsdp_tensor` and `megatron` weights or their gradients
#   travel along `data` and activations along `model`, so it grows by less.
# - 1 point: quotes XLA's collectives and KiB, and names the kind that its program lacks. With
#   JAX 0.10 on CPUs, that is the reduce-scatter.
# - 1 point: says that an all-reduce and then a slice gives the same shard for twice the bytes. XLA
#   may also gather more, which need not be explained. If XLA's program lacks none of the three, give
#   this point and the one above for saying so, with the figures.
# - 1 point: divides 671 million FLOPs (`10 * 4096 * 256 * 1024 / 16`) by their bytes, to within 5%,
#   compares that with about 6,100 (275e12 / 45e9), and concludes that the network is not hidden.
#   At the limit, the ratio is from 22 to 394, by layout and mesh.
# - 1 point: is right about more tokens, with the reason. In `hybrid` the ratio grows with them
#   without end, so enough tokens do hide the network. In the other three, activations grow as the
#   FLOPs do, so the ratio stays or levels off below 6,100.
# ### END MARK SCHEME

# %% [markdown] written="explanation" points=6
# Students get an empty cell here.

# %% [markdown]
# ## 5. Your proof (8 points)
#
# Run lab `tpu` to its end under your id, and save it. Hand in then
# takes the proof from the saved lab. You can also paste the lab's block in the next cell.

# %% [markdown] proof="tpu" points=8
# Paste your block here, or leave this cell as it is.
