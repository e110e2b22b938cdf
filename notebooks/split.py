# %% [markdown]
# # Split: one model on two devices
#
# **Question.** One llama.cpp user with two GPUs asks how to choose which layers go where. Another
# adds an RTX 3090 to an RTX 4090, and the speed *falls*: from 2,500 to 300 tokens a second for the
# prompt, and from 80 to 20 for generation (*quoted* from a llama.cpp discussion). When does
# communication eat the gain?
#
# **Time.** 100 minutes. With no GPUs, the devices are processes on this machine. Every number is
# labelled *measured* (just now, here), *modelled* (from a formula) or *quoted* (with its source).

# %% tags=["parameters"]
student = ""  # empty means the id that you gave on the start page
text = "Two cards are not always faster than"
gguf = ""  # a model file of your own; empty means SmolLM2-135M, converted here
processes = 2  # for GPT-2: 2, 3, 4 or 6
backend = "auto"  # auto, cpu or cuda (one GPU for each process)
course = ""  # empty means the one in labproof.toml
term = ""

# %%
from labproof.lesson import (
    Cost,
    Link,
    Prediction,
    Roofline,
    bar_figure,
    cost_figure,
    explore,
    png,
    show,
    watch_cells,
    whoami,
)

watch_cells()  # from here on, a cell tells you if it uses a result that is out of date

# %%
from collections import Counter
from functools import partial

import ipywidgets as widgets
import numpy as np
import torch  # noqa: F401 (for your code)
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
    EXERCISES,
    HEAD_SIZE,
    LAYERS,
    Group,
    Plan,
    Sizes,
    attend,
    bench_modes,
    gelu,
    gpus,
    has_llama_cpp,
    has_rpc,
    norm,
    require_room_on_the_cpu,
    rpc_servers,
    sample_gguf,
    sample_sizes,
    speeds_figure,
    tensor_split_speeds,
    timeline_figure,
)

# %%
inputs = proof_inputs(text)
who = whoami(student, course, term)
group = Group(backend, processes)
with_llama = has_llama_cpp()
# In a job that holds GPUs, the lab stops here unless both PyTorch and llama.cpp can use them.
names = gpus() if with_llama and group.backend != "cpu" else []
path = gguf
if with_llama and not path:
    path = sample_gguf()  # the first time, this installs llama.cpp and converts the model
sizes = read_sizes(path) if path else sample_sizes()
if with_llama and not names:
    require_room_on_the_cpu(path)
weights_mib = sum(sizes.weight_bytes) / 2**20
label = "measured" if path else "modelled"
print(f"The GGUF file has {sizes.layers} layers and {weights_mib:,.0f} MiB of weights ({label})")

# %% [markdown]
# ## 1. What a machine with several GPUs is made of
#
# Each GPU has its own memory. Whatever one computes and another needs must cross a link, and every
# link is far slower than that memory:
#
# | path | what it is | GB/s, in one direction |
# |---|---|---|
# | an RTX 4090's own memory | GDDR chips on the card | 1,008, for reads and writes together |
# | **NVLink** | direct wires between GPUs, or through a switch; the RTX 4090 has none | 300 on an A100, 450 on an H100 |
# | **PCIe** 4, 16 lanes | the slot that joins a card to the CPU, and so to other cards | 31 |
# | PCIe 4, each lane | a desktop's second slot may have only a few | 2 |
#
# The memory's peak is *quoted* from NVIDIA, and the links' from Stas Bekman's
# [*Machine Learning Engineering*](https://github.com/stas00/ml-engineering/tree/master/network).
# `nvidia-smi topo -m` shows how the GPUs of a machine are joined.
#
# A language model works in two phases. **Prefill** takes in the prompt, hundreds of tokens at once,
# and is compute-bound. **Decode** generates one token at a time, reads all the weights for each,
# and is memory-bound. So a card's two limits both matter:

