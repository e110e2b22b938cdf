# %% [markdown]
# # Della: one notebook for a CPU, a MIG slice and an A100
#
# **Question.** A translation job at Princeton went from about 6.5 minutes of CPU time to 27
# seconds with a GPU, about 14 times less (*quoted*: Princeton-CDH/muse, pull request 65). What must
# the code do to gain that, and what can you gain with no GPU at all?
#
# **Time.** 95 minutes. Every number is labelled *measured* (by you), *modelled* (from a formula or
# a simulator) or *quoted* (with its source).

# %% tags=["parameters"]
student = ""  # empty means the id that you gave on the start page
model_name = "google-t5/t5-small"  # or another on huggingface.co: see the table below
corpus = ""  # a CSV or JSON Lines file; empty means 96 model-written lines that come with the kit
source = "English"
target = "German"
batch_size = 32  # the most lines in one batch of the corpus
backend = "auto"  # auto, cpu or cuda
precision = "fp32"  # fp32, fp16 or bf16
runs = "runs"  # the folder with your other runs of this lab
course = ""  # empty means the one in labproof.toml
term = ""

# %% [markdown]
# A corpus needs a column or key called `source`, `text`, or the source language's name or code. One
# called `reference`, or after the target language, is used for scoring.
#
# | family | `model_name` | is told the language by |
# |---|---|---|
# | T5 | `google-t5/t5-small` | words before the sentence |
# | NLLB | `facebook/nllb-200-distilled-600M` | a code such as `deu_Latn`, forced as the first token |
# | MADLAD | `google/madlad400-3b-mt` | a tag such as `<2de>` before the sentence |
# | chat | `tencent/HY-MT1.5-1.8B` | an instruction, in its chat template; in Chinese, if either language is |

# %%
from labproof.lesson import (
    Prediction,
    Roofline,
    bar_figure,
    choose_backend,
    cost_figure,
    explore,
    latency_figure,
    measure,
    png,
    quietly,
    results,
    show,
    watch_cells,
    whoami,
    within,
)

watch_cells()  # from here on, a cell tells you if it uses a result that is out of date

# %%
import random
from functools import partial
from itertools import cycle, islice

import ipywidgets as widgets
import numpy as np  # noqa: F401 (for your code)
import sacrebleu
import torch
import transformers
from tqdm import tqdm

from labproof.labs.della import LAB, auto_class, find_language, prompting_for, proof_parts
from labproof.labs.della.tools import (
    EXERCISES,
    Decoder,
    Journal,
    Usage,
    batches_figure,
    earlier_runs,
    padding_percent,
    read_corpus,
    require_placed,
    require_room,
    serve,
    serving_figure,
    simulate,
    write_translations,
)

transformers.logging.disable_progress_bar()
transformers.logging.set_verbosity_error()

# %%
within("batch_size", batch_size, range(1, 4097))  # stops here if it is unusable
who = whoami(student, course, term)
source_language = find_language(source)
target_language = find_language(target)
lines = read_corpus(corpus, source_language, target_language)
# Sixteen short sentences for the experiments, whatever the size of the corpus.
samples = [line.source[:100] for line in islice(cycle(lines), 16)]
print(f"Lines in the corpus: {len(lines):,}. The first is: {lines[0].source}")

