# %% [markdown]
# # MiniLM: your own input instead of the dummy input
#
# **Question.** An accelerator runs a model that was compiled for one input shape. How do your own
# sentences, of any length, get through it, and what does that cost?
#
# **Time.** 30 minutes. Every number is labelled *measured* (just now, here) or *modelled* (from a
# formula).

# %% tags=["parameters"]
student = ""  # your id in the course; empty means your login name
sentence_a = "This is a dummy sentence."
sentence_b = "Type your own words here."
seq_len = 128  # tokens in each row of the compiled model's input
backend = "auto"  # auto, cpu, onnx, cuda or groq
precision = "fp32"  # fp32, fp16 or bf16; a GroqChip always computes in fp16
course = ""  # empty means the one in labproof.toml
term = ""

# %%
from functools import partial

import torch
import transformers
from transformers import AutoModel, AutoTokenizer

from labproof.labs.minilm import LAB, MODEL, drawn_sentence, input_warnings, proof_inputs
from labproof.labs.minilm.tools import GroqEncoder, sentence_figure
from labproof.lesson import (
    Form,
    Roofline,
    choose_backend,
    latency_figure,
    measure,
    png,
    show,
    whoami,
)

transformers.logging.disable_progress_bar()
torch.set_grad_enabled(False)
proof_inputs(sentence_a, sentence_b, seq_len)  # stops here if a parameter is unusable
who = whoami(student, course, term)
hardware = choose_backend(backend, precision, offered=("auto", "cpu", "onnx", "cuda", "groq"))

folder = MODEL.fetch()  # all-MiniLM-L6-v2, at a fixed revision, from the model cache
tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModel.from_pretrained(folder, dtype=hardware.dtype).to(hardware.device)
print(f"{model.num_parameters():,} parameters (measured) on {hardware}, for {who.student!r}")

# %% [markdown]
# ## 1. A compiled model has one shape
#
# A compiler plans every operation and every byte of memory before the first run, so it must know
# the size of each tensor. It learns them by following one example through the model: the **dummy
# input**.
#
# **Predict.** The dummy input below is all ones, which is no sentence at all. Will the compiled
# model give right answers for real text of the same shape? And for text of another shape?

# %%
dummy = {
    "input_ids": torch.ones(3, seq_len, dtype=torch.long, device=hardware.device),
    "attention_mask": torch.ones(3, seq_len, dtype=torch.long, device=hardware.device),
}
program = torch.export.export(model, args=(), kwargs=dummy)

if hardware.name == "onnx":
    import onnxruntime

    onnx_model = torch.onnx.export(program, verbose=False).model_proto.SerializeToString()
    session = onnxruntime.InferenceSession(onnx_model, providers=["CPUExecutionProvider"])

    def compiled(**batch):
        feed = {name: tensor.numpy() for name, tensor in batch.items()}
        return [torch.from_numpy(output) for output in session.run(None, feed)]
elif hardware.name == "groq":
    # groqit(model, dummy), in groqflow's own Python. Lab `groqflow` goes through it step by step.
    compiled = GroqEncoder(folder, dummy)
else:
    compiled = program.module()


# %%
def encode(sentences, length):
    """Pad short sentences and cut long ones, so that every row has `length` tokens."""
    batch = tokenizer(
        sentences, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
    )
    return {name: batch[name].to(hardware.device) for name in dummy}


examples = ["Chips are fast.", "Compilers plan ahead.", "Shapes stay fixed."]
batch = encode(examples, seq_len)
# A model's first output holds one vector for each token.
compiled_vectors = compiled(**batch)[0]
plain_vectors = model(**batch)[0]
difference = (compiled_vectors - plain_vectors).abs().max()
print(f"Same shape, new values: differs from the plain model by {difference:.1e} (measured)")

try:
    compiled(**encode(examples, seq_len - 1))
except Exception as error:
    print(f"One token shorter: {type(error).__name__}: {error}")

