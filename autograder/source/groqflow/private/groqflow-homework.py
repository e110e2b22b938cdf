# %% [markdown]
# # Homework groqflow: three stages of a compiler
#
# `groqit` optimises a graph, gives the weights fewer bits, and plans every cycle. Here you write a
# small version of each of those stages. It takes two to three hours, and is worth 50 points. You
# need no Groq card, and the groqflow environment only for the lab's proof. Our chip is a simple
# model of a GroqChip, and its numbers are not Groq's.
#
# The tasks of problems 1 and 2 are drawn from your id, so a classmate's will probably differ. Run
# the cells to see yours. No problem needs another's answer.
#
# **Checked now:** each test cell runs a worked example and some generated cases, for 1 point.
# **Checked later:** the grader runs more kinds of case, made for you, and counts bytes and cycles.
# It never times your code. A person marks question 4, and your proof is recomputed.
#
# The file `groqflow_checks.py`, beside this notebook, holds the simulators. Read it, and call them
# on cases of your own.

# %%
student = ""  # empty means the id that you gave on the start page

# %% locked="imports"
import math
import os
from functools import partial

import groqflow_checks as checks
import numpy as np

from labproof.lesson import Marks, holds_on_generated_cases, whoami

# %% [markdown]
# ## 1. A pass over the graph (14 points)
#
# Most ops in a model do little arithmetic, so they cost what they read and write. A compiler's
# *passes* rewrite the graph so that it gives the same outputs and moves fewer bytes.
#
# Our graph is a dict from a name to a *node*, `(op, inputs, detail)`. A node makes one tensor, of
# that name. `inputs` is a list of the names that it reads, and it is a *reader* of each of them.
#
# | op | inputs | detail | result |
# |---|---|---|---|
# | `"input"` | none | its shape | a tensor that is known only when the model runs |
# | `"const"` | none | its numbers, as nested lists | a tensor that is known now |
# | `"add"`, `"sub"`, `"mul"` | `a, b` | `None` | `a + b`, `a - b`, `a * b`, broadcast as in NumPy |
# | `"relu"`, `"tanh"` | `a` | `None` | that function of each number |
# | `"linear"` | `x, w, b` | `None` | `x @ w + b`; `w` is always a const matrix, and `b` a const vector |
# | `"norm"` | `a` | `None` | `a / sqrt(mean(a * a) + 0.001)`, with the mean along the last axis |
# | `"transpose"` | `a` | a list of axes | `np.transpose(a, detail)` |
# | `"output"` | the model's outputs | `None` | nothing; it is the last node, and its name is `"out"` |
#
# The five ops from `"add"` to `"tanh"` are *element-wise*. In a graph that you are given, each node
# stands after its inputs, and each name but `"out"` is one letter. `"out"` is a reader like any other.
#
# **What is counted.** A node reads each of its distinct inputs once and writes its result, at 2
# bytes a number. Input, const and output nodes move nothing themselves. A node that no output
# depends on is dropped: it costs nothing and is nobody's reader. You need not delete it.
#
# Write `optimise`. The graph that it returns must give the same outputs in the same order, up to
# rounding. It may move **no more bytes than are left after all the rewrites in your task**. Wherever
# bytes are counted, any order of the rewrites will do. Keep the names of the input nodes and of
# `"out"`. The other names and the order of the dict are yours to choose, and a new const may hold a
# NumPy array.

