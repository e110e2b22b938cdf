# %% [markdown]
# # GroqFlow: from PyTorch to a GroqChip
#
# **Question.** One call, `groqit`, turns a PyTorch model into a program for a chip with no caches
# and no outside memory. What happens on the way, what does it cost in accuracy, and why is the
# result fast?
#
# **Time.** 45 minutes. Without a Groq card, the real groqflow does all that needs no card, and ONNX
# Runtime runs the result on your CPU. Every number is labelled *measured* (just now, here),
# *modelled* (from a formula) or *quoted* (with its source). The homework for this lab is `minilm`.

# %% tags=["parameters"]
student = ""  # your id in the course; empty means your login name
model = "gpt2"  # gpt2, minilm, bert or resnet50
text = "A compiler that knows every shape in advance can"
seq_len = 32  # tokens in the compiled model's input
new_tokens = 12  # for gpt2
picture = ""  # for resnet50: a picture file; empty means a sample photograph
backend = "auto"  # auto, groq (an error if there is no card) or onnx
course = ""  # empty means the one in labproof.toml
term = ""

# %% [markdown]
# groqflow needs Python 3.10 and older libraries, so it has an environment of its own
# (`labproof install groqflow`). A cell that starts with `%%groqflow` runs there. `-i` names the
# values that go in, and `-o` those that come out.

# %%
import ipywidgets as widgets
import numpy as np
from transformers import AutoConfig

from labproof.labs.groqflow import LAB, find_task, picture_batch, proof_inputs
from labproof.labs.groqflow.tools import GroqFlow, error_figure, roofline_figure
from labproof.lesson import Roofline, choose_backend, explore, show, whoami

inputs = proof_inputs(text, seq_len)  # stops here if a parameter is unusable
who = whoami(student, course, term)
task = find_task(model)
kind = task.kind  # text, embedding or image

groq = GroqFlow(backend)
groq.add_magic()
on_chip = groq.on_chip
folder = str(task.model.fetch())
if on_chip:
    build_name = f"{task.name}_{seq_len}"
    print("On a GroqChip.")
else:
    build_name = f"{task.name}_{seq_len}_no_chip"
    reason = groq.problem or "you chose onnx"
    print(f"No chip is used: {reason}.")

any_batch = task.batch("x", seq_len)
dummy = {name: np.ones_like(array) for name, array in any_batch.items()}
print("Dummy input:", {name: array.shape for name, array in dummy.items()})

# %% [markdown]
# ## 1. The stages
#
# | stage | does | needs Groq's SDK |
# |---|---|---|
# | export | follows the dummy input through the model, and writes the operations as ONNX | |
# | optimise | works out ahead all that does not depend on the input | |
# | check | looks for operations that the compiler lacks | yes |
# | FP16 | halves every weight | |
# | compile | plans each operation and each byte, cycle by cycle | yes |
# | assemble | writes the program for each chip | yes |
#
# **Predict.** Which of the stages that run here will be slowest? How large will the FP16 file be
# beside the first one?

# %%
# %%groqflow -i kind folder dummy build_name on_chip -o parameters
import os

from groqflow import groqit
from labproof_groq import OnnxRuntimeModel, load_model, tensors, without_a_chip

pytorch_model = load_model(kind, folder)
built = groqit(
    pytorch_model,
    tensors(dummy),  # a plain dict of tensors
    build_name=build_name,
    sequence=None if on_chip else without_a_chip(),  # None means all six stages
    monitor=False,
)
state = built.state
if not on_chip:
    built = OnnxRuntimeModel(state)
    print("That cheer is for the files only. Nothing was compiled, and no chip was used.")

for stage in state.info.completed_build_stages:
    seconds = state.info.build_stage_execution_times[stage]
    print(f"{stage:26}{seconds:6.1f} s (measured when it was built)")
for path in (state.base_onnx_file, state.opt_onnx_file, state.converted_onnx_file):
    megabytes = os.path.getsize(path) / 1e6
    print(f"{os.path.basename(path):40}{megabytes:6.0f} MB (measured)")
parameters = sum(weight.numel() for weight in pytorch_model.parameters())

# %% [markdown]
# ## 2. What FP16 costs
#
# An FP16 number has about three decimal digits.
#
# **Predict.** After many layers of such rounding, will the outputs be right to 0.1%, 1% or 10%?

# %%
batch = task.batch(text, seq_len)

# %%
# %%groqflow -i batch -o exact rounded
exact = pytorch_model(**tensors(batch)).detach().numpy()
rounded = built(**tensors(batch)).float().numpy()

# %%
reference = task.summary(exact, text, seq_len)
found = task.summary(rounded, text, seq_len)
largest = np.abs(found - reference).max()
relative = np.linalg.norm(found - reference) / np.linalg.norm(reference)
print(f"Largest error {largest:.4f}, overall {relative:.2%} (measured)")
show(error_figure(reference, found))

# %% [markdown]
# The errors are small and fall on both sides, so they rarely change which output is largest. When
# two outputs are nearly level they can, and generated text then takes another path. That is why a
# proof is checked within a tolerance.
#
# ## 3. Using a model of one shape
#
# To generate text, a model is run once for each new token. The compiled one takes exactly `seq_len`
# tokens, so the row is padded and each new token takes the place of one pad.
#
# **Predict.** Does the tenth new token take longer than the first?


