# %% [markdown]
# # Homework: MiniLM on your own input
#
# Do lab `minilm` first, and allow three hours. The task is to **run the model on your own
# sentences, and hand in the proof** (part 5). Before that, you write three parts of a search
# service: cutting long texts to a fixed shape, an attention that skips hidden blocks, and the search.
#
# | part | points | what is counted |
# |---|---|---|
# | 1. Long texts in short rows | 14 | rows |
# | 2. Attention, block by block | 15 | loads of key blocks |
# | 3. The nearest embeddings | 7 | loads of clusters |
# | 4. Explain your measurement | 6 | |
# | 5. Your proof | 8 | |
#
# Parts 1 and 2 are drawn from your id. Use Python and NumPy.
#
# **Checked now:** a test cell tries a worked example and some generated cases, for 1 point each.
# The checks are in `minilm_checks.py`, which you may read. **Checked later:** the grader tries other generated cases
# and counts their cost, recomputes your proof, and leaves part 4 to a person. No points depend on
# how fast your code runs.

# %%
student = ""  # empty means the id that you gave on the start page

# %% locked="load"
import minilm_checks as checks
import numpy as np

from labproof.labs.minilm import LAB, MODEL, drawn_sentence, input_warnings, proof_inputs
from labproof.lesson import Marks, expect, holds_on_generated_cases, measure, whoami

# %% [markdown]
# ## 1. Long texts in short rows (14 points)
#
# The lab cut a long sentence at the row's end, and lost the rest. A search service cannot do that.
# It cuts the text into **pieces**, and gives each piece a row of its own. A row costs the same
# however full it is, so the fewer rows, the better.
#
# Write `cut_text(tokens, length)`. `tokens` is a list of strings, as from `tokenizer.tokenize`, and
# is not empty. `length` is 12 or more. Return a list of pieces, in any order. A piece is a pair
# `(start, stop)` that stands for `tokens[start:stop]`, and is not empty. Pieces may overlap. A
# piece's row, with its special tokens, may have at most `length` tokens. Keep the rule below, with
# **the fewest rows** that can keep it. Any such pieces are right.
#
# **Checked later:** that you keep the rule with at most twice the fewest rows, on plain texts (3
# points) and awkward ones (3), and then with the fewest, on plain texts (4) and awkward ones (3).

# %% [markdown] task="cutting_rule" variant="words"
# **Overlap, and keep words whole.** LangChain's `RecursiveCharacterTextSplitter` cuts inside a word
# only as a last resort, and its pieces can overlap, so that a phrase at a cut can still be found.
#
# - A row is `[CLS]`, the piece and `[SEP]`. Every token is in some piece.
# - A token that starts with `##` continues the word before it, and any other starts a word. The
#   text starts with a word.
# - No piece starts or stops inside a word. But a word of more than `length // 4` tokens, such as a
#   web address, may be cut anywhere.
# - Taken in the order of their starts, each piece shares at least `length // 4` tokens with the next.
#
# *Awkward* texts have such long words, and plain ones have none.
#
# With `length` 12, the 15 tokens
# `the com ##pile ##r plans each ten ##sor and fix ##es its shape in advance` take two rows:
# `[(0, 9), (6, 15)]`. The first has room for one more token, but that would cut `fix ##es`.

# %% [markdown] task="cutting_rule" variant="sentences"
# **Keep sentences whole, and with their neighbours.** LlamaIndex's `SentenceSplitter` prefers to
# cut between sentences, and its pieces overlap, since a sentence often refers to the one before.
#
# - A row is `[CLS]`, the piece and `[SEP]`. Every token is in some piece.
# - A sentence ends with the token `.`, `?` or `!`, or at the end of the text.
# - No piece starts or stops inside a sentence. But a sentence that is too long for a row may be cut
#   anywhere, and its parts may share a row with other sentences.
# - If two neighbouring sentences fit in one row together, some piece holds them both.
#
# *Awkward* texts have sentences and pairs that are too long for a row, and all four endings. In
# plain ones, every sentence ends with `.` and every pair fits.
#
# With `length` 12, the 15 tokens `jobs wait . mine is stuck . why ? the queue is very long .` take
# two rows: `[(0, 9), (7, 15)]`. The sentence `why ?` is in both.

