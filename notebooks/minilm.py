# %% [markdown]
# # MiniLM: your own input instead of the dummy input
#
# **Question.** An accelerator runs a model that was compiled for one input shape. How do your own
# sentences, of any length, get through it, and how little time can be lost on the way?
#
# **Time.** 100 minutes. Every number is labelled *measured* (just now, here) or *modelled* (from a
# formula). Predictions and exercises work as in lab `setup`.

# %% tags=["parameters"]
student = ""  # empty means the id that you gave on the start page
sentence_a = "This is a dummy sentence."
sentence_b = "Type your own words here."
seq_len = 128  # tokens in each row of the compiled model's input
backend = "auto"  # auto, cpu, onnx, cuda or groq
precision = "fp32"  # fp32, fp16 or bf16 (both slow on a CPU); a GroqChip always computes in fp16
course = ""  # empty means the one in labproof.toml
term = ""

# %%
from labproof.lesson import (
    Form,
    Prediction,
    Roofline,
    bar_figure,
    choose_backend,
    explore,
    measure,
    png,
    quietly,
    show,
    watch_cells,
    whoami,
)

watch_cells()  # from here on, a cell tells you if it uses a result that is out of date

# %%
import itertools  # noqa: F401 (for your code)
import math  # noqa: F401 (for your code)

import ipywidgets as widgets
import torch
import transformers
from torch.nn.functional import normalize
from transformers import AttentionInterface, AutoModel, AutoTokenizer

from labproof.labs.minilm import LAB, MODEL, drawn_sentence, input_warnings, proof_inputs
from labproof.labs.minilm.tools import (
    EXERCISES,
    MESSAGES,
    GroqEncoder,
    bucket_figure,
    sentence_figure,
    time_by_operation,
)

transformers.logging.disable_progress_bar()

# %% [markdown]
# ## 1. What the machine is made of
#
# MiniLM turns a sentence into 384 numbers. It cuts the text into *tokens*, which are words or parts
# of words, and looks up a vector for each token and for its position. Six layers follow. In each,
# *attention* lets the tokens read one another, and a small network then works on each token alone.
#
# Three programs stand between that model and a chip. An **exporter** writes its operations down as
# a *graph*. A **compiler** rewrites the graph and plans its memory. A **runtime** starts the
# *kernels*, which here means the routines that do the arithmetic. `backend` chooses all three:
#
# | `backend` | exporter | compiler | runtime, and chip |
# |---|---|---|---|
# | `cpu`, `cuda` | `torch.export` | none | Python calls PyTorch's kernels one by one, on a CPU or a GPU |
# | `onnx` | `torch.export`, then to ONNX, a file format for graphs | ONNX Runtime works out constants ahead, and merges operations | ONNX Runtime's own kernels, on a CPU |
# | `groq` | PyTorch's older tracer, to ONNX | Groq's, which schedules all the work in advance | a GroqChip, as in lab `groqflow` |

# %%
proof_inputs(sentence_a, sentence_b, seq_len)  # stops here if a parameter is unusable
who = whoami(student, course, term)
hardware = choose_backend(backend, precision, offered=("auto", "cpu", "onnx", "cuda", "groq"))

folder = MODEL.fetch()  # all-MiniLM-L6-v2, at a fixed revision, from the model cache
tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModel.from_pretrained(folder, dtype=hardware.dtype).to(hardware.device)
model.requires_grad_(False)  # nothing is trained, so keep no activations for a backward pass
print(f"{model.num_parameters():,} parameters (measured) on {hardware}, for {who.student!r}")

# %% [markdown]
# ## 2. What the dummy input decides
#
# An exporter follows one example through the model: the **dummy input**. Ours is three rows of
# ones, which is no sentence at all. Each operation of the graph is given the shape that it had for
# that example.

# %%
dummy = {
    "input_ids": torch.ones(3, seq_len, dtype=torch.long, device=hardware.device),
    "attention_mask": torch.ones(3, seq_len, dtype=torch.long, device=hardware.device),
}
program = torch.export.export(model, args=(), kwargs=dummy)