# %% [markdown]
# The dummy input's *values* were thrown away and its *shape* was kept. So custom input needs no new
# compilation, only padding to that shape. And a run on the dummy input shows only that the model
# compiles.
#
# ## 2. Your sentences
#
# The model gives one vector for each token. A sentence's *embedding* is the mean of those vectors,
# leaving out the padding, which the attention mask marks with 0. Embeddings that point the same way
# have a cosine similarity near 1. The third row of the batch is a sentence drawn from your id.
#
# **Predict.** Think of two sentences that mean the same and share no word. How similar will they
# be? What about "I like it" and "I do not like it"? Type them below and press Enter. They are kept
# when you restart the kernel.

# %%
form = Form("minilm", sentence_a=sentence_a, sentence_b=sentence_b)


def embed(batch):
    """Return one embedding of length 1 for each row."""
    vectors = compiled(**batch)[0].float()
    mask = batch["attention_mask"].unsqueeze(-1)
    means = (vectors * mask).sum(dim=1) / mask.sum(dim=1)
    return torch.nn.functional.normalize(means).cpu().numpy()


def time_of(batch, repeats):
    if hardware.name == "groq":  # groqflow starts a process for each call, so it must do the timing
        return compiled.timing(batch, repeats)
    return measure(lambda: compiled(**batch), hardware, repeats)


def sentences():
    return [form["sentence_a"], form["sentence_b"], drawn_sentence(who)]


def preview():
    batch = encode(sentences(), seq_len)
    embeddings = embed(batch)
    timing = time_of(batch, repeats=3)
    warnings = input_warnings(tokenizer, sentences(), seq_len)
    text = "\n".join([*warnings, f"One call takes {timing}"])
    similarity = embeddings @ embeddings.T
    return text, png(sentence_figure(tokenizer, batch, similarity))


form.show(preview)

# %% [markdown]
# Similarity follows the topic more than the claim, so a sentence and its opposite often score high.
# Notice too that the time does not depend on what you type: padding is computed like any other
# token.
#
# ## 3. What the shape costs
#
# The roofline from lab `setup` says that a call takes as long as its arithmetic or its memory
# traffic, whichever is slower. Each token costs about 2 operations for each weight in the layers,
# and a call reads each of those weights once.
#
# **Predict.** The same three short sentences, padded to 16 tokens and then to 128: how many times
# slower?

# %%
weight_count = sum(weight.numel() for weight in model.encoder.parameters())
weight_bytes = weight_count * hardware.dtype.itemsize
roofline = Roofline.of(hardware)
measured = {}
modelled = {}
for length in (16, 32, 64, 128):
    batch = encode(examples, length)
    # The plain PyTorch model takes any shape; a compiled one would be built anew for each.
    measured[length] = measure(partial(model, **batch), hardware, repeats=3)
    tokens = len(examples) * length
    modelled[length] = roofline.modelled_ms(
        flops=2 * weight_count * tokens, bytes_moved=weight_bytes
    )

print(f"PyTorch's device, {hardware.device}: {roofline}")
ratio = measured[128].median_ms / measured[16].median_ms
print(f"128 tokens take {ratio:.1f} times as long as 16 (measured)")
show(latency_figure(measured, modelled, "tokens in each row"))

# %% [markdown]
# The cost model counts only the matrix products. The gap above its line is all the rest: attention,
# normalisation and the start of each small operation. On a GPU that fixed cost can hide the slope
# altogether.
#
# ## Key points
#
# - Dummy input gives the compiler shapes. Its values do not matter, and its outputs mean nothing.
# - Real text is padded or cut to the compiled shape. The mask keeps padding out of the result.
# - A long shape wastes time on padding, and a short one loses words.
#
# ## Your proof
#
# The block below follows what you type above. Paste all of it in your homework, or hand it in as a
# text file beside the homework. The grader recomputes it from your id and your sentences.


# %%
def proof():
    inputs = proof_inputs(form["sentence_a"], form["sentence_b"], seq_len)
    batch = encode(sentences(), seq_len)
    timing = time_of(batch, repeats=5)
    block = LAB.prove(who, inputs, embed(batch), backend=str(hardware), measured=timing.for_proof())
    warnings = input_warnings(tokenizer, sentences(), seq_len)
    return "\n".join([*warnings, block])


form.print_live(proof)
