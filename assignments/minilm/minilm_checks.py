"""Cases, checks and a small attention engine for homework `minilm`. The grader has its own copy."""

import os
from itertools import accumulate, pairwise
from operator import index

import numpy as np

from labproof.lesson import expect


def is_grading():
    return bool(os.environ.get("NBGRADER_EXECUTION"))


def one_of(choices, rng):
    """Draw what `rng.choice` would, in a fifth of its time."""
    return choices[rng.integers(len(choices))]


# Part 1

SENTENCE_ENDS = (".", "?", "!")
WORDS = ("job", "gpu", "disk", "log", "node", "run", "file", "is", "my", "the", "on", "to")

# A text for rows of 12 tokens, and the fewest rows that hold it.
TEXT_EXAMPLES = {
    "words": ("the com ##pile ##r plans each ten ##sor and fix ##es its shape in advance", 2),
    "sentences": ("jobs wait . mine is stuck . why ? the queue is very long .", 2),
    "question": ("who won ? it rained all day long . the home side won by two goals .", 3),
    "headings": (
        "# disk quota : you have ten gigabytes in your home folder . # logs : see below",
        3,
    ),
}


def some_text(rng, size, rule, awkward):
    """Return the tokens of a text, and a row length."""
    length = int(rng.integers(12, 19))

    def words(fewest, most):
        return [one_of(WORDS, rng) for _ in range(rng.integers(fewest, most + 1))]

    def sentence(most):
        return [*words(1, most - 1), one_of(SENTENCE_ENDS, rng) if awkward else "."]

    tokens = []
    if rule == "question":
        tokens = [*words(1, length - 2 if awkward else length // 3 - 1), "?", *words(1, 1)]
    elif rule == "headings" and awkward:
        tokens = words(0, length)
    for _ in range(size + 2):
        is_long = awkward and rng.random() < 0.3
        if rule == "words":
            for word in words(1, 3):
                tokens += [word] + ["##s"] * rng.integers(length // 4)
            if is_long:
                tokens += ["http"] + ["##x"] * rng.integers(length // 4, length)
        elif rule == "headings" and (not tokens or rng.random() < 0.5):
            tokens += ["#", *words(1, length // 2 - 2), ":", *sentence(6)]
        elif rule == "headings" and is_long:
            tokens += [*words(1, 3), ":", *sentence(4)]
        else:
            tokens += sentence(length + 6 if is_long else length // 2 - 1)
    if awkward and rng.random() < 0.5:
        tokens += words(1, 3)
    return tokens, length


def check_pieces(pieces, tokens, length, rule):
    """Fail unless the pieces keep the rule, and return how many rows they take."""
    expect(pieces is not None, "a list of pieces", None)
    pieces = sorted((index(start), index(stop)) for start, stop in pieces)
    first = tokens.index("?") + 1 if rule == "question" else 0
    for start, stop in pieces:
        wanted = f"pieces with {first} <= start < stop <= {len(tokens)}"
        expect(first <= start < stop <= len(tokens), wanted, (start, stop))
        row = row_of(tokens, length, rule, start, stop)
        found = f"{len(row)} for {(start, stop)}: {' '.join(row)}"
        expect(len(row) <= length, f"rows of at most {length} tokens", found)
    for at in range(first, len(tokens)):
        expect_whole(pieces, at, at + 1, "every token")

    cuts = {place for piece in pieces for place in piece}
    if rule == "words":
        ends = [at for at, token in enumerate(tokens) if not token.startswith("##")]
        for start, stop in pairwise([*ends, len(tokens)]):
            if stop - start <= length // 4:
                expect_uncut(cuts, start, stop, "the word")
        for before, after in pairwise(pieces):
            shared = min(before[1], after[1]) - after[0]
            found = f"{before} and {after} share {shared}"
            expect(shared >= length // 4, f"neighbours that share {length // 4} tokens", found)
    elif rule == "sentences":
        sentences = sentences_of(tokens, 0)
        for start, stop in sentences:
            if stop - start <= length - 2:
                expect_uncut(cuts, start, stop, "the sentence")
        for (start, _), (_, stop) in pairwise(sentences):
            if stop - start <= length - 2:
                expect_whole(pieces, start, stop, "two neighbouring sentences that fit in a row")
    elif rule == "question":
        for start, stop in sentences_of(tokens, first):
            for at in range(start, stop):
                expect_whole(pieces, at, min(at + length // 4, stop), "every possible answer")
    elif rule == "headings":
        for at, token in enumerate(tokens):
            if token == "#":
                expect_uncut(cuts, at, tokens.index(":", at) + 2, "the heading and its next token")
    return len(pieces)


def row_of(tokens, length, rule, start, stop):
    """Return the row that the model gets for one piece, before padding."""
    in_front = []
    if rule == "question":
        in_front = [*tokens[: tokens.index("?") + 1][: length // 3], "[SEP]"]
    elif rule == "headings" and tokens[start] != "#":
        for at in range(start):
            if tokens[at] == "#":
                in_front = tokens[at : tokens.index(":", at) + 1]
    return ["[CLS]", *in_front, *tokens[start:stop], "[SEP]"]


def sentences_of(tokens, first):
    ends = [at + 1 for at in range(first, len(tokens) - 1) if tokens[at] in SENTENCE_ENDS]
    return list(pairwise([first, *ends, len(tokens)]))


def expect_whole(pieces, start, stop, what):
    for piece in pieces:
        if piece[0] <= start and stop <= piece[1]:
            return
    expect(False, f"{what} in one piece", f"tokens[{start}:{stop}] is in none of {pieces}")


def expect_uncut(cuts, start, stop, what):
    if inside := cuts.intersection(range(start + 1, stop)):
        wanted = f"no start or stop inside {what}, tokens[{start}:{stop}]"
        expect(False, wanted, f"one at {min(inside)}")


# Part 2

# A layout of 8 tokens, its mask with a word for each query, and the key blocks of 2 tokens that
# each block of 2 queries needs.
MASK_EXAMPLES = {
    "packed": (
        ((2, 1), (1, 2)),
        "xx...... xx...... xxx..... ...x.... ...xx... ...xxx.. ......x. .......x",
        [[0], [0, 1], [1, 2], [3]],
    ),
    "longformer": (
        (1, 2, (0,)),
        "xxxxxxxx xx.x.... x.x.x... xx.x.x.. x.x.x.x. x..x.x.x x...x.x. x....x.x",
        [[0, 1, 2, 3], [0, 1, 2], [0, 1, 2, 3], [0, 2, 3]],
    ),
    "neighbourhood": (
        (2, 4, 1, 3),
        "xxx..... xxx..... .xxx.... .xxx.... ....xxx. ....xxx. .....xxx .....xxx",
        [[0, 1], [0, 1], [2, 3], [2, 3]],
    ),
    "tree": (
        (2, (-1, -1, 0, 0, 1, 2)),
        "x....... xx...... xxx..... xx.x.... xxx.x... xxx..x.. xx.x..x. xxx.x..x",
        [[0], [0, 1], [0, 1, 2], [0, 1, 2, 3]],
    ),
}
# For the measurement, on a row of 512 tokens.
LONG_LAYOUTS = {
    "packed": ((30, 20), (12, 45), (70, 31), (9, 14), (41, 60), (25, 18), (52, 66)),
    "longformer": (12, 2, (0,)),
    "neighbourhood": (32, 16, 5, 5),
    "tree": (32, tuple(-1 if guess % 24 == 0 else guess - 1 for guess in range(480))),
}


def some_layout(rng, size, pattern):
    """Return a number of tokens, a block size and a layout."""

    def number(lowest, highest):
        return int(rng.integers(lowest, highest + 1))

    tokens = 8 + size + number(0, 3)
    if pattern == "packed":
        layout = tuple((number(1, 4), number(0, 4)) for _ in range(2 + size // 4))
        tokens = sum(map(sum, layout)) + number(0, 4)
    elif pattern == "longformer":
        global_tokens = sorted(rng.choice(tokens, number(0, 2), replace=False).tolist())
        layout = (number(1, 2), number(1, 6), tuple(global_tokens))
    elif pattern == "neighbourhood":
        height, width = number(3, 4), number(4, 5 + size // 4)
        layout = (height, width, 2 * number(0, 1) + 1, 2 * number(1, (width - 1) // 2) + 1)
        tokens = height * width
    else:
        prompt = number(1, 4)
        layout = (prompt, tuple(number(-1, guess - 1) for guess in range(tokens - prompt)))
    return tokens, number(3, 5), layout


def places(number, tokens, block):
    """Return the places in the row of the tokens of one block."""
    return np.arange(number * block, min((number + 1) * block, tokens))


def mask_from(may_see, queries, keys, layout):
    mask = np.array(may_see(queries.copy(), keys.copy(), layout))
    shape = (len(queries), len(keys))
    expect(mask.shape == shape, f"a mask of shape {shape}", f"shape {mask.shape}")
    return mask.astype(bool)


def expect_mask(found, right, queries, keys):
    for row, column in np.argwhere(found != right):
        wanted = "may" if right[row, column] else "may not"
        expect(False, f"that query {queries[row]} {wanted} see key {keys[column]}", "the opposite")


def plan_loads(may_see, key_blocks, tokens, block, layout):
    """Return a (queries, keys, mask) for each load."""
    loads = []
    for query_block in range(-(-tokens // block)):
        queries = places(query_block, tokens, block)
        for number in key_blocks(queries.copy(), tokens, block, layout):
            keys = places(index(number), tokens, block)
            expect(number >= 0 and len(keys), "the number of a block in the row", number)
            loads.append((queries, keys, mask_from(may_see, queries, keys, layout)))
    return loads


def empty_state(queries, d):
    return np.full(queries, -np.inf), np.zeros(queries), np.zeros((queries, d))


def expect_state(state, right, when):
    expect(state is not None and len(state) == 3, "a state of three arrays", state)
    for name, found, wanted in zip(("largest", "total", "weighted"), state, right, strict=True):
        if np.shape(found) != np.shape(wanted) or not np.allclose(found, wanted, atol=1e-3):
            expect(False, f"{name} = {np.round(wanted, 3).tolist()} {when}", found)


def check_example_state(add_block):
    """Try the homework's example of a state, after a first block in which the query sees nothing."""
    state = empty_state(1, 1)
    for score, value, is_seen in ((7.0, 99.0, False), (0.0, 10.0, True), (np.log(4), 20.0, True)):
        q, k, v, mask = (np.array([[each]]) for each in (1.0, score, value, is_seen))
        state = add_block(state, q, k, v, mask)
        expect(state is not None, "the new state", None)
    when = "after a hidden key and the example's two keys"
    expect_state(state, ([np.log(4)], [1.25], [[22.5]]), when)


def attend(add_block, loads, q, k, v):
    """Return the attention's output. Only the state lasts from one load to the next."""
    largest, total, weighted = empty_state(*v.shape)
    for queries, keys, mask in loads:
        state = (largest[queries], total[queries], weighted[queries])
        shapes = [each.shape for each in state]
        state = add_block(state, q[queries], k[keys], v[keys], mask.copy())
        expect(state is not None, "the new state", None)
        found = [np.shape(each) for each in state]
        expect(found == shapes, f"a state with the shapes {shapes}", found)
        largest[queries], total[queries], weighted[queries] = state
    with np.errstate(all="ignore"):
        return weighted / total[:, None]


def plain_attention(q, k, v, mask):
    """Return what the lab's masked_attention does, for one head."""
    scores = np.where(mask, q @ k.T / np.sqrt(q.shape[1]), -np.inf)
    return np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)) @ v


def check_attention(add_block, loads, mask, scale=1):
    """Fail unless these loads give plain attention. `scale` multiplies the scores."""
    q, k, v = np.random.default_rng(int(mask.sum())).normal(size=(3, len(mask), len(mask) % 3 + 2))
    found, right = attend(add_block, loads, scale * q, k, v), plain_attention(scale * q, k, v, mask)
    for query in np.flatnonzero(~np.isclose(found, right, atol=1e-3).all(axis=1)):
        expect(
            False, f"the output {right[query].round(3)} for query {query}", found[query].round(3)
        )


# Part 3

SEARCH_EXAMPLE = ([0, 0], 2, [[[20, 1], [20, -1]], [[3, 0], [5, 0]], [[0, 2], [0, 14]]])


def some_index(rng, size, spreads=(4,), most_k=2):
    """Return a query, k, and the points of each cluster."""
    clusters = []
    for _ in range(3 + size // 2):
        spread = one_of(spreads, rng)
        points = rng.integers(-30, 31, 2) + rng.integers(
            -spread, spread + 1, (rng.integers(2, 6), 2)
        )
        clusters.append(points.tolist())
    return rng.integers(-30, 31, 2).tolist(), int(rng.integers(1, most_k + 1)), clusters


def balls_of(clusters):
    """Return the centre of each cluster, and how far its furthest point is from that."""
    sizes = np.array([len(each) for each in clusters])
    points, firsts = np.concatenate(clusters), np.cumsum(sizes) - sizes
    centres = np.add.reduceat(points, firsts) / sizes[:, None]
    distances = np.linalg.norm(points - centres.repeat(sizes, axis=0), axis=1)
    return centres, np.maximum.reduceat(distances, firsts)


def check_search(nearest, query, k, clusters):
    """Fail unless the search finds the right points, and return the clusters that it loaded."""
    query, clusters = np.array(query, float), [np.array(each, float) for each in clusters]
    centres, radii = balls_of(clusters)
    first_ids = [0, *accumulate(map(len, clusters))]
    distances = np.linalg.norm(np.concatenate(clusters) - query, axis=1)
    loaded = []

    def load(cluster):
        cluster = index(cluster)
        expect(0 <= cluster < len(clusters), "the number of a cluster", cluster)
        loaded.append(cluster)
        expect(len(loaded) <= 100, "a search that ends", "over 100 loads")
        return list(range(first_ids[cluster], first_ids[cluster + 1])), clusters[cluster].copy()

    ids = nearest(query, k, centres, radii, load)
    expect(ids is not None, "a list of ids", None)
    ids = [index(each) for each in ids]
    seen = {each for at in loaded for each in range(first_ids[at], first_ids[at + 1])}
    right = np.sort(distances)[:k]
    are_new = len(set(ids) & seen) == len(ids) == len(right)
    expect(are_new, f"a list of length {len(right)}, of different ids that were loaded", ids)
    if not np.allclose(distances[ids], right):  # NumPy is slow to write an array as text
        found = f"the ids {ids}, at {distances[ids].round(2)}"
        expect(False, f"points at the distances {right.round(2)}", found)
    return loaded