# %% [markdown] task="graph_pass" variant="fuse"
# **Fuse element-wise ops**, as XLA and PyTorch's Inductor do. A fused kernel passes numbers from op
# to op without writing them to memory.
#
# You have one more op: `("fused", inputs, formula)`. A formula is one of the names in `inputs`, or a
# tuple of an element-wise op and a formula for each of its operands. It costs what any node does:
# its distinct inputs and its one result. No graph that you are given has a fused node.
#
# Think of each element-wise node as a kernel. **Merge a kernel into another whenever all of its
# readers are in that one**, until no more can be merged.
#
# - *Plain:* a chain, in which each node has one reader.
# - *Further:* two chains that meet, and a node with several readers that all end up in one kernel.
# - *Traps:* a node that is also read from outside the kernel must be written anyway. To work it out
#   a second time can cost more than to read it.
#
# In your example, `a = x + v`, `b = tanh(a)`, `c = a * b` and `d = norm(c)`. With 8 numbers in `x`
# and 2 in `v`, those move 36, 32, 48 and 32 bytes. Then `c` becomes
# `("fused", ["x", "v"], ("mul", ("add", "x", "v"), ("tanh", ("add", "x", "v"))))`, which moves 36.
# So 148 bytes become 68.

# %% [markdown] task="graph_pass" variant="repeats"
# **Compute nothing twice.** This is *common subexpression elimination*, which XLA and ONNX Runtime
# both do. An exported model is full of repeats, such as a mask that each layer works out anew.
#
# Two nodes are *the same* if they have the same op and detail, and their inputs are the same, in
# order. For `"add"` and `"mul"`, either order will do. So two consts are the same if they have the
# same shape and the same numbers. An input node is the same only as itself. **Of the nodes that are
# the same, keep one, and make the readers of the others read that one.** You need no other algebra:
# `(a + b) + c` and `a + (b + c)` count as different.
#
# - *Plain:* one op, twice, on the same tensor.
# - *Further:* nodes that are the same only because their inputs are, operands in the other order,
#   and equal consts under two names.
# - *Traps:* nodes that look alike and give different results.
#
# In your example, the consts `u` and `v` are both `[1, -1]`, and the outputs are `c = norm(a)` and
# `d = norm(b)`, with `a = x + u` and `b = v + x`. With 8 numbers in `x`, each sum moves 36 bytes and
# each norm 32. But `v` is `u`, so `b` is `a`, so `d` is `c`. The last node becomes
# `("output", ["c", "c"], None)`, and 136 bytes become 68.

# %% [markdown] task="graph_pass" variant="transposes"
# **Merge and cancel transposes**, as ONNX Runtime's transpose optimiser does. They pile up where
# the parts of a model want different layouts, and on our chip each one copies its whole tensor.
#
# Make these rewrites until none is left:
#
# 1. A transpose of a transpose becomes one transpose, of the first one's input.
# 2. The same holds if `"relu"` and `"tanh"` nodes lie in a row between the two, and each of those has
#    only one reader. They give the same numbers in any layout.
# 3. A transpose that leaves every axis in its place is removed.
#
# If the first transpose has other readers, it stays for them, and the rewrite is still made.
#
# - *Plain:* two transposes in a row.
# - *Further:* longer rows of them, and rows with `"relu"` and `"tanh"` between.
# - *Traps:* a tensor on the way that something else reads, and an op that depends on the layout.
#
# In your example, `x` has the shape (2, 3, 4). `a` transposes it by `[1, 0, 2]`, `b = relu(a)`, and
# `c` transposes `b` by `[0, 2, 1]`, to the shape (3, 4, 2). Each moves 96 bytes. One relu and one
# transpose by `[1, 2, 0]` do the same, so 288 bytes become 192.

# %% [markdown] task="graph_pass" variant="fold"
# **Fold scales and shifts into the weights.** Once it is trained, a batch norm only scales and
# shifts each feature, and ONNX Runtime folds it into the product before it. The gain and bias of a
# layer norm can go into the products after it in the same way.
#
# A *scale* is a `"mul"`, and a *shift* an `"add"`, of a tensor and a const with one axis, in either
# order. That const is always as long as the tensor's last axis. Make these rewrites until none is
# left:
#
# 1. A scale or shift of a `"linear"` that has no other reader becomes one linear, with new consts.
# 2. A linear whose `x` is a scale or shift reads that node's tensor instead, with new consts. Do
#    this however many readers the scale or shift has.
#
# - *Plain:* one scale or shift after a linear.
# - *Further:* several in a row and in any order, after a linear or before one or two.
# - *Traps:* consts that two linears share, a linear with a second reader, and a product with
#   something that is not a const with one axis.
#
# In your example, `a = x * [2, 3]`, `b = a @ [[1, 2], [3, 4]] + [1, -1]` and `c = [1, -1] + b`. With
# 8 numbers in `x`, those move 36, 44 and 36 bytes. One linear of `x`, with the weights
# `[[2, 4], [9, 12]]` and the bias `[2, -2]`, does the same. So 116 bytes become 44.


