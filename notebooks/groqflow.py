# %% [markdown]
# # GroqFlow: from PyTorch to a GroqChip
#
# **Question.** One call, `groqit`, turns a PyTorch model into a program for a chip with no caches
# and no outside memory. What must be settled before the model runs, why is the result fast, and
# what is the price?
#
# **Time.** 100 minutes. You write three things that such a system needs: a rounding, a memory plan
# and a decoding step. Without a Groq card, the real groqflow does all that needs no card, and ONNX
# Runtime runs the result on your CPU. Every number is labelled *measured* (just now, here),
# *modelled* (from a formula) or *quoted* (with its source). Its homework is `groqflow`.

# %% tags=["parameters"]
student = ""  # empty means the id that you gave on the start page
model = "gpt2"  # gpt2, minilm, bert or resnet50
text = "A compiler that knows every shape in advance can"
seq_len = 32  # tokens in the compiled model's input
new_tokens = 12  # for gpt2
picture = ""  # for resnet50: a picture file; empty means a sample photograph
backend = "auto"  # auto, groq (an error if there is no card) or onnx
course = ""  # empty means the one in labproof.toml
term = ""

# %%
from labproof.lesson import (
    Prediction,
    Roofline,
    choose_backend,
    cost_figure,
    explore,
    png,
    show,
    watch_cells,
    whoami,
)

watch_cells()  # from here on, a cell tells you if it uses a result that is out of date

# %%
import math

import ipywidgets as widgets
import numpy as np
import torch

from labproof.labs.groqflow import LAB, find_task, picture_batch, proof_inputs
from labproof.labs.groqflow.tools import (
    EXERCISES,
    Decoder,
    GroqFlow,
    error_figure,
    memory_figure,
    most_bytes_alive,
    planned_bytes,
    roofline_figure,
    rounded_run,
    token_figure,
)

# %% [markdown]
# ## 1. What a GroqChip is made of
#
# | part | in a GroqChip | in an A100 GPU (80 GB, SXM) |
# |---|---|---|
# | **arithmetic units** | one wide core, with matrix units of 320 by 320 and vector units: 188 TFLOP/s | 108 SMs with tensor cores: 312 TFLOP/s |
# | **fast memory**, on the chip | 230 MB of SRAM, at 80 TB/s | caches and shared memory |
# | **slow memory**, beside the chip | none | 80 GB of HBM, at 2.0 TB/s |
# | **who decides what runs when** | the compiler, cycle by cycle | the hardware, as the program runs |
#
# These are quoted from Groq's and NVIDIA's data sheets. Both peaks are for dense FP16 matrix
# products, on the matrix units or tensor cores. Other arithmetic is far slower. An SM is one of a
# GPU's cores. SRAM is the kind of memory that caches are made of, and HBM is stacked DRAM.
#
# Values stream across a GroqChip from unit to unit, and nothing on it reacts to the data. So a call
# takes the same number of cycles every time. In return, the compiler must know every shape and every
# address in advance. A model that does not fit is spread over several chips, which have direct links.
#
# ## 2. `groqit`
#
# | stage | does | needs Groq's SDK |
# |---|---|---|
# | export | follows a dummy input through the model, and writes the operations as an ONNX *graph* | |
# | optimise | works out ahead all that does not depend on the input | |
# | check | looks for operations that the compiler lacks | yes |
# | FP16 | turns weights and activations from 32 bits into 16 | |
# | compile | plans each operation and each byte, cycle by cycle | yes |
# | assemble | writes the program for each chip | yes |
#
# groqflow needs Python 3.10 and older libraries, so it has an environment of its own
# (`labproof install groqflow`). The next cell starts it, and after that a cell that begins with
# `%%groqflow` runs there. `-i` names the values that go in, and `-o` those that come out. The first
# build of GPT-2 takes about a minute. The text speaks of GPT-2: another `model` gives other numbers.

# %%
inputs = proof_inputs(text, seq_len)  # stops here if a parameter is unusable
who = whoami(student, course, term)
task = find_task(model)
kind = task.kind  # text, embedding or image

build_name = f"{task.name}_{seq_len}"
groq = GroqFlow.for_notebook(backend, build_name)
folder = str(task.model.fetch())
on_chip = groq.on_chip
if on_chip:
    print("On a GroqChip.")