operations = [node for node in program.graph.nodes if node.op == "call_function"]
print(f"The graph has {len(operations)} operations (measured). From the last attention on:")
last_attention = max(i for i, node in enumerate(operations) if "attention" in str(node.target))
for node in operations[last_attention:]:
    print(f"  {node.target!s:42} gives {tuple(node.meta['val'].shape)}")

# %% [markdown]
# Now the graph goes to the backend. `program.module()` compiles nothing: it is Python that checks
# the input's shape and calls the same kernels as before. So it is no faster than the plain model,
# but it is as strict as an accelerator, and stands in for one.

# %%
if hardware.name == "onnx":
    with quietly():  # hides PyTorch's warnings and logs
        import onnxruntime

        onnx_model = torch.onnx.export(program, verbose=False).model_proto.SerializeToString()
    session = onnxruntime.InferenceSession(onnx_model, providers=["CPUExecutionProvider"])

    def fixed_model(**batch):
        feed = {name: tensor.numpy() for name, tensor in batch.items()}
        return [torch.from_numpy(output) for output in session.run(None, feed)]
elif hardware.name == "groq":
    fixed_model = GroqEncoder(folder, dummy)  # groqit(model, dummy), in groqflow's own Python
else:
    fixed_model = program.module()

# %% [markdown]
# Real text must be brought to that shape. The tokenizer cuts a long sentence, and fills a short one
# with **padding**. Its `attention_mask` is 1 for text and 0 for padding.


# %%
def encode(sentences, length):
    """Pad short sentences and cut long ones, so that every row has `length` tokens."""
    batch = tokenizer(
        sentences, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
    )
    return {name: batch[name].to(hardware.device) for name in ("input_ids", "attention_mask")}


examples = ["Chips are fast.", "Compilers plan ahead.", "Shapes stay fixed."]
batch = encode(examples, seq_len)
# A model's first output holds one vector for each token.
difference = (fixed_model(**batch)[0] - model(**batch)[0]).abs().max()
print(f"Same shape, new values: differs from the plain model by {difference:.1e} (measured)")

try:
    fixed_model(**encode(examples, seq_len - 1))
except Exception as error:
    print(f"One token shorter: {type(error).__name__}: {error}")

# %% [markdown]
# So your own input needs no new build, only padding. A graph need not be that strict, though.
# `dynamic_shapes` makes a size into a symbol, and one graph then serves every length.

# %%
any_length = {1: torch.export.Dim("length", max=512)}  # dimension 1; MiniLM knows 512 positions
shapes = {"input_ids": any_length, "attention_mask": any_length}
flexible_model = torch.export.export(model, (), dummy, dynamic_shapes=shapes).module()
for length in (7, 20):
    print(f"Rows of {length} give {tuple(flexible_model(**encode(examples, length))[0].shape)}")

# %% [markdown]
# The price falls on the compiler, which can no longer fix each loop and each address in advance.
# Those that do fix them, such as Groq's, need one build for each shape.
#
# Can the dummy input's *values* matter too? This module takes a short cut if there is no padding.
# We give it to the older tracer, `torch.jit.trace`, with a dummy input of ones.


# %%
class SumOfText(torch.nn.Module):
    def forward(self, values, mask):
        if mask.all():
            return values.sum()
        return (values * mask).sum()


ones = (torch.ones(4), torch.ones(4))
padded = (torch.tensor([1.0, 2, 30, 40]), torch.tensor([1.0, 1, 0, 0]))

# %%
traced_sum = Prediction(
    "minilm",
    "SumOfText is traced on ones. What does it then give for [1, 2, 30, 40], mask [1, 1, 0, 0]?",
    choices=["3", "4", "73", "an error"],
)

# %%
with quietly():  # hides PyTorch's warnings and logs
    traced = torch.jit.trace(SumOfText(), ones)
traced_sum.compare(measured=f"{traced(*padded):.0f}")

# %%
print(f"The plain module gives {SumOfText()(*padded):.0f}. The tracer made it into:\n{traced.code}")
try:
    with quietly():
        torch.export.export(SumOfText(), ones)
except Exception as error:
    print(f"torch.export refuses: {str(error).splitlines()[0]}")

