# %% [markdown]
# # Split: one model on two devices
#
# **Question.** One llama.cpp user with two GPUs asks how to choose which layers go where. Another
# adds an RTX 3090 to an RTX 4090, and the speed *falls*: from 2,500 to 300 tokens a second for the
# prompt, and from 80 to 20 for generation (*quoted* from a llama.cpp discussion). When does
# communication eat the gain?
#
# **Time.** 60 minutes. With no GPUs, the devices are processes on this machine. Every number is
# labelled *measured* (just now, here), *modelled* (from a formula) or *quoted* (with its source).

# %% tags=["parameters"]
student = ""  # your id in the course; empty means your login name
text = "Two cards are not always faster than"
gguf = ""  # a model file of your own; empty means SmolLM2-135M, converted here
processes = 2  # for GPT-2: 2, 3, 4 or 6
backend = "auto"  # auto, cpu or cuda (one GPU for each process)
course = ""  # empty means the one in labproof.toml
term = ""

# %%
from collections import Counter

import ipywidgets as widgets
import numpy as np
import torch
import torch.distributed as dist

from labproof.labs.split import (
    LAB,
    Device,
    assign,
    plan,
    proof_inputs,
    read_sizes,
    token_ids,
    whole_logits,
)
from labproof.labs.split.tools import (
    LAYERS,
    Group,
    Plan,
    Sizes,
    attend,
    bench,
    gelu,
    gpus,
    has_rpc,
    norm,
    rpc_servers,
    sample_gguf,
    tensor_split_speeds,
)
from labproof.lesson import Link, Roofline, bar_figure, explore, png, show, whoami

inputs = proof_inputs(text)
who = whoami(student, course, term)
group = Group(backend, processes)
path = gguf or sample_gguf()  # the first time, this installs llama.cpp and converts the model
sizes = read_sizes(path)
print(f"{sizes.layers} layers, {sum(sizes.weight_bytes) / 2**20:,.0f} MiB of weights (measured)")

# %% [markdown]
# ## 1. Which layers go where
#
# | setting | does |
# |---|---|
# | `--n-gpu-layers N` | puts the *last* N layers on devices, and the rest on the CPU; the output layer counts as one |
# | `--tensor-split 3,1` | shares those among the devices, in order; left out, free memory decides |
# | `--split-mode layer` | the default: whole layers on each device, and the devices take turns |
# | `--split-mode row`, `tensor` | cuts each matrix: the devices work at once, and must keep exchanging results |
# | `--split-mode none` | one device |
# | `CUDA_VISIBLE_DEVICES=1,0` | picks the GPUs and their order |
# | `--fit off` | keeps llama.cpp from changing what you left unset |
# | `--rpc HOST:PORT,...` | adds other machines as devices; it took the place of the broken MPI build |
#
# Despite its name, `--tensor-split` is how you place *layers*. Each layer also needs its part of
# the key and value cache, which grows with the context.
#
# **Predict.** A 30B model in 4 bits, and cards of 24 and 12 GiB. At which context does it stop
# fitting on the first? What happens to the speed when a few layers land on the CPU?

# %%
# Limits quoted from NVIDIA's specifications: FP16 without tensor cores, and memory bandwidth.
rtx_4090 = Roofline(flops_per_second=82.6e12, bytes_per_second=1008e9)
rtx_3090 = Roofline(flops_per_second=35.6e12, bytes_per_second=936e9)
models = {
    "30B, 4 bits": Sizes.like(layers=60, width=6656),
    "13B, 4 bits": Sizes.like(layers=40, width=5120),
    "the GGUF file": sizes,
}


def planned(model, context, first_gib, second_gib):
    cards = [Device("first card", first_gib, rtx_4090), Device("second card", second_gib, rtx_3090)]
    return str(plan(models[model], context, cards))


explore(
    planned,
    model=widgets.Dropdown(options=list(models)),
    context=widgets.SelectionSlider(options=[2**n for n in range(8, 18)], value=8192),
    first_gib=widgets.FloatSlider(24, min=0, max=80, step=0.5),
    second_gib=widgets.FloatSlider(12, min=0, max=80, step=0.5),
)

# %% [markdown]
# A second card buys memory, not speed: by layers, one card works while the other waits.
#
# ## 2. The real llama.cpp
#
# `llama-bench` takes the same flags, but separates shares with `/`. With two GPUs the cell compares
# the split modes. Without them it uses two RPC servers on this machine, if you have built them with
# `labproof install llama.cpp-rpc` (10 minutes). An RPC server obeys anyone who can reach it, so
# never open one to a network.
#
# **Predict.** With `-ts 3/1`, which layers will each device get? Will generation be faster than on
# one device, the same, or slower?