# %% [markdown]
# ## 1. What Della's nodes are made of
#
# A job on Della gets some CPU cores, and may ask for an NVIDIA A100 or a slice of one.
# **Multi-Instance GPU** (MIG) cuts an A100 into as many as seven slices. They do not take turns:
# each has its own streaming multiprocessors (SMs), cache and path to memory.
#
# | | A100, 80 GB | MIG slice, `1g.10gb` |
# |---|---|---|
# | SMs, each with 64 fp32 units and 4 tensor cores | 108 | 14 |
# | arithmetic in fp32 | 19.5 TFLOP/s | 2.5 TFLOP/s |
# | arithmetic in fp16 or bf16, on the tensor cores | 312 TFLOP/s | 40 TFLOP/s |
# | fast memory: the L2 cache | 40 MB | 5 MB |
# | slow memory: HBM | 80 GB, at 2,039 GB/s | 10 GB, at 255 GB/s |
#
# The A100's figures are *quoted* from NVIDIA, for the SXM card. The slice's are *modelled* from its
# share: 14 of the 108 SMs, and an eighth of the cache and the memory.
#
# Princeton's job ran on every kind of node with two habits. `device_map="auto"` loads the model
# on a GPU if the job has one, and `.to(model.device)` sends the input after it.

# %%
hardware = choose_backend(backend, precision, offered=("auto", "cpu", "cuda"))
pinned_model = LAB.model_named(model_name).pinned()  # its name, and the exact revision
folder = pinned_model.fetch()
config = transformers.AutoConfig.from_pretrained(folder)
tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
languages = (source_language, target_language)
prompting = prompting_for(config, tokenizer, *languages)
require_room(folder, config, hardware)  # stops here if the weights cannot fit
model_class = getattr(transformers, auto_class(config))  # for T5, AutoModelForSeq2SeqLM
model = model_class.from_pretrained(
    folder, device_map="cpu" if hardware.name == "cpu" else "auto", dtype=hardware.dtype
)
require_placed(model, hardware.device.type)

chip = torch.cuda.get_device_name() if hardware.name == "cuda" else "cpu"
device = f"{chip} {hardware.precision}"
print(f"{model.num_parameters():,} parameters (measured), for {device}")
print("They are on:", getattr(model, "hf_device_map", model.device))

# %% [markdown]
# What does not fit on the GPU, `"auto"` leaves in the host's memory or on disk, and copies in at
# every step. You get one warning and a very slow job. This lab stops instead; in a script of your
# own, print `hf_device_map`. A weight takes 4 bytes in fp32 and 2 in bf16, so (*modelled*):
#
# | model | parameters | fp32 | bf16 | `della:cpu`, with 10G | `della:mig`, with 10 GB |
# |---|---|---|---|---|---|
# | T5 small | 0.06 billion | 0.2 GB | 0.1 GB | either | either |
# | NLLB 600M | 0.6 billion | 2.5 GB | 1.2 GB | either | either |
# | HY-MT 1.8B | 1.8 billion | 7.2 GB | 3.6 GB | either | either |
# | MADLAD 3B | 2.9 billion | 11.8 GB | 5.9 GB | bf16, or fp32 with `--memory 16G` | only bf16 |
#
# A whole A100 holds any of them. The KV cache needs room too: if a batch runs out of memory, lower
# `batch_size`.
#
# `"auto"` is also meant only for inference. It spreads one copy of the model over all the GPUs
# that it sees. In data-parallel training each process needs a whole copy on a GPU of its own, and
# there you do name the device.
#
# The translation itself is one call of `generate`. Type a sentence of your own, and press Enter.


# %%
def generate(sentences, limit):
    batch = tokenizer(prompting.prompts(sentences), **prompting.tokenizer_options).to(model.device)
    output = model.generate(**batch, **prompting.generate_options, max_new_tokens=limit)
    return [prompting.text_of(tokens) for tokens in prompting.answers(output, batch)]


def translate(sentences):
    # Room for any translation, and an end to a model that repeats itself.
    return generate(sentences, limit=3 * max(prompting.lengths(sentences)) + 16)


def translated(sentence):
    prompt = prompting.prompts([sentence])[0]
    return f"The model sees: {prompt}\nIt answers: {translate([sentence])[0]}"


explore(translated, sentence=widgets.Text(lines[0].source, layout={"width": "95%"}))