# %%
def continue_text(text):
    row = task.batch(text, seq_len)["input_ids"]
    start = task.tokens_in(text, seq_len)
    end = min(start + new_tokens, seq_len)
    for position in range(start, end):
        logits = groq.call({"input_ids": row})
        row[0, position] = logits[0, position - 1].argmax()
    continued = task.tokenizer.decode(row[0, :end])
    if end == seq_len:
        continued += "\n(The row is full.)"
    return continued


def vector_for(text):
    """Run the built model on a text, and reduce its output to one vector."""
    output = groq.call(task.batch(text, seq_len))
    return task.summary(output, text, seq_len)


def compare_with_drawn_sentence(text):
    drawn = LAB.draw(who)
    a = vector_for(text)
    b = vector_for(drawn)
    cosine = a @ b / (np.linalg.norm(a) * np.linalg.norm(b))
    return f"Similarity to {drawn!r}: {cosine:.3f} (measured)"


def describe_picture():
    logits = groq.call(picture_batch(picture))[0]
    labels = AutoConfig.from_pretrained(folder).id2label
    best_three = np.argsort(-logits)[:3]
    return "The picture shows: " + "; ".join(labels[int(index)] for index in best_three)


def use_model(text):
    if kind == "text":
        return continue_text(text)
    if kind == "embedding":
        return compare_with_drawn_sentence(text)
    return describe_picture()


explore(use_model, text=widgets.Text(text, layout={"width": "95%"}))

# %% [markdown]
# Each token costs the same, because the whole row is computed every time. And the text must stop
# when the row is full: a longer one is another build.
#
# ## 4. The build cache
#
# A build for the chip takes minutes, so groqflow keeps it under its `build_name`.
#
# **Predict.** Which of these five calls, on a very small model, will build again?

# %%
# %%groqflow
import tempfile

import torch
from labproof_groq import cache_verdict

layer = torch.nn.Linear(64, 64)
with tempfile.TemporaryDirectory() as cache:

    def build_with(rows):
        return cache_verdict(layer, {"input": rows}, build_name="layer", cache_dir=cache)

    print("first call:       ", build_with(torch.ones(1, 64)))
    print("other values:     ", build_with(torch.rand(1, 64)))
    print("another shape:    ", build_with(torch.ones(2, 64)))
    layer.weight.data *= 2
    print("all weights twice:", build_with(torch.ones(2, 64)))
    layer.weight.data[30, 30] = 99
    print("one weight:       ", build_with(torch.ones(2, 64)))

# %% [markdown]
# Your own input never needs a new build, unless its shape is new. The last line is a trap: groqflow
# compares the weights as PyTorch *prints* them, with the middle left out. After changing a few
# weights, pass `rebuild="always"`.
#
# ## 5. Why the chip is fast
#
# One call does about 2 operations for each weight and token, and must read each weight once. The
# roofline says that it takes as long as the slower of the two. A GPU keeps weights in memory beside
# the chip. A GroqChip keeps them in 230 MB of SRAM on the chip itself, so a larger model is spread
# over several chips.
#
# **Predict.** The A100 has more arithmetic than the GroqChip. Which is faster for one short row?

# %%
# ResNet-50 uses each weight at about 160 places in a picture.
uses_of_a_weight = 160 if kind == "image" else seq_len
flops = 2 * parameters * uses_of_a_weight
bytes_moved = 2 * parameters  # an FP16 weight has 2 bytes
devices = {
    "this CPU (measured limits)": Roofline.of(choose_backend("cpu")),
    # NVIDIA's data sheet, SXM, FP16
    "A100 80GB (quoted limits)": Roofline(flops_per_second=312e12, bytes_per_second=2.039e12),
    # Groq's published figures, FP16
    "GroqChip (quoted limits)": Roofline(flops_per_second=188e12, bytes_per_second=80e12),
}
timing = groq.timing(batch)
print(f"One call, on {groq}: {timing}")
for name, device in devices.items():
    print(f"{name:28}{device.modelled_ms(flops, bytes_moved):10.3f} ms at best (modelled)")
show(roofline_figure(devices, flops, bytes_moved, timing.median_ms))

# %%
# %%groqflow -i on_chip
if on_chip:
    estimate = built.estimate_performance()
    print(f"{state.num_chips_used} chip(s). By the compiler's count of cycles (modelled):")
    print(f"{1e3 * estimate.compute_latency:.3f} ms, or {1e3 * estimate.latency:.3f} with PCIe")

# %% [markdown]
# The grey line is your model. Where a roof slopes, the device waits for memory. The A100 needs
# about 150 operations for each byte to be busy, which it gets by batching many users' rows. The
# GroqChip is busy from about 2, so it is fast for one row alone. These are ceilings: a real run
# also pays for moving input and output, and for the links between chips.
#
# ## Key points
#
# - `groqit` exports, optimises, converts to FP16, compiles and assembles. "Woohoo" means only that
#   the build ended, not that anything ran.
# - A build has one shape. New values hit the cache, and a new shape builds again.
# - FP16 changes outputs a little, so compare them within a tolerance.
# - For a small batch, memory speed sets the time. On-chip SRAM removes that limit.
#
# ## Your proof
#
# It records the built model's outputs for the parameter `text` and for a sentence drawn from your
# id. ResNet-50 gets patterns drawn from those two.

# %%
outputs = [vector_for(text), vector_for(LAB.draw(who))]
measured = timing.for_proof()
print(LAB.prove(who, inputs, outputs, backend=str(groq), measured=measured, model=task.model))