# %% [markdown]
# The tracer kept only the branch that the dummy input took, with no more than a warning.
# `torch.export` follows tensors that have shapes and no values, so it stops at the `if`. The case
# is real: `transformers` drops a mask that is all ones, and has to turn that short cut off during
# an export. A run on the dummy input could never show such a fault, so always compare with the
# plain model on real input.
#
# ## 3. Your sentences
#
# A sentence's **embedding** is the mean of its tokens' vectors, without the padding. Embeddings
# that point the same way have a *cosine similarity* near 1.


# %%
def pool(vectors, mask):
    """Return one embedding of length 1 for each row."""
    is_text = mask.unsqueeze(-1).to(vectors.device)
    return normalize((vectors.float() * is_text).sum(dim=1) / is_text.sum(dim=1)).cpu()


def embed(batch):
    return pool(fixed_model(**batch)[0], batch["attention_mask"]).numpy()


def time_of(batch, repeats):
    if hardware.name == "groq":  # groqflow starts a process for each call, so it must do the timing
        return fixed_model.timing(batch, repeats)
    return measure(lambda: fixed_model(**batch), hardware, repeats)


# %% [markdown]
# Type two sentences of your own below, and press Enter after each. They go into your proof, and are
# kept when you restart the kernel. The third row is a sentence drawn from your id. Try two that
# mean the same and share no word, then "I like it" and "I do not like it", and then an emoji.
#
# `[CLS]` and `[SEP]` mark a sentence's start and end, and `##` continues a word. `[UNK]`, for
# unknown, replaces a word that the 30,522 tokens cannot spell. They were chosen for English, so an
# emoji and most Chinese characters all look the same to this model. A character that the picture's
# font lacks is drawn as its Unicode number.

# %%
form = Form("minilm", sentence_a=sentence_a, sentence_b=sentence_b)


def sentences():
    proof_inputs(form["sentence_a"], form["sentence_b"], seq_len)  # refuses empty or huge text
    return [form["sentence_a"], form["sentence_b"], drawn_sentence(who)]


def preview():
    batch = encode(sentences(), seq_len)
    embeddings = embed(batch)
    lines = input_warnings(tokenizer, sentences(), seq_len)
    lines.append(f"One call takes {time_of(batch, repeats=3)}")
    return "\n".join(lines), png(sentence_figure(tokenizer, batch, embeddings @ embeddings.T))


form.show(preview)

# %% [markdown]
# Similarity follows the topic more than the claim: a sentence is far nearer to its opposite than to
# an unrelated one. And the time does not follow what you type, since padding is computed like any
# other token.
#
# ## 4. Why padding changes nothing
#
# Attention is the only step in which one token reads another. Each token has three vectors: a
# *query*, a *key* and a *value*. Token $i$ gives token $j$ the score $q_i \cdot k_j / \sqrt{d}$,
# where each vector has $d$ numbers. A softmax turns its scores into weights that add up to
# 1, and its output is the weighted sum of the values. MiniLM does this 12 times side by side, in
# *heads* with $d = 32$. Lab `groqflow` did it for one new token. Here all tokens go at once, and
# the mask is given, so that section 7 can choose another.
#
# ### Exercise: attention with a mask
#
# Write it so that a key which the mask hides has no weight at all. Do not call PyTorch's
# `scaled_dot_product_attention`, which is the function that you are writing.


# %% tags=["exercise"]
def masked_attention(q, k, v, mask):
    """Return each token's weighted sum of the values, as a tensor of the same shape as v.

    q, k, v  fp32 tensors of shape (rows, heads, tokens, d)
    mask     a bool tensor of shape (rows, 1, tokens, tokens), which you must not change.
             mask[r, 0, i, j] is True if query i of row r may see key j. Each query sees some key.
    """
    raise NotImplementedError


EXERCISES.check(masked_attention)

# %% [markdown]
# `transformers` takes any function as a model's attention. Here yours goes into all six layers of a
# second MiniLM, on the CPU. It gets rows padded to 32 tokens, and the plain model gets each
# sentence alone, with no padding.

# %%
attend = EXERCISES.use("masked_attention")


