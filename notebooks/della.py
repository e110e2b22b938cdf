# %% [markdown]
# # Della: one notebook for a CPU, a MIG slice and an A100
#
# **Question.** A translation job at Princeton went from about 6.5 minutes on a CPU to 27 seconds on
# a GPU, about 14 times as fast (*quoted*: Princeton-CDH/muse, pull request 65). What must the code
# do to gain that, and what can you gain with no GPU at all?
#
# **Time.** 45 minutes. Every number is labelled *measured* (by you), *modelled* (from a formula) or
# *quoted* (with its source).

# %% tags=["parameters"]
student = ""  # your id in the course; empty means your login name
model_name = "google-t5/t5-small"  # or another on huggingface.co: see the table below
corpus = ""  # a CSV or JSON Lines file; empty means 96 model-written lines that come with the kit
source = "English"
target = "German"
batch_size = 32
backend = "auto"  # auto, cpu or cuda
precision = "fp32"  # fp32, fp16 or bf16
runs = "runs"  # the folder with your other runs of this lab
course = ""  # empty means the one in labproof.toml
term = ""

# %% [markdown]
# A corpus needs a column or key called `source`, `text`, or the source language's name or code. One
# called `reference`, or after the target language, is used for scoring.
#
# ## 1. Code that does not name its device
#
# `device_map="auto"` puts the model on a GPU if the job has one. `.to(model.device)` sends the
# input after it. With those two, one notebook serves every kind of node.
#
# | family | `model_name` | is told the language by |
# |---|---|---|
# | T5 | `google-t5/t5-small` | words before the sentence |
# | NLLB | `facebook/nllb-200-distilled-600M` | a code such as `deu_Latn`, forced as the first token |
# | MADLAD | `google/madlad400-3b-mt` | a tag such as `<2de>` before the sentence |
# | chat | `tencent/HY-MT1.5-1.8B` | an instruction, in its chat template |

# %%
from functools import partial

import ipywidgets as widgets
import sacrebleu
import torch
import transformers
from tqdm import tqdm

from labproof.labs.della import LAB, auto_class, find_language, prompting_for, proof_parts
from labproof.labs.della.tools import (
    Journal,
    Usage,
    earlier_runs,
    read_corpus,
    write_translations,
)
from labproof.lesson import (
    Roofline,
    bar_figure,
    choose_backend,
    explore,
    latency_figure,
    measure,
    results,
    show,
    whoami,
    within,
)

transformers.logging.disable_progress_bar()
transformers.logging.set_verbosity_error()
within("batch_size", batch_size, range(1, 4097))  # stops here if it is unusable
who = whoami(student, course, term)
source_language = find_language(source)
target_language = find_language(target)
lines = read_corpus(corpus, source_language, target_language)
hardware = choose_backend(backend, precision, offered=("auto", "cpu", "cuda"))
pinned_model = LAB.model_named(model_name).pinned()  # its name, and the exact revision

folder = pinned_model.fetch()
config = transformers.AutoConfig.from_pretrained(folder)
tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
prompting = prompting_for(config, tokenizer, source_language, target_language)
model_class = getattr(transformers, auto_class(config))  # for T5, AutoModelForSeq2SeqLM
model = model_class.from_pretrained(
    folder, device_map="cpu" if hardware.name == "cpu" else "auto", dtype=hardware.dtype
)

chip = torch.cuda.get_device_name() if hardware.name == "cuda" else "cpu"
device = f"{chip} {hardware.precision}"
print(f"{model.num_parameters():,} parameters (measured) on {device}, and {len(lines)} lines")
print("The model sees:", prompting.prompts([lines[0].source])[0])


# %%
def translate(sentences):
    batch = tokenizer(prompting.prompts(sentences), **prompting.tokenizer_options).to(model.device)
    prompt_length = batch["input_ids"].shape[1]
    longest = 3 * prompt_length + 16  # room for any translation, and an end to a model that repeats
    output = model.generate(**batch, **prompting.generate_options, max_new_tokens=longest)
    return [prompting.text_of(tokens) for tokens in prompting.answers(output, batch)]


explore(
    lambda sentence: translate([sentence])[0],
    sentence=widgets.Text(lines[0].source, layout={"width": "95%"}),
)

# %% [markdown]
# ## 2. Batches
#
# For each new token, the model reads all its decoder's weights and does 2 operations with each, for
# every sentence in the batch. The reading is shared by the whole batch.
#
# **Predict.** How much longer do 16 sentences at once take than 1?

# %%
sample = lines[0].source[:100]  # a short sentence, to keep this quick
translation = translate([sample])[0]
new_tokens = len(tokenizer(translation)["input_ids"])
weight_count = sum(weight.numel() for weight in model.get_decoder().parameters())
weight_bytes = weight_count * hardware.dtype.itemsize