# %% answer="optimise"
def optimise(graph):
    """Return a graph with the same outputs that moves fewer bytes. You may change `graph`."""
    ### BEGIN SOLUTION
    readers = {name: set() for name in graph}
    for name, (_, inputs, _) in graph.items():
        for source in inputs:
            readers[source].add(name)
    new = {}

    if graph_pass == "fuse":
        element_wise = {name for name, node in graph.items() if node[0] in checks.ELEMENT_WISE}
        kernel_of = {}  # a kernel goes by the name of its last node
        for name in reversed(graph):
            kernels = {kernel_of[reader] for reader in readers[name]}
            joins = name in element_wise and len(kernels) == 1 and kernels <= element_wise
            kernel_of[name] = kernels.pop() if joins else name

        def formula(name, kernel, reads):
            if kernel_of[name] != kernel:
                reads.append(name)
                return name
            op, inputs, _ = graph[name]
            return (op, *(formula(source, kernel, reads) for source in inputs))

        for name, node in graph.items():
            if name not in element_wise:
                new[name] = node
            elif kernel_of[name] == name:
                reads = []
                whole = formula(name, name, reads)
                new[name] = ("fused", sorted(set(reads)), whole)

    elif graph_pass == "repeats":
        kept_as, first_with = {}, {}
        for name, (op, inputs, detail) in graph.items():
            inputs = [kept_as[source] for source in inputs]
            operands = sorted(inputs) if op in ("add", "mul") else inputs
            if op == "input":
                key = name
            elif detail is None:
                key = (op, tuple(operands))
            else:
                key = (op, tuple(operands), np.shape(detail), tuple(np.ravel(detail)))
            kept_as[name] = first_with.setdefault(key, name)
            if kept_as[name] == name:
                new[name] = (op, inputs, detail)

    elif graph_pass == "transposes":
        replaced_by = {}
        for name, (op, inputs, detail) in graph.items():
            new[name] = (op, [replaced_by.get(source, source) for source in inputs], detail)
            if op != "transpose":
                continue
            reader, source = name, new[name][1][0]
            while new[source][0] in ("relu", "tanh") and len(readers[source]) == 1:
                reader, source = source, new[source][1][0]
            if new[source][0] == "transpose":
                _, first_inputs, first_axes = new[source]
                new[reader] = (new[reader][0], list(first_inputs), None)
                detail = [first_axes[axis] for axis in detail]
                new[name] = (op, new[name][1], detail)
            if detail == sorted(detail):
                (source,) = new[name][1]
                replaced_by[name] = source
                readers[source] = readers[source] - {name} | readers[name]

    elif graph_pass == "fold":

        def scale_or_shift(name):
            op, inputs, _ = new[name]
            if op in ("mul", "add"):
                for tensor, other in (inputs, inputs[::-1]):
                    if new[other][0] == "const" and np.ndim(new[other][2]) == 1:
                        return op, tensor, np.array(new[other][2])
            return None

        def parts_of(linear):
            x, w, b = new[linear][1]
            return x, np.array(new[w][2]), np.array(new[b][2])

        for name, node in graph.items():
            new[name] = node
            step = scale_or_shift(name)
            if node[0] == "linear":
                x, w, b = parts_of(name)
                while step := scale_or_shift(x):
                    op, x, vector = step
                    w, b = (vector[:, None] * w, b) if op == "mul" else (w, b + vector @ w)
            elif step and new[step[1]][0] == "linear" and len(readers[step[1]]) == 1:
                op, linear, vector = step
                x, w, b = parts_of(linear)
                w, b = (w * vector, b * vector) if op == "mul" else (w, b + vector)
            else:
                continue
            # New consts, since another linear may read the old ones.
            new[f"{name}_w"], new[f"{name}_b"] = ("const", [], w), ("const", [], b)
            new[name] = ("linear", [x, f"{name}_w", f"{name}_b"], None)

    return new
    ### END SOLUTION