def own_attention(module, query, key, value, attention_mask, **options):
    output = attend(query.contiguous(), key.contiguous(), value.contiguous(), attention_mask)
    return output.transpose(1, 2), None  # the model wants tokens before heads, and no weights


AttentionInterface.register("own", own_attention)
own_model = AutoModel.from_pretrained(folder, attn_implementation="own").requires_grad_(False)

short_rows = encode(examples, 32)
token_ids, is_text = short_rows["input_ids"].cpu(), short_rows["attention_mask"].cpu()
may_see = is_text.bool()[:, None, None, :].repeat(1, 1, 32, 1)  # every query sees just the text
with_mask = pool(own_model(token_ids, attention_mask=may_see)[0], is_text)

for text, embedding in zip(examples, with_mask, strict=True):
    alone = tokenizer(text, return_tensors="pt").to(hardware.device)
    difference = (embedding - pool(model(**alone)[0], alone["attention_mask"])).abs().max()
    print(f"{text:22} differs by {difference:.1e} (measured)")

# %%
unmasked = Prediction(
    "minilm",
    "'Chips are fast.' is padded to 32 tokens, and attention sees the padding, though the mean "
    "leaves it out. What is its cosine similarity to the right embedding?",
)

# %%
without_mask = pool(own_model(token_ids, attention_mask=torch.ones_like(may_see))[0], is_text)
unmasked.compare(measured=float(without_mask[0] @ with_mask[0]))

# %% [markdown]
# With the mask, only rounding is left. Without it, nothing fails, and the embedding is wrong.
#
# ## 5. Where the time goes
#
# Nearly all of MiniLM's FLOPs are in matrix products, of two kinds. Products with **weights** cost
# each token 2 FLOPs for each weight. **Attention** is the two products that you have just written.
# Each costs 2 FLOPs for every pair of tokens in a row and each of the 384 numbers. So a row's first
# cost grows with its length, and its second with the *square* of its length.

# %%
roofline = Roofline.of(hardware)
weight_count = sum(weight.numel() for weight in model.encoder.parameters())
layers, width = model.config.num_hidden_layers, model.config.hidden_size


def flops_of(rows, length):
    return {
        "products with weights": rows * length * 2 * weight_count,
        "attention": rows * length**2 * 2 * 2 * width * layers,
    }


def modelled_ms(batches):
    """Return the time of one call for each batch. A call reads each weight once."""
    flops = [sum(flops_of(*batch["input_ids"].shape).values()) for batch in batches]
    weight_bytes = weight_count * hardware.dtype.itemsize
    return sum(roofline.cost(each, weight_bytes).overlapped_ms for each in flops)


print(f"PyTorch's device, {hardware.device}: {roofline}")

# %% [markdown]
# A **profiler** tests such a count. It records when each operation starts and ends. From here on we
# time the plain PyTorch model, whatever the backend, since it takes any shape without a new build.

# %%
attention_share = Prediction(
    "minilm",
    "For one row of 512 tokens, MiniLM's longest, how much of the operations' time is attention?",
    unit="%",
)

# %%
long_row = encode([" ".join(MESSAGES * 2)], 512)
model(**long_row)  # a warm-up, as for any timing
with quietly(), torch.profiler.profile() as profiler:
    model(**long_row)
    hardware.synchronize()

times_ms = time_by_operation(profiler, hardware)  # adds up profiler.events()
flops = flops_of(1, 512)
attention_share.compare(
    measured=100 * times_ms["attention"] / sum(times_ms.values()),
    modelled=100 * flops["attention"] / sum(flops.values()),
)

# %%
self_time = "self_device_time_total" if hardware.name == "cuda" else "self_cpu_time_total"
totals = [(getattr(each, self_time), each.count, each.key) for each in profiler.key_averages()]
for microseconds, calls, name in sorted(totals, reverse=True)[:5]:
    print(f"{name:52.52}{calls:4} calls {microseconds / 1000:8.2f} ms of self time (measured)")
show(bar_figure("One row of 512 tokens (measured)", "time (ms)", times_ms, digits=2))