# %% [markdown]
# ## 2. Inside `generate`
#
# A translation is made in two phases. The **prefill** reads the whole prompt at once, and scores
# every token of the vocabulary as the answer's first. Each **decode step** is then given the token
# that was chosen, and scores the next. The keys and values that attention needs of all earlier
# tokens are kept in the **KV cache**, so that they are computed only once.
#
# A batch has one *row* for each sentence, and all its rows step together.
#
# ### Exercise: decode a batch
#
# *Greedy* decoding always chooses the token with the highest score. The difficulty is that the
# rows end at different times.


# %% tags=["exercise"]
def greedy(scores, step, end_tokens, limit):
    """Return a list with each row's answer, which is a list of tokens. A token is an integer.

    scores        the prefill's NumPy array, with a line for each row and a column for each token
    step(tokens)  takes one token for every row, ended or not, and returns the next such array
    end_tokens    a list. An answer ends with the first of these that is chosen, and includes it.
    limit         an answer also ends when it has this many tokens, which is at least 1

    Stop calling `step` once every answer has ended.
    """
    raise NotImplementedError


EXERCISES.check(greedy)

# %%
decode = EXERCISES.use("greedy")
answer_limit = 32
decoder = Decoder(model, prompting, samples[:8])  # the prefill
answers = decode(decoder.scores, decoder.step, decoder.end_tokens, answer_limit)

# `generate` counts NLLB's forced first token against its limit.
expected = generate(samples[:8], answer_limit + len(prompting.forced))
for tokens, text in zip(answers, expected, strict=True):
    verdict = "same as generate" if prompting.text_of(tokens) == text else "DIFFERENT"
    print(f"{len(tokens):3} tokens, {verdict}: {prompting.text_of(tokens)}")

# %% [markdown]
# ### What a step costs
#
# A step reads nearly all the decoder's weights, once for the whole batch, and does about 2 FLOPs
# with each for each row. It also reads the KV cache, and that is not shared: every row has its own.

# %%
weights = sum(weight.numel() for weight in model.get_decoder().parameters())
weight_bytes = sum(weight.nbytes for weight in model.get_decoder().parameters())
value_bytes = hardware.dtype.itemsize
token_bytes = decoder.cache_bytes / decoder.cached_tokens
print(f"The decoder's weights take {weight_bytes / 1e6:,.0f} MB (measured)")
print(f"Each token of each row takes {token_bytes / 1e3:.1f} kB of KV cache (measured)")


def step_cost(roofline, rows, tokens_a_row, fixed_ms=0):
    cached_values = rows * tokens_a_row * token_bytes / value_bytes
    flops = 2 * (rows * weights + cached_values)
    return roofline.cost(flops, weight_bytes + cached_values * value_bytes, fixed_ms=fixed_ms)


# %%
sixteen_rows = Prediction(
    "della", "How many times as long does a decode step take for 16 rows as for 1?", unit="times"
)

# %%
this_device = Roofline.of(hardware)
measured = {}
modelled = {}
for rows in (1, 4, 16):
    timed = Decoder(model, prompting, samples[:rows])
    measured[rows] = measure(partial(timed.advance, timed.best_tokens), hardware)
    modelled[rows] = step_cost(this_device, rows, timed.cached_tokens / rows).overlapped_ms
sixteen_rows.compare(
    measured=measured[16].median_ms / measured[1].median_ms, modelled=modelled[16] / modelled[1]
)

# %%
print(f"This device: {this_device}")
show(latency_figure(measured, modelled, "rows in one decode step"))

# %% [markdown]
# One row does so little with each weight that it is memory-bound, and more rows come cheap. So
# batch first, and ask for a GPU second. The dashed line is the least that a step could take. Real
# products of a few rows fall well short of the device's best, and unevenly so.
#
# The roofline leaves out a third cost. Python calls the model's *operators*, such as a product or
# an addition, one by one. On a GPU the host must then launch a kernel for most of them. A
# **profiler** records each call.

# %%
operator_calls = Prediction(
    "della", "How many operators does Python call in one decode step of this model?", unit="calls"
)