# %% [markdown]
# Now: your example, `checks.EXAMPLE_GRAPHS[graph_pass]`, and the outputs of random graphs. Later:
# outputs and bytes for the plain cases (2 points), the further ones (4), the traps beside a plain
# case (4), and all three in one graph (3). A failure shows the graph, the bound and a seed, which
# you can give to `checks.check_pass(optimise, graph_pass, ...)`.

# %% test="test_optimise" points=14
marks = Marks(14)
check_graph = partial(checks.check_pass, optimise, graph_pass)
with marks.part(1, "your example, and random graphs", "draw the graph before and after your pass"):
    check_graph(*checks.EXAMPLE_GRAPHS[graph_pass])
    holds_on_generated_cases(check_graph, checks.random_graph, cases=40)
### BEGIN HIDDEN TESTS
from private.graph_cases import FURTHER, PLAIN, TRAPS, graphs

with marks.part(2, "plain cases", "make the rewrite by hand, and compare it with your graph"):
    holds_on_generated_cases(check_graph, graphs(graph_pass, PLAIN), cases=20)
with marks.part(4, "further cases", "look in your graph for a rewrite that is wrong or left over"):
    holds_on_generated_cases(check_graph, graphs(graph_pass, FURTHER), cases=40)
with marks.part(4, "traps", "check each condition of your task, and who else reads each node"):
    holds_on_generated_cases(check_graph, graphs(graph_pass, PLAIN, TRAPS), cases=40)
with marks.part(3, "all three in one graph", "mend the parts above first"):
    holds_on_generated_cases(check_graph, graphs(graph_pass, PLAIN, FURTHER, TRAPS), cases=30)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 2. Four bits for a weight (13 points)
#
# In FP16, a model of 70 billion weights fills over 600 GroqChips. *Quantising* stores each weight
# as a code of 4 bits, and a *group* of neighbouring weights shares a scale that says what the codes
# mean. The idea of your format is in real use. The order of its bytes is our own.
#
# Write `quantise`, which stores one row of a matrix. These rules hold for every format:
#
# - Cut the row into groups of `group` weights. Fill up a short last group with zeros.
# - A group is stored as its *header* and then its codes, two to a byte. Of each pair, the first is
#   in the low four bits. The groups follow each other with nothing between.
# - An FP16 number is two bytes, low byte first: `np.array(number, "<f2").tobytes()`. That rounds it.
#   Go on with the rounded number, since that is the one that the chip will have.
# - Each weight gets the allowed code that reads back nearest to it. A tie may go either way.
# - Any weight may be 0, and so may a whole group or row. A group of zeros must read back as zeros.
#   Where a scale is 0, any codes will do. A weight that is not 0 has a magnitude from 0.001 to 1000.
#
# **What is counted.** `checks.read_weights` reads your bytes as the chip would. There must be
# exactly as many as the format takes. In each group, the root mean square error may exceed that of
# your task's recipe by at most 0.2% of the group's largest magnitude.

