"""What only the judge knows: the fewest rows, the right masks and states, and the needed loads."""

from bisect import bisect_right
from itertools import pairwise

import numpy as np
from minilm_checks import row_of, sentences_of


def fewest_rows(tokens, length, rule):
    """Cover the first stretch that is not yet whole with the piece that reaches furthest."""
    first = tokens.index("?") + 1 if rule == "question" else 0
    uncut, whole = stretches_of(tokens, length, rule, first)
    inside = {at for start, stop in uncut for at in range(start + 1, stop)}
    cuts = [at for at in range(first, len(tokens) + 1) if at not in inside]
    reach = {}
    for start in cuts[:-1]:
        room = length - len(row_of(tokens, length, rule, start, start))
        reach[start] = cuts[bisect_right(cuts, start + room) - 1]

    rows = covered = 0
    for start, stop in sorted(whole + [(at, at + 1) for at in range(first, len(tokens))]):
        if stop > covered:
            covered = max(reach[cut] for cut in reach if cut <= start)
            rows += 1
    return rows


def stretches_of(tokens, length, rule, first):
    """Return the stretches that no cut may fall in, and those that one piece must hold."""
    count, quarter = len(tokens), length // 4

    def up_to(most, stretches):
        return [(start, stop) for start, stop in stretches if stop - start <= most]

    if rule == "words":
        starts = [at for at in range(count) if not tokens[at].startswith("##")]
        # Neighbours share n tokens just when every run of n + 1 is whole in some piece.
        runs = [(at, at + quarter + 1) for at in range(count - quarter)]
        return up_to(quarter, pairwise([*starts, count])), runs
    sentences = sentences_of(tokens, first)
    if rule == "sentences":
        pairs = [(one[0], other[1]) for one, other in pairwise(sentences)]
        return up_to(length - 2, sentences), up_to(length - 2, pairs)
    if rule == "question":
        answers = [
            (at, min(at + quarter, stop)) for start, stop in sentences for at in range(start, stop)
        ]
        return [], answers
    return [(at, tokens.index(":", at) + 2) for at in range(count) if tokens[at] == "#"], []


def right_mask(tokens, layout, pattern):
    """Build the mask query by query, and so in another way than the solution does."""
    mask = np.eye(tokens, dtype=bool)
    if pattern == "packed":
        start = 0
        for prompt, reply in layout:
            for query in range(start, start + prompt + reply):
                mask[query, start : max(start + prompt, query + 1)] = True
            start += prompt + reply
    elif pattern == "longformer":
        reach, gap, global_tokens = layout
        for step in range(-reach, reach + 1):
            mask |= np.eye(tokens, k=step * gap, dtype=bool)
        for token in global_tokens:
            mask[token, :] = mask[:, token] = True
    elif pattern == "neighbourhood":
        height, width, tall, wide = layout
        for query in range(tokens):
            lines = sorted(range(height), key=lambda line: abs(line - query // width))[:tall]
            columns = sorted(range(width), key=lambda column: abs(column - query % width))[:wide]
            mask[query, [line * width + column for line in lines for column in columns]] = True
    else:
        prompt, parents = layout
        for query in range(1, tokens):
            before = query - 1 if query < prompt else prompt + parents[query - prompt]
            mask[query] |= mask[before]
    return mask


def needed_blocks(mask, queries, block):
    seen = np.flatnonzero(mask[queries].any(axis=0))
    return sorted(set((seen // block).tolist()))


def right_state(q, k, v, mask):
    """Work out the state from all the keys at once. Each query must see one."""
    scores = np.where(mask, q @ k.T / np.sqrt(q.shape[1]), -np.inf)
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return scores.max(axis=1), weights.sum(axis=1), weights @ v


def allowed_clusters(query, k, clusters):
    """Return the clusters whose ball comes as near to the query as its k-th nearest point."""
    distances = np.linalg.norm(np.concatenate(clusters) - query, axis=1)
    kth = np.sort(distances)[k - 1] if k <= len(distances) else np.inf
    allowed = []
    for number, points in enumerate(map(np.array, clusters)):
        centre = points.sum(axis=0) / len(points)
        radius = np.linalg.norm(points - centre, axis=1).max()
        if np.linalg.norm(centre - query) - radius <= kth + 1e-6:
            allowed.append(number)
    return allowed