# %%
one_row = Decoder(model, prompting, samples[:1])
with quietly(), torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
    one_row.advance([0])
calls = sum(1 for event in profile.events() if event.cpu_parent is None)
operator_calls.compare(measured=calls)

# %% [markdown]
# The next cell times one tiny addition for each of those calls. That is a low estimate of this
# fixed cost, as it leaves out the model's own Python. Use the controls to answer two questions:
#
# - What limits one row on an A100? Would a MIG slice be eight times slower?
# - With 256 rows, how many tokens in each make the KV cache larger than the weights?

# %%
one = torch.ones(1, device=hardware.device)
calls_ms = measure(lambda: [one + one for _ in range(calls)], hardware).median_ms
a100_flops = 19.5e12 if hardware.precision == "fp32" else 312e12
nodes = {
    "A100": Roofline(a100_flops, bytes_per_second=2039e9),
    "MIG slice": Roofline(a100_flops * 14 / 108, bytes_per_second=2039e9 / 8),
    "this device": this_device,
}
memory_gb = {"A100": 80, "MIG slice": 10}


def one_step(node, rows, tokens_a_row):
    cost = step_cost(nodes[node], rows, tokens_a_row, fixed_ms=calls_ms)
    cache_bytes = rows * tokens_a_row * token_bytes
    if node in memory_gb and weight_bytes + cache_bytes > memory_gb[node] * 1e9:
        return f"The weights and the KV cache do not fit in {memory_gb[node]} GB (modelled)."
    text = (
        f"The step reads {weight_bytes / 1e6:,.0f} MB of weights and "
        f"{cache_bytes / 1e6:,.1f} MB of KV cache (modelled).\n"
        f"The fixed cost is that of {calls} additions on this machine (measured)."
    )
    return text, png(cost_figure(f"One decode step: {node}", cost))


explore(
    one_step,
    node=widgets.Dropdown(options=list(nodes)),
    rows=widgets.SelectionSlider(options=[1, 4, 16, 64, 256]),
    tokens_a_row=widgets.SelectionSlider(options=[8, 32, 128, 512, 2048], value=32),
)

# %% [markdown]
# With a model as small as T5 and few rows, a whole A100 waits for the host, not for its memory.
# The picture adds the two, but a GPU works while its host launches, so the truth is nearer to the
# larger, and a slice may be no slower at all. With many long rows, reading the KV cache is the
# limit, and a larger batch no longer helps.
#
# ## 3. The corpus, within a memory limit and a time limit
#
# A batch is a rectangle: every line is **padded** to the length of the longest. Padding takes
# memory and time as real tokens do. We try it on up to 256 lines, `batch_size` at a time.

# %%
padding = Prediction(
    "della", "If the lines are batched in file order, how much of the input is padding?", unit="%"
)

# %%
first_lengths = prompting.lengths([line.source for line in lines[:256]])
numbers = range(len(first_lengths))
in_file_order = [numbers[start : start + batch_size] for start in numbers[::batch_size]]
padding.compare(measured=padding_percent(first_lengths, in_file_order))

# %% [markdown]
# A fixed number of lines has a second fault. A batch size that suits short lines runs out of
# memory on long ones, perhaps hours into the job. So limit the rectangle's area as well.
#
# ### Exercise: batches under a token budget


# %% tags=["exercise"]
def batches(lengths, max_tokens, max_lines):
    """Return a list of as few batches as these rules allow. A batch is a list of line numbers.

    `lengths[n]` is the number of tokens in line n. There are from 1 to 100,000 lines.

    - Each line is in exactly one batch, in any order, and a batch has at most `max_lines` lines.
    - With its padding, a batch has at most `max_tokens` tokens. A longer line goes alone.
    - Like lengths go together: of any two batches, one has no line longer than any of the other's.
    """
    raise NotImplementedError


EXERCISES.check(batches)