roofline = Roofline.of(hardware)
measured = {}
modelled = {}
for size in (1, 4, 16):
    measured[size] = measure(partial(translate, [sample] * size), hardware, repeats=2)
    one_token_ms = roofline.modelled_ms(flops=2 * weight_count * size, bytes_moved=weight_bytes)
    modelled[size] = new_tokens * one_token_ms
ratio = measured[16].median_ms / measured[1].median_ms
print(f"16 sentences take {ratio:.1f} times as long as 1 (measured). This device: {roofline}")
show(latency_figure(measured, modelled, "sentences in the batch"))

# %% [markdown]
# One sentence at a time leaves the device waiting for memory, and a GPU waits even more than a CPU.
# So batch first, and ask for a GPU second. A batch lasts as long as its longest sentence, so put
# sentences of like length together.
#
# ## 3. The corpus, within a time limit
#
# A job is killed at its time limit. The journal writes each finished batch to disk, so if you run
# the same command again, it goes on from there.
#
# **Predict.** chrF counts the runs of characters that a translation shares with a reference, from 0
# to 100. What will a model this small get?

# %%
work = (pinned_model, (source_language, target_language), lines)  # all that decides the result
journal = Journal(work, device)
usage = Usage()

todo = sorted({line.source for line in lines if line.source not in journal.done})
todo.sort(key=len, reverse=True)  # the longest first: if memory runs out, it does so at once
print(f"{len(journal.done)} lines were done before, and {len(todo)} are left")
for start in tqdm(range(0, len(todo), batch_size), unit="batch"):
    journal.record(todo[start : start + batch_size], translate)
print(usage)

translations = [journal.done[line.source] for line in lines]
write_translations(results() / "translations.csv", lines, translations)
device, speed = journal.speed()
measurements = {"lines_per_second": speed}
print(f"{speed:.1f} lines a second (measured). All are in translations.csv.")

scored_lines = [line for line in lines if line.reference]
if scored_lines:
    hypotheses = [journal.done[line.source] for line in scored_lines]
    references = [line.reference for line in scored_lines]
    measurements["chrf"] = sacrebleu.corpus_chrf(hypotheses, [references]).score
    print(f"chrF {measurements['chrf']:.1f} on {len(scored_lines)} lines (measured)")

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
# | CPU | `--mem-per-cpu=10G` | that suits a model of 2 to 4 billion parameters |
# | MIG | `--partition=mig --gres=gpu:1` | a slice of an A100: always 1 core, 32 GB, and 10 GB on the GPU |
# | A100 | `--gres=gpu:1 --constraint=gpu80` | Della picks the partition; never write `--partition=gpu` |
# | all | `HF_HOME` on scratch | a few models would fill your home folder |
# | all | `HF_HUB_OFFLINE=1` | compute nodes have no internet |
#
# **Predict.** Will your A100 run be 14 times as fast as your CPU run? Run the jobs, then this cell.

# %%
same_work = {
    "model": pinned_model.repo,
    "sentence": lines[0].source[:300],  # a proof keeps this much of the corpus
    "target": target_language.code,
}
bars = {f"this run: {device} (measured)": speed}
cpu_speeds = [speed] if device.startswith("cpu") else []
for run in earlier_runs(runs, who, same_work):
    bars[f"{run.name}: {run.backend} (measured)"] = run.lines_per_second
    if run.backend.startswith("cpu"):
        cpu_speeds.append(run.lines_per_second)

quoted_bar = "14 times the slowest CPU run (quoted ratio)"
if cpu_speeds:
    bars[quoted_bar] = 14 * min(cpu_speeds)
show(bar_figure("Your runs", "lines a second", bars, unmeasured=[quoted_bar]))

# %% [markdown]
# The quoted ratio was for larger models. A small model and a small corpus cannot keep a GPU busy,
# so expect less.
#
# Afterwards, read `jobstats JOBID` on Della. Low CPU efficiency means that you asked for cores that
# you did not use. Peak memory far below the request means that you queued longer than you had to.
# For a MIG job it shows no GPU use, even when there was some.
#
# ## Key points
#
# - `device_map="auto"` and `.to(model.device)`: never name the device in the code.
# - Batch by length. It gains much even on a CPU.
# - Download on the login node, to scratch. Run offline. Save progress as you go.
# - Measure on a small node before you ask for a large one.
#
# ## Your proof
#
# It holds the translation of your corpus's first line and of a sentence drawn from your id. Where
# two words are nearly level, devices may choose differently. So the grader does not compare texts:
# it checks that the model scores each token as its best, or nearly so.

# %%
sentence = lines[0].source
inputs, outputs = proof_parts(model, prompting, who, sentence, source_language, target_language)
print(LAB.prove(who, inputs, outputs, backend=device, measured=measurements, model=pinned_model))
journal.discard()