else:
    build_name += "_no_chip"
    print(f"No chip is used: {groq.problem or 'you chose onnx'}. The lab works without one.")

dummy = {name: np.ones_like(array) for name, array in task.batch("x", seq_len).items()}
print("Dummy input:", {name: array.shape for name, array in dummy.items()})

# %%
# %%groqflow -i kind folder dummy build_name on_chip
from groqflow import groqit
from labproof_groq import OnnxRuntimeModel, load_model, tensors, without_a_chip

pytorch_model = load_model(kind, folder)
build = groqit(
    pytorch_model,
    tensors(dummy),  # a plain dict of tensors
    build_name=build_name,
    sequence=None if on_chip else without_a_chip(),  # None means all six stages
    monitor=False,
)
built = build if on_chip else OnnxRuntimeModel(build.state)
if not on_chip:
    print("That cheer is for the files only. Nothing was compiled, and no chip was used.")

for stage in build.state.info.all_build_stages:
    seconds = build.state.info.build_stage_execution_times[stage]
    print(f"{stage:26}{seconds:6.1f} s (measured when it was built)")
output = built(**tensors(dummy))  # a build is called as the PyTorch model is
print("Output:", tuple(output.shape), output.dtype)

# %%
built_size = Prediction(
    "groqflow",
    "How many bytes of weights does the FP16 build hold, for each weight of the PyTorch model?",
    unit="bytes",
)

# %%
graph = groq.graph()  # it reads the ONNX file that groqit wrote
built_size.compare(measured=graph.weight_bytes / task.pytorch_model.num_parameters(), modelled=2)

# %% [markdown]
# An FP16 number has 2 bytes, but GPT-2 comes out above that. It uses one table twice: to look up
# tokens, and transposed to score them. The transpose does not depend on the input, so it was worked
# out ahead, and the build holds both copies.
#
# Now use the build. It takes exactly `seq_len` tokens, so a text is padded. The simplest way to
# generate is to run the whole row for each new token, which then takes the place of one pad.


# %%
def continue_text(text):
    row = task.batch(text, seq_len)["input_ids"]
    start = task.tokens_in(text, seq_len)
    end = min(start + new_tokens, seq_len)
    for position in range(start, end):
        logits = groq.call({"input_ids": row})  # built(input_ids=row), in groqflow's Python
        row[0, position] = logits[0, position - 1].argmax()
    continued = task.tokenizer.decode(row[0, :end])
    if end == seq_len:
        continued += "\n(The row is full.)"
    return continued


def vector_for(text):
    """Run the build on a text, and reduce its output to one vector."""
    return task.summary(groq.call(task.batch(text, seq_len)), text, seq_len)


# %%
def use_build(given):
    if not given.strip() and kind != "image":
        return "Type some text, and press Enter."
    if kind == "text":
        return continue_text(given)
    if kind == "embedding":
        a, b = vector_for(given), vector_for(LAB.draw(who))
        cosine = a @ b / (np.linalg.norm(a) * np.linalg.norm(b))
        return f"Similarity to {LAB.draw(who)!r}: {cosine:.3f} (measured)"
    best_three = np.argsort(-groq.call(picture_batch(given))[0])[:3]
    labels = task.pytorch_model.config.id2label
    return "The picture shows: " + "; ".join(labels[int(index)] for index in best_three)


label, at_first = ("picture file", picture) if kind == "image" else ("text", text)
explore(use_build, given=widgets.Text(at_first, description=label, layout={"width": "95%"}))

# %% [markdown]
# A build for the chip takes minutes, so groqflow keeps it under its `build_name`, and builds again
# only if it sees a change. Here are five calls of `groqit` on a very small model.

# %%
one_weight = Prediction(
    "groqflow",
    "You change one weight in the middle of a matrix, and call groqit again. What does it do?",
    choices=["builds again", "returns the old build"],
)

# %%
# %%groqflow -o verdicts
import tempfile

from labproof_groq import cache_verdict
from torch import nn, ones, rand