# %% [markdown]
# Here are the same real lines, with `batch_size` as `max_lines`. What do you pay for
# less padding?

# %%
plan_batches = EXERCISES.use("batches")


# %%
def planned_with(max_tokens):
    plan = plan_batches(list(first_lengths), max_tokens, batch_size)
    text = f"Batches: {len(plan)}. Padding: {padding_percent(first_lengths, plan):.0f}% (measured)"
    return text, png(batches_figure(first_lengths, plan, f"max_tokens={max_tokens}"))


explore(
    planned_with, max_tokens=widgets.SelectionSlider(options=[64, 128, 256, 512, 4096], value=256)
)

# %% [markdown]
# Now the whole corpus. The budget leaves room for `batch_size` lines of 128 tokens, so only longer
# lines get smaller batches.
#
# A job is killed at its time limit. So the *journal* writes each finished batch to disk, and the
# same command goes on from there. Try it: interrupt this cell once its bar has moved, and run it
# again. If it finished before you could, first run `journal.discard()` to start afresh.

# %%
work = (pinned_model, languages, lines)  # a later run finds it by these
journal = Journal(work, device)
todo = journal.begin([line.source for line in lines], batch_size)
plan = list(plan_batches(prompting.lengths(todo), 128 * batch_size, batch_size))
random.Random(0).shuffle(plan)  # so that a part of the job is not all long lines, or all short

usage = Usage()
for batch in tqdm(plan, unit="batch"):
    journal.record([todo[number] for number in batch], translate)
print(usage)
speed = journal.speed_of_this_run().lines_per_second
print(f"{speed:.1f} lines a second (measured in this run, on {len(todo)} of {len(lines)} lines)")

translations = [journal.done[line.source] for line in lines]
write_translations(results() / "translations.csv", lines, translations)
print("All are in translations.csv.")

# %% [markdown]
# Speed is worth nothing if the translations are bad. **chrF** counts the runs of characters that a
# translation shares with a reference, from 0 to 100. Check it whenever you change `precision`.

# %%
quality = {}
scored = [(text, line) for text, line in zip(translations, lines, strict=True) if line.reference]
if scored:
    references = [line.reference for _, line in scored]
    quality["chrf"] = sacrebleu.corpus_chrf([text for text, _ in scored], [references]).score
    print(f"chrF {quality['chrf']:.1f} on {len(scored)} lines (measured)")
else:
    print("This corpus has no references, so there is no score.")

# %% [markdown]
# ## 4. The same notebook as three jobs
#
# ```sh
# labproof prepare della della      # on the login node: downloads the model, and never loads it
# labproof run della --site della:cpu  --out runs/cpu
# labproof run della --site della:mig  --out runs/mig
# labproof run della --site della:a100 --out runs/a100
# ```
#
# With no account, use `practice` for the site; its three kinds of node are all your own CPU. For a
# corpus of your own, add `-p corpus FILE --send FILE`. `--dry-run` shows each script:
#
# | | asks for | because |
# |---|---|---|
# | CPU | `--mem-per-cpu=10G` | that holds about 2 billion parameters in fp32, or 4 billion in bf16 |
# | MIG | `--partition=mig --gres=gpu:1` | a slice of an A100: always 1 core, 32 GB, and 10 GB on the GPU |
# | A100 | `--gres=gpu:1 --constraint=gpu80` | Della picks the partition; never write `--partition=gpu` |
# | all | `HF_HOME` on scratch | a few models would fill your home folder |
# | all | `HF_HUB_OFFLINE=1` | compute nodes have no internet |
#
# On Della, `gfree` lists the free GPUs and how to ask for each. For the slice it prints
# `--constraint=mig`, which you may write in place of `--partition=mig`. A whole 40 GB card is
# `--constraint="nomig&gpu40"`, while `"intel&gpu40"` is a 40 GB slice of a larger card.
#
# Run the jobs in a terminal, from this notebook's folder, and then run the next cell. While they
# wait in the queue, go on to part 5.