# %% [markdown] task="weight_format" variant="zero_point"
# **Integers with a zero point**, as in the checkpoints of GPTQ and AWQ. The 16 levels span the
# group's own range, so few are wasted when its weights lie mostly on one side of 0.
#
# The header has 3 bytes: `scale` in FP16, and then `zero` in one byte. A code from 0 to 15 reads
# back as `scale * (code - zero)`.
#
# 1. `low` and `high` are the least and the greatest of the group's weights *and 0*.
# 2. `scale` is `(high - low) / 15`.
# 3. `zero` is the whole number from 0 to 15 that is nearest to `-low / scale`.
#
# For `[-1.4, 0.2, 6.1, 2.4]` in one group, `scale` is 0.5 and `zero` is 3. The codes are 0, 3, 15
# and 8, which read back as `[-1.5, 0, 6, 2.5]`. The bytes are `00 38 03 30 8f`, in hexadecimal.

# %% [markdown] task="weight_format" variant="mxfp4"
# **MXFP4**, the Open Compute Project's format, in which gpt-oss was released with groups of 32. Each
# code is a tiny floating-point number, and the scale is a power of two.
#
# The header is 1 byte, which holds `exponent + 127`. The codes 0 to 7 stand for 0, 0.5, 1, 1.5, 2,
# 3, 4 and 6, and the codes 8 to 15 for the negatives of those. A code reads back as its number times
# `2 ** exponent`.
#
# `exponent` is the whole number that makes the group's largest magnitude, divided by
# `2 ** exponent`, at least 4 and less than 8. So a weight can lie beyond the last level. A group of
# zeros may have any exponent.
#
# For `[1.1, 0.2, -12.6, 2.9]` in one group, `exponent` is 1. The codes are 1, 0, 15 and 3, which
# read back as `[1, 0, -12, 3]`. The bytes are `80 01 3f`, in hexadecimal.

# %% [markdown] task="weight_format" variant="outlier"
# **Integers, with the outlier kept apart.** SpQR and SqueezeLLM store a few weights in
# 16 bits, with their places, so that those do not stretch the scale of the rest. You keep one in
# each group.
#
# The header has 5 bytes: the outlier's place in its group (from 0) in one byte, its value in FP16,
# and `scale` in FP16. The allowed codes are 1 to 15, and one reads back as `scale * (code - 8)`.
# The outlier has a code too, which may be any, since the chip ignores it.
#
# 1. The outlier is the weight of the largest magnitude. Of equal ones, take the first.
# 2. `scale` is the largest magnitude among the group's *other* weights, divided by 7.
#
# For `[-3.5, 0.2, -40, 2.4]` in one group, the outlier is at place 2 and `scale` is 0.5. With 8 for
# the outlier, the codes are 1, 8, 8 and 13, and the group reads back as `[-3.5, 0, -40, 2.5]`. The
# bytes are `02 00 d1 00 38 81 d8`, in hexadecimal.

# %% [markdown] task="weight_format" variant="two_level"
# **Integers, with scales that are quantised too**, as in llama.cpp's K-quants. A group's scale takes
# only one byte, since it is a multiple of one number that the whole row shares.
#
# The row begins with that number, `unit`, in FP16. Each group's header is then 1 byte, `multiple`.
# The allowed codes are 1 to 15, and one reads back as `unit * multiple * (code - 8)`.
#
# 1. The scale that a group *wants* is its largest magnitude, divided by 7.
# 2. `unit` is the largest scale that any group wants, divided by 255.
# 3. `multiple` is the group's wanted scale divided by `unit` and rounded *up*, but at most 255.
#
# For `[-446.25, 70, 0, 130, -4, 1.4, 0.2, 2]` in groups of 4, `unit` is 0.25, and the multiples are
# 255 and 3. The codes are 1, 9, 8, 10 and 3, 10, 8, 11, so the second group reads back as
# `[-3.75, 1.5, 0, 2.25]`. The bytes are `00 34 ff 91 a8 03 a3 b8`, in hexadecimal.