layer = nn.Linear(64, 64)
verdicts = {}
with tempfile.TemporaryDirectory() as cache:

    def build_with(rows):
        return cache_verdict(layer, {"input": rows}, build_name="layer", cache_dir=cache)

    verdicts["first call"] = build_with(ones(1, 64))
    verdicts["other values"] = build_with(rand(1, 64))
    verdicts["another shape"] = build_with(ones(2, 64))
    layer.weight.data *= 2
    verdicts["all weights twice"] = build_with(ones(2, 64))
    layer.weight.data[30, 30] = 99
    verdicts["one weight"] = build_with(ones(2, 64))

# %%
was_found = verdicts["one weight"] == "found in the cache"
one_weight.compare(measured="returns the old build" if was_found else "builds again")

# %%
for call, verdict in verdicts.items():
    print(f"{call + ':':19}{verdict}")

# %% [markdown]
# Your own input never needs a new build, unless its shape is new. The last line is a trap: groqflow
# compares the weights as PyTorch *prints* them, with the middle left out. After changing a few
# weights, pass `rebuild="always"`.
#
# ## 3. Fewer bits
#
# A floating-point number is $\pm 1.f \times 2^e$. The bits of the fraction $f$ set its *precision*,
# and those of the exponent $e$ set its *range*.
#
# | format | exponent bits | fraction bits | decimal digits | largest number |
# |---|---|---|---|---|
# | fp32 | 8 | 23 | 7 | $3.4 \times 10^{38}$ |
# | FP16 | 5 | 10 | 3 | 65,504 |
# | bf16 | 8 | 7 | 2 | $3.4 \times 10^{38}$ |
# | FP8 (the kind called E5M2) | 5 | 2 | 1 | 57,344 |
#
# **bf16** is the top half of an fp32 number. It gives up a digit of FP16 to keep fp32's range.
#
# ### Exercise: round to a format
#
# With $E$ exponent bits, the highest $e$ is $2^{E-1} - 1$, and the lowest is 1 minus that: 15 and
# $-14$ in FP16. With $F$ fraction bits, there are $2^F$ evenly spaced numbers from $2^e$ up to, but
# not including, $2^{e+1}$. Below the lowest $2^e$, the spacing stops shrinking and goes on down to
# 0. The numbers there are called *subnormal*.


# %% tags=["exercise"]
def round_to(x, exponent_bits, fraction_bits):
    """Return an array like x, with each value replaced by the nearest number of the format.

    x is a NumPy array of finite float64 values, of any shape. The lab gives it millions, so use
    no Python loop. A tie goes to the even multiple of the spacing. A value that is rounded to
    2 ** (highest e + 1) or beyond overflows: it becomes np.inf, or -np.inf if it is negative.
    """
    raise NotImplementedError


EXERCISES.check(round_to)

# %%
coarser = Prediction(
    "groqflow",
    "Every layer's output is rounded to bf16 in place of FP16. How many times larger is the error "
    "of the model's output?",
    unit="times",
)

# %%
rounder = EXERCISES.use("round_to")
formats = {"FP16": (5, 10), "bf16": (8, 7), "FP8": (5, 2)}
exact = task.reference(text, seq_len)  # PyTorch, in fp32


def error_of(vector):
    return np.linalg.norm(vector - exact) / np.linalg.norm(exact)


runs = {name: rounded_run(task, text, seq_len, rounder, bits) for name, bits in formats.items()}
coarser.compare(
    measured=error_of(runs["bf16"].summary) / error_of(runs["FP16"].summary),
    modelled=2 ** (10 - 7),  # each bit less doubles the spacing
)

# %%
for name, run in runs.items():
    print(f"Every layer's output in {name}: an error of {error_of(run.summary):.2%} (measured)")
found = vector_for(text)
print(f"The build ({groq}): an error of {error_of(found):.2%} (measured)")
print(f"Largest error {np.abs(found - exact).max():.4f} in one of its outputs (measured)")
show(error_figure(exact, found))

# %% [markdown]
# You rounded the activations and left the weights alone. Without a chip, the build does nearly the
# opposite: this ONNX Runtime *stores* the weights and the output in FP16, but on a CPU it casts them
# up and computes in fp32. For GPT-2 the two errors are alike, because most of each is the very last
# rounding: its scores lie far below 0, where FP16's spacing is coarse. So small an error changes
# which output is largest only when two are nearly level. That is why a proof is checked within a
# tolerance.
#
# So far FP16 beats bf16. But a transformer's *layer norm* squares its activations:

# %%
largest = runs["FP16"].largest_activation
print(f"The largest activation is {largest:,.0f} (measured). Its square is {largest**2:,.0f}:")
for name, bits in formats.items():
    print(f"  in {name}: {rounder(np.array([largest**2]), *bits)[0]:,.0f}")

# %% [markdown]
# Anything from 256 up overflows FP16 when it is squared, and GPT-2 has activations in the thousands.
# Lost precision blurs an answer, but one infinity destroys it. So PyTorch's mixed precision keeps
# layer norm in fp32 on a GPU, and training has largely moved to bf16. groqflow's ONNX file does ask
# for that square in FP16, and is saved on a CPU by the casting up. So compare a build with PyTorch
# on the chip itself, too.
#
# ## 4. An address for everything
#
# PyTorch asks for memory each time it makes a tensor. A GroqChip's program has nobody to ask, so the
# compiler gives each activation an address beforehand. It can, because the graph shows every size,
# the step that writes each tensor, and the last step that reads it. After that step, the tensor's
# bytes are free for another.
#
# ### Exercise: plan the memory
#
# The check draws steps across and addresses upwards. A tensor is then a box that you can slide up and
# down, but not sideways. The best packing is NP-hard to find, and a greedy one is good enough.


# %% tags=["exercise"]
def plan_memory(sizes, lifetimes):
    """Return a list with the offset of each tensor: the address of its first byte, from 0 up.

    Tensor i takes sizes[i] bytes in a row, which may be millions. lifetimes[i] is (first, last):
    it is alive at both of those steps and between them. Tensors that are alive at the same step
    must share no byte. The plan may take up to 1.5 times the most bytes that are alive at once.
    """
    raise NotImplementedError


EXERCISES.check(plan_memory)

# %%
reuse = Prediction(
    "groqflow",
    "How many times less memory do the build's activations take with a plan than side by side?",
    unit="times",
)

# %%
planner = EXERCISES.use("plan_memory")
offsets = planner(list(graph.sizes), list(graph.lifetimes))
activation_bytes = planned_bytes(graph.sizes, offsets)
reuse.compare(
    measured=sum(graph.sizes) / activation_bytes,
    modelled=sum(graph.sizes) / most_bytes_alive(graph.sizes, graph.lifetimes),  # a perfect plan
)

# %%
SRAM_BYTES = 230e6
print(f"{len(offsets)} activations: {sum(graph.sizes) / 1e6:.1f} MB side by side (measured)")
print(f"With the plan: {activation_bytes / 1e6:.1f} MB (measured)")
print(f"Weights: {graph.weight_bytes / 1e6:.0f} MB (measured)")
chips = math.ceil((graph.weight_bytes + activation_bytes) / SRAM_BYTES)
print(f"GroqChips of 230 MB that this needs, at the least: {chips} (modelled)")
show(memory_figure(graph.sizes, graph.lifetimes, offsets))

# %% [markdown]
# Every layer reuses the bytes of the one before, so depth adds weights and no more room for
# activations. In GPT-2 the tall box at the end is the output: 50,257 scores for each token of the
# row. But no plan helps the weights, which are needed again by the next call. GPT-2 does not fit on
# one chip. groqflow leaves room to spare: it allows 50 million weights to a chip and rounds up to a
# power of two (quoted from its source), so it would ask for four.
#
# ## 5. One token at a time
#
# Section 2 ran the whole row for each new token. A fixed shape does not force that. A token meets
# the earlier ones only in *attention*, which has several independent *heads*. In each, a token has a
# query $q$, a key $k$ and a value $v$, all vectors of one *width*.
# The query is scored against the keys of all tokens so far. A softmax over those scores gives each
# token a share, and the output is that mix of their values:
#
# $$\text{output} = \sum_{t \le \text{position}} a_t\, v_t, \qquad a = \text{softmax}\left(\frac{q \cdot k_t}{\sqrt{\text{width}}}\right)$$
#
# An earlier token's key and value never change, so they can be kept, in a **KV cache**. Filling it
# from the prompt is **prefill**. Each later step is **decode**, and computes only one token. A cache
# that grew would have a new shape at every step. So it is made at its full size, and the slots that
# are not yet filled are masked.
#
# ### Exercise: a decoding step
#
# We run this step in PyTorch, and do not build it. In a build, `position` would be an input too: a
# tensor of one number. Its value may change from call to call, but the operations and their shapes
# may not, so the check watches those.