# %%
same_work = {
    "model": pinned_model.repo,
    "sentence": lines[0].source[:300],  # a proof keeps this much of the corpus
    "target": target_language.code,
}
this_run = journal.speed_of_this_run()
bars = {f"this run: {this_run.device} (measured)": this_run.lines_per_second}
cpu_speeds = [this_run.lines_per_second] if this_run.device.startswith("cpu") else []
for run in earlier_runs(runs, who, same_work):
    bars[f"{run.name}: {run.backend} (measured earlier)"] = run.lines_per_second
    if run.backend.startswith("cpu"):
        cpu_speeds.append(run.lines_per_second)

quoted_bar = "14 times the slowest CPU run (modelled)"
if cpu_speeds:
    bars[quoted_bar] = 14 * min(cpu_speeds)
show(bar_figure("Your runs, and the quoted gain", "lines a second", bars, unmeasured=[quoted_bar]))

# %% [markdown]
# The quoted ratio was for larger models. A resumed run's speed is only that of the lines that were
# left, which may be the short ones. If your A100 is hardly faster than your slice, part 2 says
# why: try `-p batch_size 256` on a larger corpus, or leave the A100 to someone who can fill it.
#
# Afterwards, read `jobstats JOBID` on Della. Low CPU efficiency means that you asked for cores that
# you did not use. Peak memory far below the request means that you queued longer than you had to.
# For a MIG job it shows no GPU use, even when there was some.
#
# ## 5. Continuous batching
#
# A job has all its lines from the start. A server does not: its *requests* arrive one by one. With
# **static batching**, as so far, a newcomer waits until the whole batch has ended. With
# **continuous batching**, requests leave and join between any two steps.
#
# What limits the batch is now the KV cache. It grows with every token, and nobody knows how long an
# answer will be.
#
# ### Exercise: choose who joins
#
# A simulated server calls your function before each step at which someone waits. In a step, each
# running request makes one token, and so does each newcomer, by its prefill. In the picture, red
# marks a cache that is over its budget, or a request that should not be waiting.


# %% tags=["exercise"]
def admit(running, waiting, kv_budget):
    """Return a list of the requests in `waiting` that start now. It may be empty.

    Both arguments are lists of requests, and `waiting` has the oldest first. A request holds
    `request.prompt + request.made` tokens of the cache until it ends. `made` counts its answer's
    tokens, which may grow to `request.limit`. Once started, it cannot be paused.

    - The cache must never hold more than `kv_budget` tokens. Any one request fits alone.
    - Nobody may starve: no request starts before an older one.
    - Otherwise leave nobody waiting for whom there is sure to be room.
    """
    raise NotImplementedError


EXERCISES.check(admit)

# %% [markdown]
# Now your function schedules the real model. The sixteen sentences arrive at a steady pace, one in
# the time of four decode steps. A newcomer is prefilled, and its keys and values become a new row
# of the running batch's cache. Static batching is your function too, asked only when the server is
# empty.

# %%
first_token = Prediction(
    "della",
    f"A request arrives every 4 steps, and an answer takes up to about {max(map(len, answers))}. "
    "How many times as long is the wait for a first token with static batching as with "
    "continuous?",
    unit="times",
)

# %%
continuous = EXERCISES.use("admit")


def static(running, waiting, kv_budget):
    return [] if running else continuous(running, waiting, kv_budget)


policies = {"static": static, "continuous": continuous}

# %%
largest = max(prompting.lengths(samples)) + answer_limit  # the most cache that a request can need
budget = 8 * largest
four_rows = Decoder(model, prompting, samples[:4])
step_ms = measure(partial(four_rows.advance, four_rows.best_tokens), hardware).median_ms
traffic = {"limit": answer_limit, "gap_ms": 4 * step_ms, "kv_budget": budget}
real, served, simulated = {}, {}, {}
for name, policy in policies.items():
    real[name], served[name] = serve(policy, model, prompting, samples, **traffic)
    simulated[name] = simulate(policy, real[name], gap=4, kv_budget=budget)