# %% answer="quantise"
def quantise(weights, group):
    """Return the row in your format, as bytes. A list of whole numbers from 0 to 255 will do.

    weights  a NumPy array of one or more float64 numbers, with one axis
    group    an even number from 4 to 256
    """
    ### BEGIN SOLUTION
    groups = np.pad(weights, (0, -len(weights) % group)).reshape(-1, group)
    data = bytearray()

    def store_fp16(number):
        stored = np.array(number, "<f2")
        data.extend(stored.tobytes())
        return float(stored)

    def store_codes(codes):
        data.extend((codes[0::2] + 16 * codes[1::2]).astype(np.uint8).tobytes())

    if weight_format == "zero_point":
        for own in groups:
            low, high = min(own.min(), 0), max(own.max(), 0)
            scale = store_fp16((high - low) / 15) or 1  # any scale will do for zeros
            zero = min(round(-low / scale), 15)
            data.append(zero)
            store_codes(np.clip(np.round(own / scale) + zero, 0, 15))

    elif weight_format == "mxfp4":
        levels = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
        for own in groups:
            exponent = math.floor(math.log2(np.abs(own).max() or 1)) - 2
            data.append(exponent + 127)
            magnitudes = np.abs(own) / 2.0**exponent
            nearest = np.abs(magnitudes[:, None] - levels).argmin(axis=1)
            store_codes(nearest + 8 * (own < 0))

    elif weight_format == "outlier":
        for own in groups:
            place = int(np.abs(own).argmax())
            data.append(place)
            store_fp16(own[place])
            own[place] = 0
            scale = store_fp16(np.abs(own).max() / 7) or 1
            store_codes(np.clip(np.round(own / scale), -7, 7) + 8)

    elif weight_format == "two_level":
        wanted_scales = np.abs(groups).max(axis=1) / 7
        unit = store_fp16(wanted_scales.max() / 255) or 1
        for own, wanted in zip(groups, wanted_scales, strict=True):
            multiple = min(math.ceil(wanted / unit), 255)
            data.append(multiple)
            scale = unit * multiple or 1
            store_codes(np.clip(np.round(own / scale), -7, 7) + 8)

    return bytes(data)
    ### END SOLUTION


# %% [markdown]
# Now: your example, and that random rows read back roughly right. Later, against the recipe, for 3
# points each: ordinary weights; groups of very different magnitudes, with outliers; zeros and groups
# of one sign; and a short last group. `data.hex(" ")` shows bytes as the example does.

# %% test="test_quantise" points=13
marks = Marks(13)
check_row = partial(checks.check_weights, quantise, weight_format)
with marks.part(1, "your example, and random rows", "print the header and codes of that group"):
    check_row(*checks.EXAMPLE_ROWS[weight_format])
    holds_on_generated_cases(check_row, checks.random_weights, cases=10)
### BEGIN HIDDEN TESTS
from private import weight_cases


def check_against_recipe(weights, group):
    check_row(weights, group, weight_cases.read_back(weight_format, weights, group))


with marks.part(3, "ordinary weights", "follow the recipe by hand for the group that failed"):
    holds_on_generated_cases(check_against_recipe, weight_cases.ordinary)
with marks.part(3, "very different magnitudes", "print the header of the group that failed"):
    holds_on_generated_cases(check_against_recipe, weight_cases.uneven)
with marks.part(3, "zeros, and groups of one sign", "see what your scale is for such a group"):
    holds_on_generated_cases(check_against_recipe, weight_cases.zeros_and_one_sign, cases=50)
with marks.part(3, "a short last group", "count the bytes of the last group, and read it back"):
    holds_on_generated_cases(check_against_recipe, weight_cases.short_last_group)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 3. A cycle for everything (9 points)