# %% tags=["exercise"]
def decode_step(q, k, v, keys, values, position):
    """Store the new token's k and v in the cache, and return its output, of the shape of q.

    q, k, v       the new token's, as PyTorch tensors of shape (heads, width)
    keys, values  the cache, (heads, slots, width), which you change in place
    position      an int, the new token's slot. The slots before it hold the earlier tokens, and
                  those after it hold leftovers from another text.

    Use only PyTorch. No tensor that you make or assign to, not even a slice, may have a shape
    that depends on `position`, and the same operations must run at every position.
    """
    raise NotImplementedError


EXERCISES.check(decode_step)

# %% [markdown]
# Here is all of GPT-2 around your function. Both ways of generating run in PyTorch, so that the
# race is fair. This section uses GPT-2 whichever `model` you built.

# %%
attend = EXERCISES.use("decode_step")
decoder = Decoder(text, seq_len, new_tokens)
gpt2 = decoder.model
heads = gpt2.config.n_head
cache_shape = (gpt2.config.n_layer, heads, seq_len, gpt2.config.n_embd // heads)
keys, values = torch.zeros(cache_shape), torch.zeros(cache_shape)
print(f"{decoder}\nIts cache has {(keys.nbytes + values.nbytes) / 1e6:.1f} MB (measured).")


def whole_row(row, position):
    return gpt2(row[None], use_cache=False).logits[0, position]


def one_token(row, position):
    parts = gpt2.transformer
    x = parts.wte.weight[row[position]] + parts.wpe.weight[position]
    for layer, block in enumerate(parts.h):
        q, k, v = block.attn.c_attn(block.ln_1(x)).view(3, heads, -1)
        mixed = attend(q, k, v, keys[layer], values[layer], position)
        x = x + block.attn.c_proj(mixed.flatten())
        x = x + block.mlp(block.ln_2(x))
    return gpt2.lm_head(parts.ln_f(x))


# %%
speed_up = Prediction(
    "groqflow",
    f"A decoding step does 1/{seq_len} of the arithmetic of running the whole row. How many times "
    "faster is a token on this CPU?",
    unit="times",
)

# %%
cpu = Roofline.of(choose_backend("cpu"))
weights = gpt2.num_parameters()
# About 2 FLOPs for each weight and token. Either way, each weight's 4 bytes are read once.
modelled_ms = {
    "whole row": cpu.cost(2 * weights * seq_len, 4 * weights).overlapped_ms,
    "KV cache": cpu.cost(2 * weights, 4 * weights + keys.nbytes + values.nbytes).overlapped_ms,
}

for position in range(len(decoder.prompt)):  # prefill, which a server does in one pass
    one_token(decoder.prompt, position)
generated = {"whole row": decoder.generate(whole_row), "KV cache": decoder.generate(one_token)}
timings = {way: result.timing for way, result in generated.items()}
speed_up.compare(
    measured=timings["whole row"].median_ms / timings["KV cache"].median_ms,
    modelled=modelled_ms["whole row"] / modelled_ms["KV cache"],
)

# %%
for way, result in generated.items():
    print(f"{way}: {result.text!r}\n  each token takes {result.timing}")
show(token_figure(timings, modelled_ms))

# %% [markdown]
# The text is the same. In both ways a late token costs as much as an early one, since no shape
# changes, and both must stop when the row is full. But by the model, the cache saves less time than
# arithmetic. A step still reads every weight, and does only 2 FLOPs with each: **decode is
# memory-bound**. That is the problem that a GroqChip is built for. If your dots are widely scattered,
# or many times as high as their lines, the machine was busy: run the race again.
#
# ## 6. Why the chip is fast, and the price
#
# Here is one call of your build, under three roofs. If it needs several chips, suppose that each holds
# some of the layers. A row then visits the chips in turn, so together they have one chip's roof. The
# time on the links is left out.

# %%
devices = {
    # Dense FP16 on matrix units or tensor cores, from section 1.
    "GroqChip": Roofline(flops_per_second=188e12, bytes_per_second=80e12),
    "A100": Roofline(flops_per_second=312e12, bytes_per_second=2.039e12),
}
roofs = {
    "this CPU, fp32 (measured limits)": cpu,
    "A100 (quoted limits)": devices["A100"],
    f"GroqChip, at least {chips} (quoted limits)": devices["GroqChip"],
}
timing = groq.timing(task.batch(text, seq_len))
print(f"One call ({groq}): {timing}")
for name, roof in roofs.items():
    cost = roof.cost(graph.flops, graph.weight_bytes_read)
    print(f"{name:37} ridge {roof.ridge:5.1f}, {cost.overlapped_ms:8.3f} ms at best (modelled)")
show(roofline_figure(roofs, graph.flops, graph.weight_bytes_read, timing.median_ms))

# %%
# %%groqflow -i on_chip
if on_chip:
    estimate = built.estimate_performance()
    print(f"{built.state.num_chips_used} chip(s). By the compiler's count of cycles (modelled):")
    print(f"{1e3 * estimate.compute_latency:.3f} ms, or {1e3 * estimate.latency:.3f} with PCIe")

# %% [markdown]
# The grey line is your build. The A100's ridge is at 153 FLOPs a byte, which it reaches by decoding
# many users' tokens in one batch. SRAM is 40 times as fast, so one user alone gets a fast token.
# And with a ridge of 2.4, a batch of 3 already keeps the arithmetic units busy.
#
# The price is room. Below is one decoding step of a larger model in FP16, counting only its weights.
# How many of each device does a model of 70 billion weights need? From which batch is the A100's
# step the shorter?


# %%
memory_bytes = {"GroqChip": SRAM_BYTES, "A100": 80e9}


def decoding_on(device, billions, batch):
    weight_bytes = 2 * billions * 1e9
    count = math.ceil(weight_bytes / memory_bytes[device])
    cost = devices[device].cost(2 * billions * 1e9 * batch, weight_bytes)
    limit = max(cost.parts, key=cost.parts.get)
    words = f"It takes {count} of them to hold the weights. The limit is {limit} (modelled)."
    return words, png(cost_figure(f"One step, through each {device} in turn", cost))


explore(
    decoding_on,
    device=widgets.Dropdown(options=list(devices)),
    billions=widgets.SelectionSlider(options=[0.1, 1, 8, 70, 405], value=70),
    batch=widgets.SelectionSlider(options=[1, 2, 4, 16, 64, 128, 256], value=1),
)

# %% [markdown]
# While one chip works on this batch, the others can work on other batches. Lab `split` builds such
# a *pipeline*.
#
# ## Key points
#
# - `groqit` exports, optimises, converts to FP16, compiles and assembles. "Woohoo" means only that
#   the build ended, not that anything ran. New values hit its cache, and a new shape builds again.
# - FP16 has more digits than bf16, but ends at 65,504. bf16 has the range of fp32.
# - With every shape known, every address can be planned, and activations share their bytes.
# - A KV cache of a fixed shape, with a mask, lets one program decode every token.
# - Decode is memory-bound. A GroqChip's SRAM is 40 times as fast as an A100's HBM, but holds 1/350
#   as much, so 70 billion weights in FP16 need over 600 chips.
#
# ## Read next
#
# - [GroqFlow's user guide](https://github.com/groq/groqflow/blob/main/docs/user_guide.md): the other
#   arguments of `groqit`, such as the number of chips and 8-bit weights.
# - [Memory Planning](https://docs.pytorch.org/executorch/stable/compiler-memory-planning.html), in
#   ExecuTorch's manual: your planner's job in a real compiler.
# - [All About Transformer Inference](https://jax-ml.github.io/scaling-book/inference/), in *How to
#   Scale Your Model*: prefill, decode and the KV cache under the roofline.
#
# ## Your proof
#
# It records the built model's outputs for the parameter `text` and for a sentence drawn from your
# id. ResNet-50 gets patterns drawn from those two.

# %%
outputs = [vector_for(text), vector_for(LAB.draw(who))]
measured = timing.for_proof()
print(LAB.prove(who, inputs, outputs, backend=str(groq), measured=measured, model=task.model))