# %% [markdown] task="cutting_rule" variant="question"
# **Repeat the question, and lose no answer.** To answer a question about a long passage, BERT's
# SQuAD script puts the question in every row, beside overlapping pieces of the passage.
#
# - The question is the tokens up to the first `?`, with that `?`. The passage is the rest, and is
#   not empty. Pieces lie in the passage, but `start` and `stop` count from the start of `tokens`.
# - A row is `[CLS]`, the question, `[SEP]`, the piece and `[SEP]`. Of a question with more than
#   `length // 3` tokens, only the first `length // 3` go in the row.
# - A sentence of the passage ends with the token `.`, `?` or `!`, or at the end of the text.
# - A *possible answer* is any run of 1 to `length // 4` tokens within one sentence. The `.`, `?`
#   or `!` counts as part of its sentence. Each possible answer must be whole in some piece.
# - A piece may start and stop anywhere in the passage.
#
# *Awkward* texts have long questions, long sentences and all four endings. In plain ones, the
# question is not cut and every sentence ends with `.`.
#
# With `length` 12, the 17 tokens `who won ? it rained all day long . the home side won by two goals .`
# take three rows: `[(3, 9), (9, 15), (13, 17)]`. No answer crosses the first cut, so it needs no
# overlap.

# %% [markdown] task="cutting_rule" variant="headings"
# **Repeat the heading.** Docling's `HybridChunker` puts a section's heading in front of each of its
# pieces, since "you have ten gigabytes" means little alone.
#
# - A section starts at the token `#`, and runs to the next `#` or the end of the text. Its heading
#   runs from that `#` to the first `:`, with both. A heading has at most `length // 2` tokens, and
#   at least one more token of its section follows it.
# - A row is `[CLS]`, the piece and `[SEP]`. But if the piece starts in a section, later than its
#   `#`, the row also holds a copy of that section's heading.
# - No piece starts or stops inside a heading, or between a heading and the token after it.
# - Every token is in some piece. A piece may run on into further sections.
#
# *Awkward* texts have tokens before the first section, which have no heading, and a `:` that ends no
# heading. Plain ones have neither.
#
# With `length` 12, the 18 tokens
# `# disk quota : you have ten gigabytes in your home folder . # logs : see below` take three rows:
# `[(0, 10), (10, 13), (13, 18)]`. The second has room for 6 tokens, but may not stop after `# logs :`.