#
# A GroqChip has no hardware that makes an op wait for its operands or for a busy unit. The compiler
# knows how long each op takes, and fixes the cycle at which it starts. The lab's `plan_memory` said
# *where*, and this says *when*.
#
# Our chip has one `"memory"` unit, one `"matrix"` unit and one `"vector"` unit, which work at the
# same time. Op `i` is `ops[i] = (unit, busy, latency, needs)`. If it starts at cycle `s`:
#
# - It holds its unit from `s` up to, but not including, `s + busy`. No other op may hold it then.
# - Its result is ready at `s + latency`. A unit is a pipeline, so it may take the next op before
#   that: `1 <= busy <= latency`.
# - The result of each op in the list `needs` must be ready at `s` or earlier. Those ops stand before
#   it in `ops`, but otherwise ops may run in any order.
#
# **What is counted.** A timetable takes as many cycles as it needs to have every result ready. None
# can beat the *floor*, which is the larger of two numbers: the total `busy` of the busiest unit, and
# the largest total `latency` along a chain of ops that each need the one before. Yours may take
# **1.25 times the floor**, rounded down. The best timetable is NP-hard to find. For these cases a
# greedy one is good enough, if it asks which op can least afford to wait.
#
# | op | unit | busy | latency | needs | start, as listed | a better start |
# |---|---|---|---|---|---|---|
# | 0 | memory | 3 | 3 | | 0 | 1 |
# | 1 | memory | 1 | 2 | | 3 | 0 |
# | 2 | matrix | 2 | 5 | 1 | 5 | 2 |
# | 3 | vector | 1 | 1 | 0, 2 | 10 | 7 |
#
# The floor here is 2 + 5 + 1 = 8 cycles, so 10 are allowed. The first timetable takes 11, and the
# second 8.


# %% answer="timetable"
def timetable(ops):
    """Return a list with the cycle at which each op starts: whole numbers, from 0 up."""
    ### BEGIN SOLUTION
    # The longest chain that begins with an op says how little that op can afford to wait.
    chain = [latency for _, _, latency, _ in ops]
    for op in reversed(range(len(ops))):
        for need in ops[op][3]:
            chain[need] = max(chain[need], ops[need][2] + chain[op])

    waiting = sorted(range(len(ops)), key=lambda op: -chain[op])
    starts, ready_at, free_at = [0] * len(ops), {}, {}
    cycle = 0
    while waiting:
        for op in list(waiting):
            unit, busy, latency, needs = ops[op]
            has_operands = all(ready_at.get(need, math.inf) <= cycle for need in needs)
            if has_operands and free_at.get(unit, 0) <= cycle:
                starts[op] = cycle
                free_at[unit] = cycle + busy
                ready_at[op] = cycle + latency
                waiting.remove(op)
        cycle += 1
    return starts
    ### END SOLUTION


# %% [markdown]
# Now: the example, and that your timetables for random ops can be followed. Later, within the bound
# and with at most 25 ops: layers that each load their weights (2 points), attention heads that are
# listed one after another (3), and one slow branch among quick ones (3).

# %% test="test_timetable" points=9
marks = Marks(9)
check_ops = partial(checks.check_timetable, timetable)
with marks.part(1, "the example, and random ops", "draw your timetable, with a row for each unit"):
    check_ops(checks.EXAMPLE_OPS, 10)
    holds_on_generated_cases(check_ops, checks.random_ops, cases=20)
### BEGIN HIDDEN TESTS
from private import op_cases

with marks.part(2, "layers that load their weights", "see which units could work at once"):
    holds_on_generated_cases(check_ops, op_cases.layers, cases=10)
with marks.part(3, "attention heads", "look for a unit that is idle while some op could start"):
    holds_on_generated_cases(check_ops, op_cases.heads, cases=10)
with marks.part(3, "one slow branch", "trace back from the last result to the op that began late"):
    holds_on_generated_cases(check_ops, op_cases.branches, cases=20)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 4. What do the bits buy? (6 points)
#
# The next cell runs your `quantise` on real weights: part of one of GPT-2's matrices, which is drawn
# from your id. It then does so again with one weight in 50 made 20 times as large, as if the model
# had many outliers. Both errors are those of the *other* weights, as a share of their root mean
# square. It takes a few seconds, since the lab has already downloaded the model.