# %%
# Quoted from NVIDIA's Ada and Ampere GA102 whitepapers: the tensor cores' peak for dense FP16
# with sums in FP32, and the memory's bandwidth.
rtx_4090 = Roofline(flops_per_second=165.2e12, bytes_per_second=1008e9)
rtx_3090 = Roofline(flops_per_second=71e12, bytes_per_second=936e9)

# %% [markdown]
# ## 2. Which layers go where
#
# llama.cpp runs a model from one file, in the format GGUF. These settings place it:
#
# | setting | does |
# |---|---|
# | `--n-gpu-layers N`, `-ngl` | puts the *last* N layers on devices, and the rest on the CPU; the output layer counts too, so a model of 60 layers needs 61 |
# | `--tensor-split 3,1`, `-ts` | shares those among the devices, in order; left out, free memory decides |
# | `--split-mode layer`, `-sm` | the default, **pipeline parallelism**: each device has whole layers |
# | `--split-mode tensor`, or the deprecated `row` | **tensor parallelism**: each device has a part of every matrix |
# | `--split-mode none` | one device |
# | `CUDA_VISIBLE_DEVICES=1,0` | picks the GPUs and their order |
# | `--fit off` | keeps llama.cpp from changing what you left unset |
# | `--rpc HOST:PORT,...` | adds other machines as devices, by remote procedure call (RPC); it took the place of the broken MPI build |
#
# Despite its name, `--tensor-split` is how you place *layers*. `assign` follows llama.cpp's rule,
# and gives the device of each layer, and last of the output layer. Try other shares.

# %%
shares = [3, 1]
flag = f"-ts {','.join(map(str, shares))}"
devices = [Device(f"device {number}", 24, rtx_4090) for number in range(len(shares))]
shared = Plan(sizes, context=256, devices=devices, places=assign(sizes.layers, shares))
for device in range(len(shares)):
    layers = shared.places[:-1].count(device)
    output = " with the output layer" if shared.places[-1] == device else ""
    mib = shared.weight_bytes(device) / 2**20
    print(f"Device {device} with {flag}: {layers} layers, {mib:.2f} MiB{output} (modelled)")

# %% [markdown]
# Now the real program. `llama-bench` takes the same flags, but separates shares with `/`. With two
# GPUs the cell compares the split modes. Without them it uses two RPC servers on this machine, if
# you have built them with `labproof install llama.cpp-rpc` (10 minutes). An RPC server obeys anyone
# who can reach it, so never open one to a network.
#
# Not every mode works on every GPU. One that fails or hangs is reported in llama.cpp's own words,
# and the lab goes on with the others. On Della, `--site della:2xa100` gives a job two GPUs.

# %%
if not with_llama:
    benches = {}
elif len(names) > 1:
    both = f"-dev {names[0]}/{names[1]} -ngl 999"
    modes = {
        "one GPU": f"-dev {names[0]} -ngl 999 -sm none",
        "two GPUs, rows": f"{both} -sm row -ts 1/1",
        "two GPUs, layers": f"{both} -sm layer -ts 3/1",
    }
    benches = bench_modes(path, modes)
elif has_rpc():
    with rpc_servers(2) as servers:
        modes = {
            "one process": "",
            "two RPC servers, layers": f"--rpc {','.join(servers)} -sm layer -ts 3/1",
        }
        benches = bench_modes(path, modes, with_rpc=True)
else:
    flags = f"-dev {names[0]} -ngl 999" if names else "-dev none -ngl 0"
    benches = bench_modes(path, {"one device": flags})
    print("There are neither two GPUs nor RPC servers here, so llama.cpp's split is only modelled.")

# %%
for name, run in benches.items():
    layers_by_device = dict(Counter(run.places[:-1]))
    mib_by_device = {device: round(mib, 2) for device, mib in run.weights_mib.items()}
    print(f"{name}: layers {layers_by_device}, MiB of weights {mib_by_device} (measured)")