# %% answer="cut_text"
def cut_text(tokens, length):
    """Return the (start, stop) of each piece, for as few rows of `length` as your rule allows."""
    ### BEGIN SOLUTION
    count = len(tokens)
    pieces = []
    if cutting_rule == "words":
        overlap = length // 4
        word_starts = [at for at in range(count) if not tokens[at].startswith("##")]
        cuts = [count]
        for first, after in zip(word_starts, [*word_starts[1:], count], strict=True):
            cuts += range(first, after) if after - first > overlap else [first]
        start = 0
        while True:
            stop = max(cut for cut in cuts if cut <= start + length - 2)
            pieces.append((start, stop))
            if stop == count:
                return pieces
            start = max(cut for cut in cuts if cut <= stop - overlap)
    elif cutting_rule == "sentences":
        room = length - 2
        edges = [0, *(at for at in range(1, count) if tokens[at - 1] in (".", "?", "!")), count]
        places = [count]
        go_back_to = {}  # for a cut that would part a pair: where the pair begins
        for number in range(len(edges) - 1):
            begins, ends = edges[number], edges[number + 1]
            places += range(begins, ends) if ends - begins > room else [begins]
            if number > 0 and ends - edges[number - 1] <= room:
                go_back_to[begins] = edges[number - 1]
        start = 0
        while start < count:
            stop = max(place for place in places if place <= start + room)
            pieces.append((start, stop))
            start = go_back_to.get(stop, stop)
        return pieces
    elif cutting_rule == "question":
        start = tokens.index("?") + 1
        room = length - 3 - min(start, length // 3)
        while True:
            stop = min(start + room, count)
            pieces.append((start, stop))
            if stop == count:
                return pieces
            # Go back to the first token of the earliest answer that this cut would break.
            start = stop
            while stop - start < length // 4 - 1 and tokens[start - 1] not in (".", "?", "!"):
                start -= 1
    elif cutting_rule == "headings":
        copied = [0] * count  # the tokens of heading that a piece pays for if it starts here
        forbidden = set()
        for at, token in enumerate(tokens):
            if token == "#":
                body = tokens.index(":", at) + 1
                forbidden.update(range(at + 1, body + 1))
                copied[at:] = [0] + [body - at] * (count - at - 1)
        start = 0
        while start < count:
            stop = min(start + length - 2 - copied[start], count)
            while stop in forbidden:
                stop -= 1
            pieces.append((start, stop))
            start = stop
        return pieces
    ### END SOLUTION


# %% test="test_cut_text" points=14
def rows_for(tokens, length):
    return checks.check_pieces(cut_text(list(tokens), length), tokens, length, cutting_rule)


def plain_texts(rng, size):
    return checks.some_text(rng, size, cutting_rule, awkward=False)


def awkward_texts(rng, size):
    return checks.some_text(rng, size, cutting_rule, awkward=True)


marks = Marks(14)
with marks.part(1, "the example, and the rule on other texts", "cut this text by hand"):
    example_text, example_rows = checks.TEXT_EXAMPLES[cutting_rule]
    rows = rows_for(example_text.split(), 12)
    expect(rows == example_rows, f"{example_rows} rows for the example", rows)
    holds_on_generated_cases(rows_for, plain_texts, cases=10)
    holds_on_generated_cases(rows_for, awkward_texts, cases=10)
### BEGIN HIDDEN TESTS
from private.references import fewest_rows


def within_twice(tokens, length):
    most = 2 * fewest_rows(tokens, length, cutting_rule)
    taken = rows_for(tokens, length)
    expect(taken <= most, f"at most {most} rows, which is twice the fewest", taken)


def with_the_fewest(tokens, length):
    most = fewest_rows(tokens, length, cutting_rule)
    taken = rows_for(tokens, length)
    expect(taken <= most, f"{most} rows", taken)


with marks.part(3, "plain texts keep the rule", "hold your pieces against each line of the rule"):
    holds_on_generated_cases(within_twice, plain_texts, cases=20)
with marks.part(3, "awkward texts keep the rule", "read again what makes a text awkward"):
    holds_on_generated_cases(within_twice, awkward_texts, cases=30)
with marks.part(4, "plain texts in the fewest rows", "look for a piece that could reach further"):
    holds_on_generated_cases(with_the_fewest, plain_texts, cases=40)
with marks.part(3, "awkward texts in the fewest rows", "look for a cut that you avoid needlessly"):
    holds_on_generated_cases(with_the_fewest, awkward_texts, cases=40)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 2. Attention, block by block (15 points)
#
# The lab's `masked_attention` keeps a score for every pair of tokens, hidden or not. FlashAttention
# never holds them all. It keeps a block of queries in fast memory, and **loads** the keys and values
# one block at a time. PyTorch's FlexAttention also skips each block that the mask hides wholly.
# You write such a kernel for one head, as three functions. `checks.plan_loads` and `checks.attend`
# are the loops around them.
#
# A row has `tokens` places, from 0. Place `p` is in block `p // block`, so the last block may be
# shorter. `queries` and `keys` are NumPy arrays of successive places, and `layout` describes the
# mask, as your task says below.
#
# 1. `may_see` returns the mask for these queries and keys. Every token sees itself.
# 2. `key_blocks` returns the blocks that one block of queries must load: those in which at least one
#    of the queries may see at least one key. Each is **one load**, so name no other, and none twice.
# 3. `add_block` adds one loaded block to the queries' `state`, which is all that is kept between
#    loads. The blocks may come in any order, and some queries may see nothing in one.
#
# This is the **online softmax**. As in the lab, a score is $s_j = q \cdot k_j / \sqrt{d}$. The
# state is `(largest, total, weighted)`, and starts as $-\infty$, 0 and zeros. Over the keys $j$ that
# a query has been allowed to see so far, these are
#
# $$m = \max_j s_j \qquad \sum_j e^{s_j - m} \qquad \sum_j e^{s_j - m} v_j$$
#
# After the last load, its output is `weighted / total`. For example, after one key with the score 0
# and the value `[10]`, the state is `(0, 1, [10])`. A second, with the score $\ln 4$ and the value
# `[20]`, makes it `(ln 4, 1.25, [22.5])`, and the output `[18]`. Scores may be in the thousands, of
# either sign.
#
# **Checked later:** your mask (2 points), that you load exactly the blocks that are needed (4), and
# the state from `add_block` alone (2). Then the output of `may_see` and `add_block` together, with
# the blocks in any order, for ordinary scores (3) and large ones (3).

# %% [markdown] task="mask_pattern" variant="packed"
# **Packed examples for a prefix language model**, as T5X trains them. A row holds several examples,
# each a prompt and then a reply. `layout` has a pair `(prompt, reply)` for each example, with the
# numbers of their tokens. A prompt has at least one token, and a reply may have none. The examples
# follow one another from place 0, and any places after the last are padding.
#
# - A token sees nothing outside its own example.
# - It sees all of that example's prompt.
# - A token of a reply also sees itself and the earlier tokens of that reply.
# - A token of padding sees only itself.
#
# With 8 tokens and the layout `((2, 1), (1, 2))`, queries 0 and 1 see keys 0 and 1. Query 2 sees 0
# to 2, query 3 sees only 3, query 5 sees 3 to 5, and query 6 sees only 6. In blocks of 2, queries 4
# and 5 load blocks 1 and 2.

# %% [markdown] task="mask_pattern" variant="longformer"
# **A dilated window and global tokens**, as in Longformer. `layout` is `(reach, gap, global_tokens)`.
# `reach` and `gap` are at least 1, and `global_tokens` is a tuple of places, which may be empty.
#
# - A token sees itself, and `reach` tokens on each side, in steps of `gap`. So query `i` sees
#   `i - gap`, `i + gap`, `i - 2 * gap` and so on, but nothing between them.
# - The window does not wrap round or move at the row's ends. It just has fewer keys there.
# - A global token sees every token, and every token sees it.
#
# With 8 tokens and the layout `(1, 2, (0,))`, query 0 sees all 8 keys. Query 1 sees 0, 1 and 3,
# query 5 sees 0, 3, 5 and 7, and query 7 sees 0, 5 and 7. In blocks of 2, queries 6 and 7 load blocks
# 0, 2 and 3.

# %% [markdown] task="mask_pattern" variant="neighbourhood"
# **Neighbourhood attention**, as in the library NATTEN. The tokens are the patches of a picture,
# line after line. `layout` is `(height, width, tall, wide)`. The picture has `height` lines of
# `width` patches, which fill the row. `tall` and `wide` are odd, and at most `height` and `width`.
#
# - A patch sees a window of `tall` lines and `wide` columns, with itself in the middle.
# - Where that window would stick out of the picture, it is moved in, just far enough. So every patch
#   sees exactly `tall * wide` patches.
#
# With 8 tokens and the layout `(2, 4, 1, 3)`, queries 0 and 1 see keys 0 to 2. Queries 2 and 3 see 1
# to 3, and query 4, which starts the second line, sees 4 to 6. In blocks of 2, queries 4 and 5 load
# blocks 2 and 3.

# %% [markdown] task="mask_pattern" variant="tree"
# **A tree of guesses**, as in Medusa's speculative decoding, which checks several continuations of
# a prompt in one call. `layout` is `(prompt, parents)`. The row holds `prompt` tokens, at least one,
# and then the guesses, so guess `g` is at place `prompt + g`. `parents[g]` is the number of the
# earlier guess that `g` continues, or -1 if it continues the prompt itself.
#
# - A token of the prompt sees itself and the tokens before it.
# - A guess sees all of the prompt, itself, its parent, its parent's parent and so on. It sees no
#   other guess.
#
# With 8 tokens and the layout `(2, (-1, -1, 0, 0, 1, 2))`, query 0 sees only key 0. Query 3 sees 0,
# 1 and 3, and query 7 sees 0, 1, 2, 4 and 7. In blocks of 2, queries 4 and 5 load blocks 0, 1 and 2.


# %% answer="block_attention"
def may_see(queries, keys, layout):
    """Return a bool array of shape (len(queries), len(keys)): True if that query sees that key."""
    ### BEGIN SOLUTION
    i, j = queries[:, None], keys[None, :]
    if mask_pattern == "packed":
        mask = i == j
        start = 0
        for prompt, reply in layout:
            stop = start + prompt + reply
            together = (start <= i) & (i < stop) & (start <= j) & (j < stop)
            mask |= together & ((j < start + prompt) | (j <= i))
            start = stop
        return mask
    elif mask_pattern == "longformer":
        reach, gap, global_tokens = layout
        in_window = (abs(i - j) <= reach * gap) & ((i - j) % gap == 0)
        return in_window | np.isin(i, global_tokens) | np.isin(j, global_tokens)
    elif mask_pattern == "neighbourhood":
        height, width, tall, wide = layout
        top = np.clip(i // width - tall // 2, 0, height - tall)
        left = np.clip(i % width - wide // 2, 0, width - wide)
        line, column = j // width, j % width
        return (top <= line) & (line < top + tall) & (left <= column) & (column < left + wide)
    elif mask_pattern == "tree":
        prompt, parents = layout
        mask = (j < prompt) & (j <= i)
        for row, query in enumerate(queries):
            guess = query - prompt
            while guess >= 0:
                mask[row] |= keys == prompt + guess
                guess = parents[guess]
        return mask
    ### END SOLUTION


def key_blocks(queries, tokens, block, layout):
    """Return a list of the numbers of the key blocks that these queries need, in any order."""
    ### BEGIN SOLUTION
    keys = np.arange(tokens)
    is_seen = may_see(queries, keys, layout).any(axis=0)
    return np.unique(keys[is_seen] // block).tolist()
    ### END SOLUTION


def add_block(state, q, k, v, mask):
    """Return the state after one more block of keys and values. All are NumPy arrays.

    state  (largest, total, weighted), of shapes (queries,), (queries,) and (queries, d)
    q      (queries, d)
    k, v   (keys, d)
    mask   (queries, keys), from may_see
    """
    ### BEGIN SOLUTION
    largest, total, weighted = state
    scores = np.where(mask, q @ k.T / np.sqrt(q.shape[1]), -np.inf)
    new_largest = np.maximum(largest, scores.max(axis=1))
    # A query that has seen no key yet would work out -inf minus -inf, which is NaN.
    shift = np.where(new_largest == -np.inf, 0, new_largest)
    weights = np.exp(scores - shift[:, None])
    shrink = np.exp(largest - shift)
    total = shrink * total + weights.sum(axis=1)
    weighted = shrink[:, None] * weighted + weights @ v
    return new_largest, total, weighted
    ### END SOLUTION


# %% test="test_block_attention" points=15
def layouts(rng, size):
    return checks.some_layout(rng, size, mask_pattern)


def agrees_with_its_own_mask(tokens, block, layout):
    mask = checks.mask_from(may_see, np.arange(tokens), np.arange(tokens), layout)
    loads = checks.plan_loads(may_see, key_blocks, tokens, block, layout)
    checks.check_attention(add_block, loads, mask)


marks = Marks(15)
with marks.part(1, "the examples, and plain attention", "print your mask, and each state"):
    example_layout, picture, example_blocks = checks.MASK_EXAMPLES[mask_pattern]
    drawn_mask = np.array([list(word) for word in picture.split()]) == "x"
    row = np.arange(8)
    checks.expect_mask(checks.mask_from(may_see, row, row, example_layout), drawn_mask, row, row)
    blocks = [sorted(key_blocks(checks.places(n, 8, 2), 8, 2, example_layout)) for n in range(4)]
    expect(blocks == example_blocks, f"the key blocks {example_blocks} for the example", blocks)
    checks.check_example_state(add_block)
    holds_on_generated_cases(agrees_with_its_own_mask, layouts, cases=3)
### BEGIN HIDDEN TESTS
from private.references import needed_blocks, right_mask, right_state


def has_the_right_mask(tokens, block, layout):
    right = right_mask(tokens, layout, mask_pattern)
    everything = np.arange(tokens)
    for queries, keys in ((everything, everything), (everything[block:], everything[1:-1])):
        if len(queries) and len(keys):
            found = checks.mask_from(may_see, queries, keys, layout)
            checks.expect_mask(found, right[queries][:, keys], queries, keys)


def loads_what_is_needed(tokens, block, layout):
    right = right_mask(tokens, layout, mask_pattern)
    for number in range(-(-tokens // block)):
        queries = checks.places(number, tokens, block)
        needed = needed_blocks(right, queries, block)
        found = sorted(map(int, key_blocks(queries.copy(), tokens, block, layout)))
        expect(found == needed, f"the key blocks {needed} for the queries {queries}", found)


def two_blocks(rng, size):
    """Return q, k, v and a mask, for two blocks of 3 keys. Every query sees key 0."""
    queries, d = 1 + size // 3, 2 + size % 3
    mask = rng.random((queries, 6)) < 0.5
    mask[:, 0] = True
    q, k, v = (rng.integers(-2, 3, (rows, d)).tolist() for rows in (queries, 6, 6))
    return q, k, v, mask.tolist()


def keeps_the_state(q, k, v, mask):
    q, k, v, mask = np.array(q, float), np.array(k, float), np.array(v, float), np.array(mask)
    state = checks.empty_state(*q.shape)
    for keys in ([0, 1, 2], [3, 4, 5]):
        state = add_block(tuple(state), q.copy(), k[keys], v[keys], mask[:, keys])
        stop = keys[-1] + 1
        right = right_state(q, k[:stop], v[:stop], mask[:, :stop])
        checks.expect_state(state, right, f"after the keys {keys}")


def attends(tokens, block, layout, scale=1):
    right = right_mask(tokens, layout, mask_pattern)
    theirs = checks.mask_from(may_see, np.arange(tokens), np.arange(tokens), layout)

    def own_block_last(queries, *_):
        # Backwards, since in some masks every query sees block 0.
        backwards = needed_blocks(right, queries, block)[::-1]
        return sorted(backwards, key=lambda number: number == queries[0] // block)

    loads = checks.plan_loads(
        lambda queries, keys, _: theirs[queries][:, keys], own_block_last, tokens, block, layout
    )
    checks.check_attention(add_block, loads, right, scale)


with marks.part(2, "the mask", "find the line of your task that decides this pair"):
    holds_on_generated_cases(has_the_right_mask, layouts, cases=20)
with marks.part(4, "only the needed blocks are loaded", "draw the mask, and rule it in blocks"):
    holds_on_generated_cases(loads_what_is_needed, layouts, cases=20)
with marks.part(2, "the state after each block", "work out the three formulas for one query"):
    holds_on_generated_cases(keeps_the_state, two_blocks, cases=10)
with marks.part(3, "blocks in any order", "check the mask, then a query that sees no key yet"):
    holds_on_generated_cases(attends, layouts, cases=10)
with marks.part(
    3, "large scores", "check the mask, then scores of 5000 and -5000, seen and hidden"
):
    holds_on_generated_cases(lambda *case: attends(*case, scale=5000), layouts, cases=10)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 3. The nearest embeddings (7 points)
#
# A query's best matches are the embeddings nearest to it. For vectors of length 1, the least
# distance is the greatest cosine similarity. To avoid reading them all, an index such as Faiss's
# `IndexIVFFlat` groups them in **clusters**, and reads only a few whose centres are near. That can
# miss a match. A ball tree, such as scikit-learn's, misses none, because it also knows each cluster's
# **radius**: no point of the cluster is further than that from its centre. So the cluster lies in a
# *ball*. Write that exact search, for one level of clusters.
#
# `load(c)` reads cluster `c`, and returns `(ids, points)`: a list of whole numbers, and an array with
# a row for each. Return the ids of the `k` points nearest to the query by Euclidean distance, nearest
# first. Equally near points may come in any order. If there are fewer than `k`, return them all. The
# checks use points in a plane, so that you can draw a case.
#
# **The bound on loads.** Load no cluster twice. Load none whose whole ball is further from the query
# than the `k`-th point of the right result. You do not know that point in advance, but the bound can
# always be kept. With fewer than `k` points, you may load every cluster.
#
# For example, the query is (0, 0), and `k` is 2. The result is `[4, 2]`, and cluster 0 may not be
# loaded.
#
# | cluster | ids | points | centre | radius |
# |---|---|---|---|---|
# | 0 | 0, 1 | (20, 1), (20, -1) | (20, 0) | 1 |
# | 1 | 2, 3 | (3, 0), (5, 0) | (4, 0) | 1 |
# | 2 | 4, 5 | (0, 2), (0, 14) | (0, 8) | 6 |
#
# **Checked later:** the right points at any cost (1 point). Then the right points within the bound:
# for small clusters (1), for clusters of very different radii (2), and for a large `k` (2).


# %% answer="nearest"
def nearest(query, k, centres, radii, load):
    """Return a list of the ids of the k points nearest to the query, nearest first.

    query has the shape (d,), centres (clusters, d) and radii (clusters,). k is at least 1.
    """
    ### BEGIN SOLUTION
    # By the triangle inequality, no point of a cluster is nearer than this.
    at_least = np.linalg.norm(centres - query, axis=1) - radii
    best = []
    for cluster in np.argsort(at_least):
        if len(best) == k and at_least[cluster] > best[-1][0]:
            break
        ids, points = load(cluster)
        distances = np.linalg.norm(points - query, axis=1)
        best = sorted([*best, *zip(distances, ids, strict=True)])[:k]
    return [point_id for _, point_id in best]
    ### END SOLUTION


# %% test="test_nearest" points=7
def finds_the_nearest(query, k, clusters):
    checks.check_search(nearest, query, k, clusters)


def any_index(rng, size):
    return checks.some_index(rng, size, spreads=(2, 25), most_k=12)


marks = Marks(7)
with marks.part(1, "the example, and other searches", "draw the query and the balls"):
    loaded = checks.check_search(nearest, *checks.SEARCH_EXAMPLE)
    expect(sorted(loaded) == [1, 2], "one load each of clusters 1 and 2 in the example", loaded)
    holds_on_generated_cases(finds_the_nearest, any_index, cases=6)
### BEGIN HIDDEN TESTS
from private.references import allowed_clusters


def keeps_the_bound(query, k, clusters):
    read = checks.check_search(nearest, query, k, clusters)
    allowed = allowed_clusters(query, k, clusters)
    is_within = len(set(read)) == len(read) and set(read) <= set(allowed)
    expect(is_within, f"at most one load each of the clusters {allowed}", f"the loads {read}")


def mixed_radii(rng, size):
    return checks.some_index(rng, 5 + size // 2, spreads=(2, 30))


def large_k(rng, size):
    query, _, clusters = checks.some_index(rng, size, spreads=(2, 12))
    return query, int(rng.integers(5, 14)), clusters


with marks.part(1, "the right points", "ask which cluster held the point that you missed"):
    holds_on_generated_cases(finds_the_nearest, any_index, cases=12)
with marks.part(1, "few loads of small clusters", "ask what you knew before the needless load"):
    holds_on_generated_cases(keeps_the_bound, checks.some_index, cases=15)
with marks.part(2, "few loads with mixed radii", "draw the balls in the order that you load them"):
    holds_on_generated_cases(keeps_the_bound, mixed_radii, cases=30)
with marks.part(2, "few loads for a large k", "ask what you can rule out with fewer than k points"):
    holds_on_generated_cases(keeps_the_bound, large_k, cases=12)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 4. Explain your measurement (6 points)
#
# This cell runs your kernel from part 2 with five block sizes. The queries, keys and values are
# real: those of one head in MiniLM's first layer, for 512 tokens of the lab's messages. MiniLM was
# not trained with your mask, so only the cost means anything. The masks are made before the clock
# starts, as a model makes them once for all its heads and layers. On a busy machine, NumPy's threads
# wait for one another in the larger blocks, so run it twice to see how steady the times are.


# %% locked="measure"
def measure_block_sizes():
    layout = checks.LONG_LAYOUTS[mask_pattern]
    mask = checks.mask_from(may_see, np.arange(512), np.arange(512), layout)

    import transformers

    from labproof.labs.minilm.tools import MESSAGES

    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL.fetch())
    model = transformers.AutoModel.from_pretrained(MODEL.fetch()).requires_grad_(False)
    text = tokenizer(" ".join(MESSAGES * 3), truncation=True, max_length=512, return_tensors="pt")
    vectors = model.embeddings(text["input_ids"])[0]
    layer = model.encoder.layer[0].attention.self
    q, k, v = (
        part(vectors)[:, :32].double().numpy() for part in (layer.query, layer.key, layer.value)
    )
    right = checks.plain_attention(q, k, v, mask)

    print(f"Your mask lets {mask.sum():,} of the {mask.size:,} pairs through. All are measured:")
    print("block   loads   scores computed   median ms   largest error")
    for block in (4, 16, 32, 128, 512):
        loads = checks.plan_loads(may_see, key_blocks, 512, block, layout)
        scores = sum(len(queries) * len(keys) for queries, keys, _ in loads)
        error = abs(checks.attend(add_block, loads, q, k, v) - right).max()
        timing = measure(lambda loads=loads: checks.attend(add_block, loads, q, k, v), repeats=9)
        print(f"{block:5}{len(loads):8,}{scores:18,}{timing.median_ms:12.2f}{error:16.1e}")


if not checks.is_grading():  # the grader has no use for it
    try:
        measure_block_sizes()
    except NotImplementedError:
        print("Write the three functions of part 2, and then run this cell again.")

# %% [markdown] locked="question"
# Copy your table into the next cell, and answer in about 200 words. Each answer earns 2 points, for
# your own figures and the reasoning from them. A model that misses loses nothing, if you say so.
#
# 1. Which block size computes the fewest scores, and which is the fastest? Explain what a smaller
#    block saves, and what it costs.
# 2. Model the time as `a * loads + b * scores`. Work out `a` and `b`, with units, from the rows for
#    4 and 512. Predict the time for 32. How far is it from the measured one, and why might that be?
# 3. By the lab's count, attention is 18% of MiniLM's FLOPs in a row of 512. If time followed FLOPs,
#    how many times as fast would the whole model be with your mask in blocks of 32? Would a longer
#    row gain more or less from skipping the same share of the scores, and why?
#
# ### BEGIN MARK SCHEME
# - 1 point: names both block sizes, in agreement with their own table.
# - 1 point: says that smaller blocks compute fewer hidden scores, and that they need more loads,
#   each with a fixed cost (calls, copies, or rescaling the state). Both halves are needed.
# - 1 point: `a` and `b` follow from their two rows, to within 20%, and have units. Taking `b` from
#   the row for 512 alone is fine.
# - 1 point: gives the modelled and the measured time for 32, and one cause of a gap, such as the
#   cache, work that grows with a block's side, threads, or noise. If they are within 10%, saying so
#   is enough.
# - 1 point: gives 1 / (0.82 + 0.18 * share), where the share is their scores for 32 over 262,144.
#   It cannot be more than 1.22.
# - 1 point: says more, because attention grows with the square of the length and the products with
#   weights only with the length.
# ### END MARK SCHEME

# %% [markdown] written="explanation" points=6
# Students get an empty cell here.

# %% [markdown]
# ## 5. Run the model on your own sentences (8 points)
#
# Run MiniLM on two sentences of your own, in place of the dummy input, and hand in the proof. This
# part needs none of the others. Any one of these is enough, and the best that you hand in counts:
#
# | hand in | how | earns |
# |---|---|---|
# | a proof block, made here | Set `sentence_a` and `sentence_b` below, and run the cell after that. | 8 |
# | the lab's proof block | Type your sentences in lab `minilm`, run it and save it. Hand in takes the block from there. Or paste it in the answer cell below, or leave it in a text file in this folder. | 8 |
# | a screenshot of a block | Leave the picture in this folder, with the whole block in it. Text is safer: if the picture cannot be read exactly, it waits for a person. | 8 |
# | a GroqFlow log of MiniLM | Leave the file in this folder. It must run from the end of the build, through the run on the chip, to the table of figures. | 4 |
# | a screenshot of that run | Leave the picture in this folder. It must show the whole table, from its heading down. | 4 |
#
# The grader recomputes a block from your id and your sentences. GroqFlow's own output cannot show
# your sentences, so it earns half, unless your course sets another share (`evidenced` in
# `labproof.toml`). The lab's two dummy sentences, a classmate's block and a build with no run earn
# nothing. Hand in shows you the verdict.

# %% answer="sentences"
# Set both, and delete the `raise` line. If your proof comes another way, only delete that line.
sentence_a = sentence_b = ""
### BEGIN SOLUTION
sentence_a = "The compiler fixes every shape in advance."
sentence_b = "All sizes are settled before the program starts."
### END SOLUTION


# %% locked="prove"
def print_proof():
    import transformers

    who = whoami(student)
    seq_len = 128
    inputs = proof_inputs(sentence_a, sentence_b, seq_len)
    sentences = [sentence_a, sentence_b, drawn_sentence(who)]
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL.fetch())
    model = transformers.AutoModel.from_pretrained(MODEL.fetch()).requires_grad_(False)

    batch = tokenizer(
        sentences, padding=True, truncation=True, max_length=seq_len, return_tensors="pt"
    )
    is_text = batch["attention_mask"].unsqueeze(-1)
    embeddings = ((model(**batch)[0] * is_text).sum(dim=1) / is_text.sum(dim=1)).numpy()
    timing = measure(lambda: model(**batch), repeats=1)

    for warning in input_warnings(tokenizer, sentences, seq_len):
        print(warning)
    print(LAB.prove(who, inputs, embeddings, backend="cpu fp32", measured=timing.for_proof()))
    a, b = embeddings[:2] / np.linalg.norm(embeddings[:2], axis=1, keepdims=True)
    print(f"Your two sentences have the cosine similarity {a @ b:.3f} (measured)")


if sentence_a and sentence_b:
    print_proof()
else:
    print("Set both sentences to make a proof here.")

# %% [markdown]
# Leave the next cell as it is, unless you paste your block there. The verdict will appear under it in
# your feedback.

# %% [markdown] proof="minilm" points=8
# The proof is printed above.