# %%
cards = gpus() if backend != "cpu" else []
if len(cards) > 1:
    both = f"-dev {cards[0]}/{cards[1]} -ngl 999"
    benches = {
        "one GPU": bench(path, f"-dev {cards[0]} -ngl 999 -sm none"),
        "two GPUs, layers": bench(path, f"{both} -sm layer -ts 3/1"),
        "two GPUs, rows": bench(path, f"{both} -sm row -ts 1/1"),
    }
elif has_rpc():
    benches = {"one process": bench(path, with_rpc=True)}
    with rpc_servers(2) as servers:
        flags = f"--rpc {','.join(servers)} -sm layer -ts 3/1"
        benches["two RPC servers, layers"] = bench(path, flags, with_rpc=True)
else:
    benches = {"one device": bench(path, "" if cards else "-ngl 0")}
    print("There are neither two GPUs nor RPC servers here, so llama.cpp's split is only modelled.")

expected = Plan(sizes, context=256, devices=[], places=assign(sizes.layers, [3, 1]))
for device in (0, 1):
    layers = expected.places.count(device)
    weights_mib = expected.weight_bytes(device) / 2**20
    print(f"Device {device} with -ts 3/1: {layers} layers, {weights_mib:.2f} MiB (modelled)")
for name, run in benches.items():
    layers_by_device = dict(Counter(run.places))
    mib_by_device = {device: round(mib, 2) for device, mib in run.weights_mib.items()}
    print(f"{name}: layers {layers_by_device}, MiB {mib_by_device} (measured)")

prompt_bars = {f"{name}: prompt": run.prompt for name, run in benches.items()}
generation_bars = {f"{name}: generation": run.generation for name, run in benches.items()}
show(bar_figure("llama.cpp (measured)", "tokens a second", prompt_bars | generation_bars, digits=0))

# %% [markdown]
# ## 3. Both splits, by hand
#
# Below are the two ways to split GPT-2, over `torch.distributed`. Change them as you like: their
# logits are checked against the whole model's.
#
# **By layers**, each process has some of the 12 layers, and hands its activations to the next.
#
# **By tensors**, each process has a part of every layer. Cut the first matrix of a pair by
# *columns*, and each process gets some of the hidden values, complete, so it can apply the
# nonlinearity alone. Cut the second by *rows*, and each gets a partial sum of the output. One
# **all-reduce** adds those up and gives every process the total. A layer has two such pairs.
#
# **Predict.** How many messages does each split need for one token? Which is faster for 1 token,
# and which for 128?


# %%
def layer_step(x, layer, add_up):
    """Compute one layer, or this process's part of it. `add_up` sums the processes' parts."""

    def first_of_pair(x, name):
        weight, bias = layer[name]
        return x @ weight + bias

    def second_of_pair(hidden, name):
        weight, bias = layer[name]
        return add_up(hidden @ weight) + bias  # the bias is added once, after the sum

    hidden = attend(first_of_pair(norm(x, layer["norm_1"]), "qkv"))
    x = x + second_of_pair(hidden, "mix")
    hidden = gelu(first_of_pair(norm(x, layer["norm_2"]), "up"))
    return x + second_of_pair(hidden, "down")