prefill_bars = {f"{name}: prefill": run.prompt for name, run in benches.items()}
decode_bars = {f"{name}: decode": run.generation for name, run in benches.items()}
if bars := prefill_bars | decode_bars:
    show(bar_figure("llama.cpp (measured)", "tokens a second", bars, digits=0))

# %% [markdown]
# ## 3. The cache must fit too
#
# Attention has several **heads**. In each, a token's *query* is compared with the *keys* of the
# tokens so far, to weigh their *values*. All three are vectors of `head_size` numbers. So that
# decode need not compute old keys and values again, each layer keeps them on its own device, in the
# **KV cache**. With **grouped-query attention** (GQA), several query heads share one *KV head*.

# %%
cache_size = Prediction(
    "split",
    f"This model has {weights_mib:,.0f} MiB of weights, in {sizes.layers} layers of width "
    f"{sizes.width}. How large is its KV cache for 256 tokens, in FP16?",
    unit="MiB",
)

# %% [markdown]
# ### Exercise: the cache on each device
#
# The check runs a tiny real Llama, and weighs the tensors in its cache. Its first run takes a few
# seconds, to load `transformers`.


# %% tags=["exercise"]
def kv_bytes(shape, tokens, places):
    """Return a dictionary from each device's name to its bytes of KV cache, in FP16.

    shape   a dictionary of "layers", "width", "heads" (of queries), "kv_heads" and "head_size"
    tokens  the length of the one conversation
    places  the name of the device of each layer, and last that of the output layer
    """
    raise NotImplementedError


EXERCISES.check(kv_bytes)

# %%
cache_of = EXERCISES.use("kv_bytes")
if benches:
    last_run = list(benches.values())[-1]
    cache = cache_of(sizes.shape, 256, last_run.places)  # llama.cpp rounded its context up to 256
    logged_mib = sum(last_run.cache_mib.values())  # from its log's lines "KV buffer size"
    cache_size.compare(measured=logged_mib, modelled=sum(cache.values()) / 2**20)
else:
    cache = cache_of(sizes.shape, 256, ("CPU",) * (sizes.layers + 1))
    print(f"The cache for 256 tokens takes {cache['CPU'] / 2**20:.2f} MiB (modelled)")

# %%
print(sizes.shape)
split_places = tuple(devices[number].name for number in shared.places)
for device, size in cache_of(sizes.shape, 8192, split_places).items():
    print(f"With {flag} and 8,192 tokens, {device} has {size / 2**20:,.0f} MiB (modelled)")

# %% [markdown]
# The cache grows with the context, and decode reads all of it for every token. So a long context
# costs both room and speed. The planner below counts both, and prints the flags for its plan. Its
# cards have the speeds of a 4090 and a 3090, and as much memory as you give them. It assumes that
# the CPU reads 50 GB/s. With layers on the CPU, trust only its decode: in prefill, llama.cpp can
# copy their weights to a GPU, which the planner leaves out.
#
# At which context does the 30B model stop fitting on the first card, with GQA and without? What do
# a few layers on the CPU do to decode?

# %%
models = {
    "30B, GQA of 4 to 1": Sizes.like(layers=60, width=6656, heads_per_kv_head=4),
    "30B, no GQA": Sizes.like(layers=60, width=6656),
    "13B, no GQA": Sizes.like(layers=40, width=5120),  # all three have weights of about 5 bits
    "the GGUF file": sizes,
}


def planned(model, context, first_gib, second_gib):
    cards = [Device("first card", first_gib, rtx_4090), Device("second card", second_gib, rtx_3090)]
    return str(plan(models[model], context, cards))


explore(
    planned,
    model=widgets.Dropdown(options=list(models)),
    context=widgets.SelectionSlider(options=[2**n for n in range(8, 18)], value=2048),
    first_gib=widgets.FloatSlider(24, min=0, max=80, step=0.5, description="first card (GiB)"),
    second_gib=widgets.FloatSlider(12, min=0, max=80, step=0.5, description="second card (GiB)"),
)