# %% [markdown]
# In the table, `addmm` is a product with weights, and *self* time leaves out the operations that
# one calls. Time does not follow FLOPs exactly. Attention's products are narrow, and the count
# leaves out the softmax, the activation function GELU and the normalisation. By the count,
# attention would catch up with the weights only in rows of about 2,300 tokens. In short rows, then,
# time goes by the token, and padding is paid for in full.
#
# ## 6. A few shapes: buckets
#
# `MESSAGES` holds 24 invented messages to a help desk. One shape must be as long as the longest, so
# it is mostly padding. A server therefore builds the model for a few row lengths, called
# **buckets**, and pads each sentence to the smallest that holds it.
#
# ### Exercise: choose the buckets


# %% tags=["exercise"]
def choose_buckets(lengths, count):
    """Return a list of at most `count` row lengths that need the least padding in all.

    `lengths` lists the tokens of each sentence, in no order. No sentence may be cut.
    There are at most 20 different lengths, and `count` is from 1 to 5, so a search is quick enough.
    """
    raise NotImplementedError


EXERCISES.check(choose_buckets)

# %%
bucket_gain = Prediction(
    "minilm",
    "The 24 messages have 12 tokens on average, and the longest has 43. How many times as fast "
    "are they in 3 buckets as in 1?",
    unit="times",
)

# %%
best_buckets = EXERCISES.use("choose_buckets")
message_ids = tokenizer(list(MESSAGES))["input_ids"]
lengths = [len(ids) for ids in message_ids]


def in_buckets(count):
    """Return one batch for each bucket."""
    buckets = sorted(int(size) for size in best_buckets(list(lengths), count))
    groups = {}
    for text, length in zip(MESSAGES, lengths, strict=True):
        groups.setdefault(next(size for size in buckets if size >= length), []).append(text)
    return [encode(texts, size) for size, texts in groups.items()]


def timed(batches):
    return measure(lambda: [model(**batch) for batch in batches], hardware, repeats=3).median_ms


one_shape, three_buckets = in_buckets(1), in_buckets(3)
one_shape_ms, three_buckets_ms = timed(one_shape), timed(three_buckets)
bucket_gain.compare(
    measured=one_shape_ms / three_buckets_ms,
    modelled=modelled_ms(one_shape) / modelled_ms(three_buckets),
)

# %% [markdown]
# Three buckets are three calls, and our model of the time leaves out the fixed cost of a call. On a
# GPU or a busy machine, with so little text, that cost can undo the whole gain. Each bucket is also
# one more build to wait for and to store. Move the slider: what does each further one buy?


# %%
def with_buckets(count):
    batches = in_buckets(count)
    sizes = [batch["input_ids"].shape[1] for batch in batches]
    text = f"All 24 messages take {modelled_ms(batches):.2f} ms (modelled)"
    return text, png(bucket_figure(lengths, sizes))


explore(with_buckets, count=widgets.IntSlider(3, min=1, max=5, description="buckets"))

# %% [markdown]
# ## 7. One shape, well filled: packing
#
# **Packing** keeps the one row length, and puts several sentences in a row. Two things then keep
# each sentence as if it were alone. Its **positions** start again from 0. And the mask lets a token
# see only its own sentence, so that the mask is **block-diagonal**.
#
# ### Exercise: pack the sentences
#
# Use no more rows than **first fit** does. It takes the sentences in order, and puts each in the
# first row that still has room for all of it.


# %% tags=["exercise"]
def pack(lengths, row_length):
    """Return three tensors for sentences of these lengths, none longer than `row_length`.

    owners     (rows, row_length), whole numbers: the index in `lengths` of the sentence that has
               each place, or -1 for padding
    positions  (rows, row_length), whole numbers: 0, 1, 2... along each sentence. Padding may have
               any position that is in a row, such as 0.
    mask       (rows, row_length, row_length), bool: mask[r, i, j] is True if place i of row r may
               see place j. A token sees just its own sentence. Padding may see anything, but it
               must see something.

    There may be no more rows than first fit needs.
    """
    raise NotImplementedError


EXERCISES.check(pack)

# %%
packing_gain = Prediction(
    "minilm",
    "How many times as fast are the 24 messages packed as with one to a row?",
    unit="times",
)