def by_layers(model, rank, world):
    """Return the forward pass of process number `rank`, in a group of `world` processes."""
    my_layers = [model.layer(n) for n in range(LAYERS) if n * world // LAYERS == rank]

    def add_up(whole):
        return whole  # this process has all of the layer

    def forward(ids):
        x = model.embed(ids)
        if rank > 0:
            dist.recv(x, src=rank - 1)  # overwrites x
        for layer in my_layers:
            x = layer_step(x, layer, add_up)
        if rank == world - 1:
            return model.logits(x)
        dist.send(x, dst=rank + 1)
        return None

    return forward


def by_tensors(model, rank, world):
    """Return the forward pass of process number `rank`, which has a part of every layer."""

    def my_columns(array, groups):
        """Cut each group of columns alike. Queries, keys and values are three groups."""
        pieces = [group.chunk(world, dim=-1)[rank] for group in array.chunk(groups, dim=-1)]
        return torch.cat(pieces, dim=-1)

    def cut_by_columns(weight, bias, groups=1):
        return my_columns(weight, groups), my_columns(bias, groups)

    def cut_by_rows(weight, bias):
        return weight.chunk(world, dim=0)[rank], bias

    my_layers = [model.layer(n) for n in range(LAYERS)]
    for layer in my_layers:
        layer["qkv"] = cut_by_columns(*layer["qkv"], groups=3)
        layer["mix"] = cut_by_rows(*layer["mix"])
        layer["up"] = cut_by_columns(*layer["up"])
        layer["down"] = cut_by_rows(*layer["down"])

    def add_up(partial):
        dist.all_reduce(partial)  # overwrites it with the sum over all processes
        return partial

    def forward(ids):
        x = model.embed(ids)
        for layer in my_layers:
            x = layer_step(x, layer, add_up)
        if rank == world - 1:
            return model.logits(x)
        return None

    return forward


# %%
texts = [text, LAB.draw(who)]
splits = {"by layers": by_layers, "by tensors": by_tensors}
report = group.run(splits, rows=[token_ids(each) for each in texts])

whole = np.array([whole_logits(each) for each in texts])
logits = {}
for name in splits:
    found = np.array(report[name]["logits"])
    logits[name] = found - found.mean(axis=1, keepdims=True)  # a shift of all means nothing
    gap = np.abs(logits[name] - whole).max()
    print(f"{name}: logits differ from the whole model's by at most {gap:.1e} (measured)")
    if gap > 0.01:
        print(f"Warning: the split {name} is wrong. Rounding alone gives less than 0.01.")

for tokens in (1, 128):
    ms = {name: times[f"ms_{tokens}"] for name, times in report.items()}
    print(f"One all-reduce for {tokens} token(s): {ms['all_reduce']:.2f} ms (measured)")
    bars = {f"{name} (measured)": ms[name] for name in ("one process", *splits)}
    modelled = "by tensors (modelled)"
    bars[modelled] = ms["one process"] / group.size + 2 * LAYERS * ms["all_reduce"]
    title = f"GPT-2 on {group}, {tokens} token(s)"
    show(bar_figure(title, "time (ms)", bars, unmeasured=[modelled]))

# %% [markdown]
# By layers there is one message, and no gain. By tensors the arithmetic is shared, at the price of
# 24 all-reduces. Each costs a fixed wait, and then time for its size. For one token the wait is all
# that counts, and for a long prompt the size is.
#
# ## 4. The report, explained
#
# When that user measured, splitting meant cutting every matrix, and gathering the result of each:
# about 7 exchanges for a layer, which we count as all-reduces. The report does not name the model
# or the link. Take a 13B model.
#
# **Predict.** Which of the two controls moves the prompt's speed, and which generation's? Find a
# link that gives 300 and 20.


# %%
def explained(wait_us, link_gb_per_s, all_reduces):
    model = models["13B, 4 bits"]
    context = 2048
    link = Link(latency_seconds=wait_us * 1e-6, bytes_per_second=link_gb_per_s * 1e9)
    cards = [Device("RTX 4090", 24, rtx_4090), Device("RTX 3090", 24, rtx_3090)]
    half_on_each = Plan(model, context, cards, places=assign(model.layers, [1, 1]), link=link)
    speeds = {
        "one card (quoted)": (2500, 80),
        "one card (modelled)": plan(model, context, cards).speeds(),
        "by layers (modelled)": half_on_each.speeds(),
        "by tensors (modelled)": tensor_split_speeds(model, cards, link, all_reduces),
        "two cards (quoted)": (300, 20),
    }
    lines = []
    bars = {}
    for name, (prompt, generation) in speeds.items():
        lines.append(f"{name:24}prompt {prompt:6,.0f}, generation {generation:4.0f}")
        bars[name] = generation
    figure = bar_figure("Generation", "tokens a second", bars, digits=0, unmeasured=list(bars))
    return "\n".join(lines), png(figure)


explore(
    explained,
    wait_us=widgets.IntSlider(100, min=1, max=300, description="wait (µs)"),
    link_gb_per_s=widgets.FloatLogSlider(3, min=0, max=2.8, description="link (GB/s)"),
    all_reduces=widgets.IntSlider(7, min=2, max=7, description="all-reduces"),
)

# %% [markdown]
# A slow slot and a tenth of a millisecond for each all-reduce are enough. That is one set of causes
# that fits, not a finding about that machine. With a wait of a few microseconds and hundreds of
# GB/s, as between data-centre GPUs, cutting tensors wins.
#
# ## Key points
#
# - If the model fits on one device, use one device.
# - If it does not, split by layers and fill the faster device. Count the cache as well.
# - Cutting tensors shares the arithmetic, and pays for an all-reduce at least twice in every layer.
# - Communication eats the gain when the all-reduces take longer than the work that they share.
#
# ## Your proof
#
# It records the logits of your split by tensors, for `text` and for a sentence drawn from your id.

# %%
measured = {name: report["by tensors"][name] for name in ("ms_1", "ms_128")}
print(LAB.prove(who, inputs, logits["by tensors"], backend=str(group), measured=measured))