first_token.compare(
    measured=real["static"].to_first_token / real["continuous"].to_first_token,
    modelled=simulated["static"].to_first_token / simulated["continuous"].to_first_token,
)

# %%
pairs = zip(served["static"], served["continuous"], strict=True)
print(f"{sum(a == b for a, b in pairs)} of {len(samples)} answers are the same both ways")
for name, log in real.items():
    print(
        f"{name}: on average {log.to_first_token:,.0f} ms to the first token, and "
        f"{log.to_last_token:,.0f} ms to the last (measured)"
    )
show(serving_figure(real, "time (ms, measured)"))

# %% [markdown]
# Every step was really run and timed; the clock skips only the time in which the server is empty.
# The first token should come much sooner, while the last gains less, or even loses. Look for the
# wide steps: each prefill holds up every request that is running. The simulator takes all steps to
# be equally long, so it promises too much. Other work on the machine can overturn all this: if the
# steps are very uneven, run both cells again.
#
# Our server counts only real tokens, though its cache is a padded rectangle. And it can add rows
# only to a plain cache: for a model with a sliding window or recurrent layers, newcomers step as a
# batch of their own.
#
# Below, the simulator replays the same real lengths. `room` is the budget, counted in the largest
# requests, and `gap` is the steps between arrivals. A gap of 0 is a job like yours on Della. Where
# does continuous batching gain nothing?


# %%
def replayed(room, gap):
    logs = {
        name: simulate(policy, real["static"], gap, room * largest)
        for name, policy in policies.items()
    }
    text = "\n".join(
        f"{name}: {log.to_first_token:.1f} steps to the first token, {log.end:g} in all (modelled)"
        for name, log in logs.items()
    )
    return text, png(serving_figure(logs, "steps (modelled)"))


explore(replayed, room=widgets.IntSlider(4, min=1, max=16), gap=widgets.IntSlider(0, min=0, max=16))

# %% [markdown]
# It gains nothing with room for only one request, with room for a whole job at once, or when each
# request ends before the next arrives. And the cache stays below its budget, because room is kept
# for tokens that are never made. vLLM hands out its cache in small pages instead, as tokens come.
#
# ## Key points
#
# - `device_map="auto"` and `.to(model.device)` let one inference script run on any node. Check
#   where the weights went.
# - A batch shares the reading of the weights and the launching of the work, but not the KV cache.
# - Put like lengths together, and limit a batch's tokens as well as its lines.
# - Download on the login node, to scratch. Run offline. Save progress as you go. Measure on a slice
#   before you ask for a whole GPU.
# - Continuous batching decides at every step who runs, within the budget of the KV cache.
#
# ## Read next
#
# - [Continuous batching from first principles](https://huggingface.co/blog/continuous_batching),
#   by Hugging Face: how prefill and decode share one step, with no padding.
# - [vLLM and PagedAttention](https://blog.vllm.ai/2023/06/20/vllm.html): the KV cache in pages.
# - [GPT, Fast](https://pytorch.org/blog/accelerating-generative-ai-2/), by PyTorch: an A100 that
#   waits for its host, and the cure.
#
# ## Your proof
#
# It holds the translation of your corpus's first line and of a sentence drawn from your id. Where
# two words are nearly level, devices may choose differently. So the grader does not compare texts:
# it checks that the model scores each token as its best, or nearly so.

# %%
this_run = journal.speed_of_this_run()
measurements = {"lines_per_second": this_run.lines_per_second, **quality}
sentence = lines[0].source
inputs, outputs = proof_parts(model, prompting, who, sentence, *languages)
proof = LAB.prove(
    who, inputs, outputs, backend=this_run.device, measured=measurements, model=pinned_model
)
print(proof)
journal.discard()