# %% locked="measure"
def measure_my_format():
    from safetensors import safe_open

    from labproof.labs.groqflow import LAB

    quantise(np.ones(8), 8)  # stops here, before any download, if it is not written yet
    name = f"h.{whoami(student).draw('groqflow layer', range(12))}.mlp.c_fc.weight"
    with safe_open(LAB.model.fetch() / "model.safetensors", "np") as file:
        rows = file.get_tensor(name).T[:96].astype(float)  # a row has the weights of one output
    is_enlarged = np.random.default_rng(0).random(rows.shape) < 1 / 50
    others = rows[~is_enlarged]

    def error_of(matrix, group):
        stored = [quantise(row.copy(), group) for row in matrix]
        read = [checks.read_weights(weight_format, data, rows.shape[1], group) for data in stored]
        return np.linalg.norm(np.array(read)[~is_enlarged] - others) / np.linalg.norm(others)

    print(f"Format {weight_format}, on {rows.size:,} weights of GPT-2's {name} (measured):")
    print("group   bits a weight   error   error beside outliers")
    for group in (8, 32, 128, 256):
        bits = 8 * len(quantise(rows[0].copy(), group)) / rows.shape[1]
        plain = error_of(rows, group)
        beside_outliers = error_of(np.where(is_enlarged, 20 * rows, rows), group)
        print(f"{group:5}{bits:16.2f}{plain:8.1%}{beside_outliers:24.1%}")


if not os.environ.get("NBGRADER_EXECUTION"):
    try:
        measure_my_format()
    except NotImplementedError:
        print("Write quantise first.")

# %% [markdown] locked="question"
# Copy your table into the next cell, and answer in about 200 words. Each part earns 2 points.
#
# 1. Work out your bits a weight for groups of 32 from the format's bytes. Why does that figure fall
#    as the groups grow, and towards what?
# 2. The weights whose error is measured are the same in both of the last two columns. Explain, from
#    your recipe, why the outliers harm them, and why the harm depends on the size of a group.
# 3. Choose a group size for a model of 70 billion weights, and give your reason from the table.
#    Counting only the weights, how many GroqChips of 230 MB does it fill? And how long at best is a
#    decoding step for one user on an A100, which reads 2.0 TB/s? Give both for FP16 too.
#
# ### BEGIN MARK SCHEME
# - 1 point: gives their table, and derives the figure for 32 as 4 bits plus the header's bits over
#   32: zero_point 4.75, mxfp4 4.25, outlier 5.25, two_level 4.25 (4.27 with the row's unit).
# - 1 point: says that the header's size is fixed and more weights share it, so it falls towards 4.
# - 1 point: says that a large weight sets its group's scale, so the levels lie further apart and
#   small weights are rounded coarsely, or to 0. For the format outlier, it must say that this takes
#   a second large weight in the group, since the first is kept apart.
# - 1 point: says that a larger group is more likely to hold such a weight, or that each one spoils
#   more neighbours, and quotes two of their own errors that show it.
# - 1 point: chooses any size, with a reason that weighs their measured bits against their measured
#   error, and gives about 38 chips for each bit a weight (162 at 4.25), against 609 for FP16.
# - 1 point: takes the step's time as the weights' bytes over the bandwidth, since decode is
#   memory-bound: about 4.4 ms for each bit a weight (19 ms at 4.25), against about 70 ms for FP16.
#   It need not say that FP16 would take two A100s in turn.
# ### END MARK SCHEME

# %% [markdown] written="explanation" points=6
# Your table and your answer.

# %% [markdown]
# ## 5. Your proof (8 points)
#
# Run lab `groqflow` to its end under your own id, and save it. Its last cell prints a proof block.
# Any of its four models will do, with a chip or without.
#
# Hand in takes the block from the saved lab. You can also paste
# the whole block in the next cell. The grader recomputes the outputs that the block records.
# GroqFlow's own log does not hold those outputs, so it earns nothing here in place of the block,
# unless your instructor says otherwise.

# %% [markdown] proof="groqflow" points=8
# The proof comes from the lab.