# %% [markdown]
# ## 4. Both splits, by hand
#
# Now you build both splits for GPT-2, over `torch.distributed`, and section 6 runs them. Each
# process has a number, its `rank`, in a group of `world` processes.
#
# A layer is two pairs of matrices: `qkv` and `mix` around attention, and `up` and `down` around the
# nonlinearity. The same function will compute a whole layer, or one process's part of it.


# %%
def layer_step(x, layer, add_up=None):
    """Compute one layer. If this process has only a part, `add_up` sums all the parts."""

    def first_of_pair(x, name):
        weight, bias = layer[name]
        return x @ weight + bias

    def second_of_pair(hidden, name):
        weight, bias = layer[name]
        product = hidden @ weight
        if add_up:
            add_up(product)  # overwrites it with the sum over all processes
        return product + bias  # the bias is added once, after the sum

    hidden = attend(first_of_pair(norm(x, layer["norm_1"]), "qkv"))
    x = x + second_of_pair(hidden, "mix")
    hidden = gelu(first_of_pair(norm(x, layer["norm_2"]), "up"))
    return x + second_of_pair(hidden, "down")


# %% [markdown]
# **By layers**, each process has some of the 12 layers, and sends its activations to the next.


# %%
def by_layers(model, rank, world):
    """Return the forward pass of one process, which has whole layers."""
    my_layers = [model.layer(n) for n in range(LAYERS) if n * world // LAYERS == rank]

    def forward(ids):
        x = model.embed(ids)
        if rank > 0:
            dist.recv(x, src=rank - 1)  # overwrites x
        for layer in my_layers:
            x = layer_step(x, layer)
        if rank == world - 1:
            return model.logits(x)
        dist.send(x, dst=rank + 1)
        return None

    return forward


# %% [markdown]
# **By tensors**, as in Megatron-LM, each process has a part of every layer. Cut the first matrix of
# a pair by *columns*, and each process gets some of the hidden values, complete, so it can apply
# the nonlinearity alone. Cut the second by *rows*, and each gets a partial sum of the output. One
# **all-reduce** adds those up, and gives every process the total. For $G$ bytes round a ring of $N$
# devices, each sends $2G(N-1)/N$ and receives as much. As in every lab, we count one direction.
#
# ### Exercise: cut attention
#
# For `up` and `down`, any columns will do. Attention mixes the columns of a head, so here it
# matters which a process gets. Choose them so that it can attend without any message.


# %% tags=["exercise"]
def shard_attention(qkv, bias, mix, head_size, rank, world):
    """Return this process's equal share of (qkv, bias, mix), as three PyTorch tensors.

    qkv   width by 3 * width. Its columns are all the queries, then all the keys, then all the
          values. In each third, head 0 has the first `head_size` columns, head 1 the next...
    bias  one number for each column of qkv
    mix   width by width, with a row for each column of the heads' output

    Your qkv must have the same layout, with fewer heads. `world` divides the number of heads.
    The sum of `attend(x @ qkv + bias) @ mix` over all ranks must be that of the whole.
    """
    raise NotImplementedError


EXERCISES.check(shard_attention)


# %%
def my_part(layer, rank, world, cut_attention):
    """Return what one process keeps of a layer. Each entry is a weight and its bias."""
    (mix, mix_bias), (up, up_bias), (down, down_bias) = layer["mix"], layer["up"], layer["down"]
    qkv, qkv_bias, mix = cut_attention(*layer["qkv"], mix, HEAD_SIZE, rank, world)
    return layer | {
        "qkv": (qkv, qkv_bias),
        "mix": (mix, mix_bias),
        "up": (up.chunk(world, dim=1)[rank], up_bias.chunk(world)[rank]),
        "down": (down.chunk(world, dim=0)[rank], down_bias),
    }


# %%
def by_tensors(model, rank, world, cut_attention):
    """Return the forward pass of one process, which has a part of every layer."""
    cut = partial(my_part, rank=rank, world=world, cut_attention=cut_attention)
    my_layers = [model.layer(n, cut) for n in range(LAYERS)]

    def forward(ids):
        x = model.embed(ids)
        for layer in my_layers:
            x = layer_step(x, layer, add_up=dist.all_reduce)
        return model.logits(x) if rank == world - 1 else None

    return forward


# %% [markdown]
# ## 5. Filling the pipeline
#
# In the split by layers, each device is a **stage**, and while one works the others wait. The cure
# is to cut the work into **micro-batches**, so that stage 0 starts the second while stage 1 has the
# first. Stages are then idle only while the pipeline fills and drains. That share of their time is
# the **bubble**. With $p$ equal stages and $m$ micro-batches, each works for $m$ turns and waits
# for $p - 1$:
#
# $$\text{bubble} = \frac{p - 1}{m + p - 1}$$
#
# llama.cpp does this in prefill, with micro-batches of 512 tokens (`--ubatch-size`), if it splits
# by layers over GPUs and no layer is left on the CPU. Its log then says "pipeline parallelism
# enabled". Decode of one conversation cannot: each token needs the one before, so $m = 1$.
#
# Training adds a difficulty. Each micro-batch goes *forward* through the stages, and its gradient
# comes *backward*. A stage must keep a micro-batch's activations from the one pass to the other.
# GPipe's schedule does all forward passes first, so a smaller bubble costs more memory.
#
# ### Exercise: a pipeline schedule
#
# Find a schedule with the same bubble whose memory does not grow with $m$. The usual one is called
# **1F1B**, for "one forward, one backward". In the check, a forward pass takes 1 tick, a backward
# pass 2, and a message none.


# %% tags=["exercise"]
def schedule(stages, micro_batches):
    """Return a list for each stage, of its passes in order, such as [("F", 0), ("B", 0)].

    Each stage does ("F", n) and ("B", n) once for each n in range(micro_batches). It starts its
    next pass as soon as it can:
      ("F", n) waits for ("F", n) on the stage before
      ("B", n) waits for ("B", n) on the stage after, and for this stage's own ("F", n)

    The bubble must be that of the formula. No stage may ever hold more than `stages`
    micro-batches that have been through its forward pass and not yet through its backward pass.
    """
    raise NotImplementedError


EXERCISES.check(schedule)

# %% [markdown]
# Each real process will follow its list with the function below, on its own layers of GPT-2 and
# micro-batches of 32 tokens. A `receive` is `dist.recv`, which waits. A `send` is `dist.isend`,
# which does not: two neighbours that both waited to send would wait for ever.


# %%
def run_stage(stage, order):
    """Do one stage's passes of a training step."""
    kept = {}
    for kind, number in order:
        if kind == "F":
            x = y = stage.receive_activations(number).requires_grad_()
            with stage.busy(kind, number):  # times the pass
                for layer in stage.layers:
                    y = layer_step(y, layer)
                if stage.is_last:
                    y = stage.loss(y, number)
            kept[number] = x, y  # y holds on to all the activations that led to it
            stage.send_activations(y, number)
        else:
            x, y = kept.pop(number)
            gradient = stage.receive_gradient(number)
            with stage.busy(kind, number):
                y.backward(gradient)
            stage.send_gradient(x.grad, number)


# %% [markdown]
# ## 6. On real processes
#
# Starting the processes takes a while, so one cell runs both splits and the pipeline. On a CPU each
# process uses one core. Close other programs, and ask for no more processes than you have cores.

# %%
layers_gain = Prediction(
    "split",
    f"GPT-2 is split by layers over {group}. What is the speed-up for 1 token? (1 means none.)",
    unit="times",
)

# %%
tensors_gain = Prediction(
    "split",
    f"GPT-2 is split by tensors over {group}. What is the speed-up for 128 tokens? (1 means none.)",
    unit="times",
)

# %%
idle_share = Prediction(
    "split",
    f"A real pipeline of {group} trains on 4 micro-batches. How much of their time is idle?",
    unit="%",
)

# %%
splits = {
    "by layers": by_layers,
    "by tensors": partial(by_tensors, cut_attention=EXERCISES.use("shard_attention")),
}
orders_for = EXERCISES.use("schedule")
schedules = {count: orders_for(group.size, count) for count in (1, 4, 8)}
texts = [text, LAB.draw(who)]
rows = [token_ids(each) for each in texts]
report = group.run(splits, rows=rows, run_stage=run_stage, schedules=schedules)

# %% [markdown]
# First, are the splits right? Their logits, the scores for the next token, should be those of the
# whole model in `transformers`.


# %%
def logits_of(name):
    found = np.array(report[name]["logits"])
    return found - found.mean(axis=1, keepdims=True)  # a shift of all means nothing


whole = np.array([whole_logits(each) for each in texts])
for name in splits:
    gap = np.abs(logits_of(name) - whole).max()
    print(f"{name}: logits differ from the whole model's by at most {gap:.1e} (measured)")
    if not gap < 0.01:
        print(f"Warning: the split {name} is wrong. Rounding alone gives less than 0.01.")

# %%
alone = report["one process"]
layers_gain.compare(measured=alone["ms_1"] / report["by layers"]["ms_1"], modelled=1)

# %% [markdown]
# By layers there is one message from each process to the next, and they take turns. By tensors they
# share the work, and pay for 2 all-reduces in each of the 12 layers. What follows an all-reduce
# needs its sum, so the time that counts is the one that is *not overlapped*. We model it from two
# measured times: one process alone, and one all-reduce.

# %%
waiting = {key: 2 * LAYERS * ms for key, ms in report["all_reduce"].items()}
costs = {
    1: Cost(memory_ms=alone["ms_1"] / group.size, network_ms=waiting["ms_1"]),
    128: Cost(arithmetic_ms=alone["ms_128"] / group.size, network_ms=waiting["ms_128"]),
}
tensors_gain.compare(
    measured=alone["ms_128"] / report["by tensors"]["ms_128"],
    modelled=alone["ms_128"] / costs[128].serial_ms,
)

# %%
for tokens, cost in costs.items():
    ms = {f"{name} (measured)": report[name][f"ms_{tokens}"] for name in ("one process", *splits)}
    ms["by tensors (modelled)"] = cost.serial_ms
    show(bar_figure(f"GPT-2 on {group}, a {tokens}-token pass", "time (ms)", ms))
show(cost_figure("By tensors, 1 token", costs[1]))

# %% [markdown]
# One token's all-reduce carries only 3 KB, so its time is nearly all latency. A prompt spreads that
# latency over many tokens. Expect the model to be too hopeful. Every all-reduce waits for the
# slowest process. Cores share one memory, where each GPU brings its own. And the output layer is
# not cut here: it scores only the last token, but for 1 token that is nearly a third of the work.
#
# Last, the pipeline.

# %%
steps = report["pipeline"]
modelled_bubble = {count: (group.size - 1) / (count + group.size - 1) for count in steps}
idle_share.compare(measured=100 * steps[4].bubble, modelled=100 * modelled_bubble[4])

# %%
show(timeline_figure(steps[4]))
bubbles = {}
for count, step in steps.items():
    bubbles[f"m = {count} (measured)"] = 100 * step.bubble
    bubbles[f"m = {count} (modelled)"] = 100 * modelled_bubble[count]
show(bar_figure("The bubble, with m micro-batches", "idle time (%)", bubbles, digits=0))

# %% [markdown]
# Compare the chart with the one from your check. Real stages are not equal, since the last one also
# has the output layer. The others wait for the slowest, and more micro-batches cannot remove that
# part of the bubble. The measured bubble can also be the smaller: processes that work at once may
# slow each other down, and a slow pass still counts as busy.
#
# ## 7. The report, explained
#
# When that user measured, splitting meant cutting each of a layer's 7 matrices, and gathering the
# result of each. We count those as 7 all-reduces round a ring, where you needed 2. The report does
# not name the model or the link, so take a 13B model and 2,048 tokens.
#
# There are four controls. Leave the all-reduces and the second card at first. Which of latency and
# bandwidth moves prefill, and which decode? Find a link that gives 300 and 20. Then make the link
# as good as you can, with 2 all-reduces. Why does prefill by tensors still lose to one card?


# %%
def explained(latency_us, link_gb_per_s, all_reduces, second_card):
    model = models["13B, no GQA"]
    link = Link(latency_seconds=latency_us * 1e-6, bytes_per_second=link_gb_per_s * 1e9)
    cards = [Device("first", 24, rtx_4090), Device("second", 24, second_card)]
    half_on_each = Plan(model, 2048, cards, places=assign(model.layers, [1, 1]), link=link)
    speeds = {
        "one card (modelled)": plan(model, 2048, cards[:1]).speeds(),
        "by layers (modelled)": half_on_each.speeds(),
        "by tensors (modelled)": tensor_split_speeds(model, cards, link, all_reduces, 2048),
        "one card (quoted)": (2500, 80),
        "two cards (quoted)": (300, 20),
    }
    return f"{all_reduces * model.layers} all-reduces in each pass", png(speeds_figure(speeds))


explore(
    explained,
    latency_us=widgets.IntSlider(10, min=1, max=150, description="latency (µs)"),
    link_gb_per_s=widgets.FloatLogSlider(31, min=0, max=2.7, description="link (GB/s)"),
    all_reduces=widgets.IntSlider(7, min=2, max=7, description="all-reduces"),
    second_card=widgets.Dropdown(
        options={"RTX 3090": rtx_3090, "RTX 4090": rtx_4090}, description="second card"
    ),
)

# %% [markdown]
# About 75 µs for a message and 2 GB/s, one lane of PCIe, are enough. That is one set of causes that
# fits, not a finding about that machine. The modelled cards also run at their peaks, which real
# programs do not.
#
# With the best link, cutting tensors wins in decode, as two memories are read at once. Prefill
# still loses: an even cut waits for the slower card, and the 3090 has less than half the 4090's
# FLOP/s. An even split by layers loses for the same reason, so give the slower card fewer layers.
# With two equal cards, cutting tensors wins in both phases. A split by layers then speeds up
# prefill too, and needs no such link.
#
# ## Key points
#
# - The weights and the KV cache must both fit, and decode reads both for every token. GQA shrinks
#   the cache.
# - A split by layers sends little, so PCIe will do. It does not speed up one conversation's decode.
#   With micro-batches and equal stages, prefill and training gain all but the bubble.
# - 1F1B has GPipe's bubble, and keeps at most $p$ micro-batches' activations on a stage.
# - A split by tensors shares the work of even one token, for two all-reduces in every layer. Decode
#   pays for their latency, and prefill for their bytes.
# - Communication eats the gain when the all-reduces take longer than the work that they save.
#
# ## Read next
#
# - [Using multiple GPUs with llama.cpp](https://github.com/ggml-org/llama.cpp/blob/master/docs/multi-gpu.md):
#   the split modes, with commands for each.
# - [All About Transformer Inference](https://jax-ml.github.io/scaling-book/inference/), in *How to
#   Scale Your Model*: the cache, and how to split it, for many conversations at once.
# - [PyTorch's pipeline schedules](https://github.com/pytorch/pytorch/blob/main/torch/distributed/pipelining/schedules.py):
#   compare `Schedule1F1B` with yours, and then see how later ones shrink the bubble.
#
# ## Your proof
#
# It records the logits of your split by tensors, for `text` and for a sentence drawn from your id.

# %%
measured = {name: report["by tensors"][name] for name in ("ms_1", "ms_128")}
print(LAB.prove(who, inputs, logits_of("by tensors"), backend=str(group), measured=measured))