# %%
pack_rows = EXERCISES.use("pack")
owners, positions, mask = pack_rows(list(lengths), max(lengths))
packed_ids = torch.full(owners.shape, tokenizer.pad_token_id)
for number, ids in enumerate(message_ids):
    packed_ids[owners == number] = torch.tensor(ids)

packed = {
    "input_ids": packed_ids.to(hardware.device),
    "position_ids": positions.long().to(hardware.device),
    "attention_mask": mask.unsqueeze(1).to(hardware.device),  # the same for every head
}
packed_ms = timed([packed])
packing_gain.compare(
    measured=one_shape_ms / packed_ms, modelled=modelled_ms(one_shape) / modelled_ms([packed])
)

# %%
bars = {}
for name, batches, measured_ms in (
    ("one to a row", one_shape, one_shape_ms),
    ("3 buckets", three_buckets, three_buckets_ms),
    ("packed", [packed], packed_ms),
):
    tokens = sum(batch["input_ids"].numel() for batch in batches)
    bars[f"{name}, {tokens:,} tokens (measured)"] = measured_ms
    bars[f"{name} (modelled)"] = modelled_ms(batches)
show(bar_figure(f"24 messages, with {sum(lengths)} tokens of text", "time (ms)", bars))

# %% [markdown]
# Faster is worth nothing if the answers change. Here each packed message is compared with the same
# message in a row of its own, and then again with each of the two precautions left out.

# %%
unpacked = pool(model(**one_shape[0])[0], one_shape[0]["attention_mask"])
for name, left_out in (
    ("packed", {}),
    ("without the positions", {"position_ids": None}),
    ("without the blocks", {"attention_mask": (owners >= 0).to(hardware.device)}),
):
    vectors = model(**(packed | left_out))[0].float().cpu()
    means = torch.stack([vectors[owners == number].mean(dim=0) for number in range(len(MESSAGES))])
    similarity = (normalize(means) * unpacked).sum(dim=1).min()
    print(f"{name:22} the lowest cosine similarity is {similarity:.6f} (measured)")

# %% [markdown]
# A fixed shape fixes the number of rows too, so a real server also waits for a batch to fill, or
# pads it with empty rows. And this attention still scores every pair in a row, hidden or not, so
# very long packed rows need a kernel that skips the hidden blocks.
#
# ## Key points
#
# - The dummy input fixes a graph's shapes, unless you declare them dynamic. With a tracer, its
#   values also fix the branches. Compare with the plain model on real input.
# - Exporting is not compiling, and makes nothing faster by itself.
# - The mask keeps padding out of the result, but not out of the time.
# - Attention is two matrix products, whose cost grows with the square of a row's length. A profiler
#   tells you whether that matters yet.
# - Buckets save padding with more shapes. Packing saves it with one, and needs a block-diagonal
#   mask and positions that start again.
#
# ## Read next
#
# - [torch.export Programming Model](https://docs.pytorch.org/docs/stable/export.programming_model.html),
#   in PyTorch's manual: what an exporter fixes, and how to keep a branch.
# - [PyTorch Profiler](https://docs.pytorch.org/tutorials/recipes/recipes/profiler_recipe.html), a
#   recipe: shapes, memory, and a timeline of each kernel.
# - [Packing with Flash Attention 2](https://huggingface.co/blog/packing-with-FA2), on Hugging
#   Face's blog: your `pack` in training, with a kernel that is told where each sentence ends.
#
# ## Your proof
#
# The block below follows what you type in section 3. Saving this lab is enough, since **Hand in**
# takes the proof from it. Pasting all of the block in your homework works too. The grader
# recomputes it from your id and your sentences.


# %%
def proof():
    inputs = proof_inputs(form["sentence_a"], form["sentence_b"], seq_len)
    batch = encode(sentences(), seq_len)
    timing = time_of(batch, repeats=5)
    block = LAB.prove(who, inputs, embed(batch), backend=str(hardware), measured=timing.for_proof())
    warnings = input_warnings(tokenizer, sentences(), seq_len)
    return "\n".join([*warnings, block])


form.print_live(proof)
