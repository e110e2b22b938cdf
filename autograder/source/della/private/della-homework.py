# %% [markdown]
# # Homework: fewer steps, fewer blocks, and the right GPU
#
# Do lab `della` first. There, a decode step made one token for each row, and the server kept room
# for tokens that were never made. Here you do better on both counts, as vLLM does, and then size a
# job for Della. Allow two to three hours. You need no GPU and no account.
#
# | | points |
# |---|---|
# | 1. Guess, then verify (drawn for you) | 14 |
# | 2. A paged KV cache (drawn for you) | 14 |
# | 3. A job for Della | 8 |
# | 4. Explain your measurement | 6 |
# | 5. The lab's proof | 8 |
#
# **Checked now:** each test cell runs worked examples, for 1 point. **Checked later:** the grader runs
# the same simulators on cases that you have not seen, and checks your proof. A person marks what
# you write. Costs are counted and never timed, and a low cost earns nothing with a wrong result.
#
# The simulators are in `della_checks.py`, and the examples in `della_examples.py`. Do read them.

# %%
student = ""  # empty means the id that you gave on the start page

# %% locked="load"
import math
from collections import Counter
from functools import partial

import della_checks as checks
import della_examples as examples

from labproof.lesson import Marks, holds_on_generated_cases

# %% [markdown]
# ## 1. Guess, then verify (14 points)
#
# A step for one row is memory-bound: it reads all the weights to make one token. It could score
# several positions with the same reading, if it knew their tokens. **Speculative decoding** guesses
# them cheaply, and has the model verify all the guesses in one step. The answer is exactly that of
# greedy decoding, in fewer steps.
#
# Write `speculate`, for one row. The *sequence* is the prompt and then the answer so far, and its
# positions count from 0. The model is a function with a KV cache, which starts empty:
#
# > `step(kept, tokens)` cuts the cache back to its first `kept` tokens, and then *feeds* it the
# > list `tokens`. It returns a list of the same length, with the model's greedy *choice* of the
# > token that comes after each of them.
#
# Work in rounds, each with one call of `step`. The first round is also the prefill.
#
# 1. Make up to `width` guesses of the next tokens, by the rule that is drawn for you below. Treat
#    the end token as any other guess.
# 2. Feed the model those tokens of the sequence that its cache lacks, and then the guesses.
# 3. Accept guesses from the left, for as long as each is what the model chose for its position.
#    The model's choice after the last accepted token is right as well, so accept that too.
#
# The cache must not keep a rejected guess for the next round. As in the lab, the answer ends with
# the first `end_token` and includes it, or ends when it has `limit` tokens. `prompt` has at least
# one token, and `limit` and `width` are at least 1.
#
# Two costs are counted: the calls of `step`, and the tokens fed in all. Each must be no more than
# these rounds take with your rule.

# %% [markdown] task="guessing_rule" variant="draft"
# **Guess with a draft model**, as `generate(assistant_model=...)` does in transformers.
#
# `source` is a cheaper model, which is often right. You call it just as you call `step`, and it has
# a KV cache of its own, which starts empty. In each round, call it `width` times to decode `width`
# guesses greedily from the sequence.
#
# Its calls are not counted as steps, but the tokens that you feed it are counted. So keep all of
# its cache that is still right, and feed it a guess only when you need the guess after that one.
#
# *Example.* The prompt is `[2, 3]`, `width` is 2, and the end token is 1.
#
# | the draft's calls | the model's call | accepted |
# |---|---|---|
# | `source(0, [2, 3])` gives `[3, 4]`; `source(2, [4])` gives `[5]` | `step(0, [2, 3, 4, 5])` gives `[3, 4, 5, 6]` | 4, 5, 6 |
# | `source(3, [5, 6])` gives `[6, 8]`; `source(5, [8])` gives `[4]` | `step(4, [6, 8, 4])` gives `[7, 4, 5]` | 7 |
# | `source(5, [7])` gives `[8]`; `source(6, [8])` gives `[1]` | `step(5, [7, 8, 1])` gives `[8, 1, 5]` | 8, 1 |
#
# The answer is `[4, 5, 6, 7, 8, 1]`, in 3 steps and with 18 tokens fed.

# %% [markdown] task="guessing_rule" variant="lookup"
# **Guess by looking up a text**, as `generate(prompt_lookup_num_tokens=...)` does in transformers,
# and the `ngram` method in vLLM. They search the sequence itself. You search `source`, a list of
# tokens that the answer may well repeat, such as the translation of an earlier version.
#
# Look in `source` for the sequence's last 3 tokens, failing that for its last 2, and failing that
# for its last one. Skip a length that the sequence does not have yet. A match counts only if at
# least one token follows it. Of several matches of one length, take the leftmost. The guesses are
# the `width` tokens that follow it, or fewer if `source` ends first. With no match, guess nothing.
#
# *Example.* The prompt is `[2, 3]`, `width` is 2, the end token is 1, and `source` is
# `[3, 9, 2, 3, 4, 5, 6, 8, 1]`.
#
# | the match | the model's call | accepted |
# |---|---|---|
# | 2, 3 | `step(0, [2, 3, 4, 5])` gives `[3, 4, 5, 6]` | 4, 5, 6 |
# | 4, 5, 6 | `step(4, [6, 8, 1])` gives `[7, 4, 6]` | 7 |
# | none | `step(5, [7])` gives `[8]` | 8 |
# | 8 | `step(6, [8, 1])` gives `[1, 5]` | 1 |
#
# The answer is `[4, 5, 6, 7, 8, 1]`, in 4 steps and with 10 tokens fed.

# %% [markdown] task="guessing_rule" variant="suffix"
# **Guess what most often came next.** This is a small form of vLLM's *suffix decoding*, which
# counts what followed the same tokens in earlier answers.
#
# `source` is a list of earlier sequences, each a list of tokens. Guess one token at a time, and
# think of the guesses so far as a part of your sequence. Find every place in `source` where its
# last 2 tokens stand and a token follows them. If there is none, or if you have only one token yet,
# do the same with its last token alone. Guess the token that follows in the most places, and in a
# tie the lowest. Stop when you have `width` guesses, or when there is no such place.
#
# *Example.* The prompt is `[2, 3]`, `width` is 2, the end token is 1, and `source` is
# `[[2, 3, 2], [2, 3, 4, 5], [2, 3, 4, 9], [6, 8, 1]]`.
#
# | the guesses | the model's call | accepted |
# |---|---|---|
# | 4 (twice after 2, 3), and 5 (in a tie with 9) | `step(0, [2, 3, 4, 5])` gives `[3, 4, 5, 6]` | 4, 5, 6 |
# | 8 (after 6 alone), and 1 | `step(4, [6, 8, 1])` gives `[7, 4, 6]` | 7 |
# | none | `step(5, [7])` gives `[8]` | 8 |
# | 1, which nothing follows | `step(6, [8, 1])` gives `[1, 5]` | 1 |
#
# The answer is `[4, 5, 6, 7, 8, 1]`, in 4 steps and with 10 tokens fed.

# %% [markdown] task="guessing_rule" variant="jacobi"
# **Guess with the model's own leftovers.** This is *Jacobi decoding* (Santilli and others, 2023),
# on which lookahead decoding is built. A choice that follows a wrong guess cannot be accepted, but
# it is often right all the same, since some tokens hardly depend on the ones just before them.
#
# In each round, guess the next `width` positions. The guess for a position is the latest choice
# that the model has made for that same position, in any earlier round. If it has made none, the
# guess is `source`, which is the padding token.
#
# *Example.* The prompt is `[2, 3]`, `width` is 3, the end token is 1, and `source` is 0.
#
# | the positions guessed | the model's call | accepted |
# |---|---|---|
# | 2, 3, 4 | `step(0, [2, 3, 0, 0, 0])` gives `[3, 4, 5, 6, 3]` | 4 |
# | 3, 4, 5 | `step(2, [4, 5, 6, 3])` gives `[5, 6, 7, 8]` | 5, 6, 7 |
# | 6, 7, 8 | `step(5, [7, 8, 0, 0])` gives `[8, 1, 1, 5]` | 8, 1 |
#
# The answer is `[4, 5, 6, 7, 8, 1]`, in 3 steps and with 13 tokens fed.


# %% answer="speculate"
def speculate(step, prompt, end_token, limit, width, source):
    """Return the answer of greedy decoding, as a list of tokens without the prompt."""
    ### BEGIN SOLUTION
    sequence = list(prompt)
    kept = 0
    if guessing_rule == "draft":
        draft_kept = 0
    elif guessing_rule == "jacobi":
        leftovers = []
    while True:
        guesses = []
        if guessing_rule == "draft":
            # All but the sequence's last token were accepted guesses, or were there before.
            draft_kept = min(draft_kept, len(sequence) - 1)
            for _ in range(width):
                unseen = (sequence + guesses)[draft_kept:]
                guesses.append(source(draft_kept, unseen)[-1])
                draft_kept += len(unseen)
        elif guessing_rule == "lookup":
            for length in (3, 2, 1):
                ending = sequence[-length:]
                starts = range(len(source) - length)
                matches = [at for at in starts if source[at : at + length] == ending]
                if matches:
                    guesses = source[matches[0] + length :][:width]
                    break
        elif guessing_rule == "suffix":
            for _ in range(width):
                counts = Counter()
                for length in (2, 1):
                    ending = (sequence + guesses)[-length:]
                    for earlier in source:
                        for at in range(length, len(earlier)):
                            if earlier[at - length : at] == ending:
                                counts[earlier[at]] += 1
                    if counts:
                        break
                if not counts:
                    break
                guesses.append(max(sorted(counts), key=counts.get))
        elif guessing_rule == "jacobi":
            guesses = leftovers + [source] * (width - len(leftovers))

        choices = step(kept, sequence[kept:] + guesses)[-len(guesses) - 1 :]
        accepted = 0
        while accepted < len(guesses) and guesses[accepted] == choices[accepted]:
            accepted += 1
        if guessing_rule == "jacobi":
            leftovers = choices[accepted + 1 :]
        for token in choices[: accepted + 1]:
            sequence.append(token)
            if token == end_token or len(sequence) - len(prompt) == limit:
                return sequence[len(prompt) :]
        kept = len(sequence) - 1  # the last token was chosen, and has not been fed
    ### END SOLUTION


# %% [markdown]
# The tests use a toy model. A case's `answer`, `easy` and `mistakes` only set that model up, and
# your function does not get them.
#
# **Checked now** (1 point): your example and two more, with both costs, and the answer alone on
# generated cases. **Checked later** (13 points): answers that end with the end token (3) and at the
# limit (3), no more steps than your rule takes (4), and both costs together (3). Every later
# part needs the right answer, in fewer steps than plain greedy decoding takes.

# %% test="test_speculate" points=14
marks = Marks(14)
with marks.part(1, "the examples", "print each call of step, and compare it with your task"):
    for case, steps, fed in examples.DECODING[guessing_rule]:
        print("Trying", case)
        checks.expect_decoding(speculate, case, steps, fed)
    holds_on_generated_cases(
        partial(checks.decoding_cost, speculate),
        partial(checks.some_decoding, guessing_rule),
        cases=4,
    )
### BEGIN HIDDEN TESTS
from private.references import (
    decodings,
    expect_a_saving,
    expect_the_rules_costs,
    expect_the_rules_steps,
)

with marks.part(3, "answers that end with the end token", "follow the case round by round"):
    check = partial(expect_a_saving, speculate)
    holds_on_generated_cases(check, decodings(guessing_rule), cases=6)
with marks.part(3, "answers that reach the limit", "a round can give more than there is room for"):
    check = partial(expect_a_saving, speculate)
    holds_on_generated_cases(check, decodings(guessing_rule, reaches_limit=True), cases=6)
with marks.part(4, "no more steps than the rule", "compare each round's guesses with your task"):
    check = partial(expect_the_rules_steps, speculate, guessing_rule)
    cases = 10 if guessing_rule == "draft" else 30  # a draft is called far more often
    holds_on_generated_cases(check, decodings(guessing_rule), cases=cases)
with marks.part(3, "no more steps and no more tokens fed", "look for a token that is fed twice"):
    check = partial(expect_the_rules_costs, speculate, guessing_rule)
    holds_on_generated_cases(check, decodings(guessing_rule), cases=6)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 2. A paged KV cache (14 points)
#
# The lab's `admit` kept room for the longest answer that a request might give. vLLM cuts the cache
# into **blocks** of `block_size` slots, and hands them out as tokens come. A slot holds one
# *entry*, which is the keys and values of one token. A request's **block table** lists its blocks,
# which may lie anywhere: the entry of position `p` is in slot `p % block_size` of the block
# `table[p // block_size]`.
#
# Write `block_tables`, which manages a pool of blocks numbered from 0 to `blocks - 1`. It gets a
# list of events, which are tuples, in the order in which they happen. Every task has these two:
#
# | event | means |
# |---|---|
# | `("add", name, ...)` | The request `name` runs a step that adds tokens. A new request has none before it. |
# | `("end", name)` | The request has ended. Its name is not used again. |
#
# Return a list with one table for each `add`: that request's table during that step. A table is a
# list, just long enough for the request's tokens. Store a copy, if you change the list later.
#
# An engine then runs the events with your tables. At each `add` it goes through the entries that
# the step reads, old and new, and **writes** each one that is not already in its slot. Unless your
# task says otherwise, a step reads all of its request's entries.
#
# - No write may destroy an entry that the next step of a running request would read.
# - The pool is large enough for your task's rule, and may have no block to spare.
# - The entries written are counted, and must be no more than with that rule.
#
# Any tables that meet these three conditions are right, whatever their block numbers.

# %% [markdown] task="paging_rule" variant="forks"
# **Share blocks between forks, and copy on write.** The PagedAttention paper does this for beam
# search, and for several samples from one prompt.
#
# | event | means |
# |---|---|
# | `("add", name, count)` | The request adds `count` tokens, at least 1, which are its own. |
# | `("fork", name, parent)` | A new request starts with all the entries and the table of `parent`, which goes on running. |
#
# A fork takes no block. When a request adds to a partly filled block that another running request
# also has, it takes a free block in its place, and the engine copies the entries by writing them
# there. If nobody else has that block any more, it goes on in place. A block is free once no
# running request has it. A fork can be forked, and can outlive its parent.
#
# *Example*, with 3 blocks of 2 slots. In all, 8 entries are written.
#
# | event | a right table | written |
# |---|---|---|
# | `("add", "A", 3)` | `[0, 1]` | 3 |
# | `("fork", "B", "A")` | | |
# | `("add", "B", 1)` | `[0, 2]` | 2, of which one is a copy |
# | `("add", "A", 1)` | `[0, 1]` | 1 |
# | `("end", "A")` | | |
# | `("add", "B", 2)` | `[0, 2, 1]` | 2 |

# %% [markdown] task="paging_rule" variant="prefix"
# **Reuse the blocks of a common prefix**, as vLLM's automatic prefix caching does.
#
# A request has only one add, `("add", name, tokens)`, with the list of its prompt's tokens. Two
# entries are equal if their tokens and *all* the tokens before them are equal.
#
# Blocks that no running request has wait in a queue, and at first all do. At an add, first claim
# the blocks that already hold a *full* block of the prompt, whether they are in use or in the queue.
# Then take the other blocks from the front of the queue, and forget what they held. A prompt's
# partly filled last block is always its own. At an end, each of the request's blocks that no
# running request has joins the back of the queue, its last block first. A full one can still be
# claimed there.
#
# *Example*, with 3 blocks of 2 slots. In all, 11 entries are written.
#
# | event | a right table | written | the queue afterwards |
# |---|---|---|---|
# | `("add", "A", [5, 6, 7, 8])` | `[0, 1]` | 4 | 2 |
# | `("add", "B", [5, 6, 9])` | `[0, 2]` | 1 | |
# | `("end", "B")` | | | 2 |
# | `("end", "A")` | | | 2, 1, 0 |
# | `("add", "C", [7, 8, 5, 6])` | `[2, 1]` | 4 | 0 |
# | `("end", "C")` | | | 0, 1, 2 |
# | `("add", "D", [5, 6, 7, 8])` | `[0, 1]` | 2 | 2 |

# %% [markdown] task="paging_rule" variant="window"
# **Free the blocks that a sliding window has left**, as vLLM does for models with such attention.
# As in StreamingLLM, the first few tokens, the *sinks*, stay in view for ever.
#
# | event | means |
# |---|---|
# | `("open", name, sinks, window)` | This comes before a request's first add. `sinks` is at least 0, and `window` at least 2. |
# | `("add", name, count)` | The request adds `count` tokens in one step, at least 1, and perhaps more than `window`. |
#
# The token at position `t` reads those positions `p <= t` for which `p < sinks` or
# `p > t - window`. A step reads all that any of its new tokens reads.
#
# Take a free block when a token needs one. Straight after each step, free every block that holds
# no entry which the request's next token would read. A freed block keeps its place in later
# tables, as `None`. An end frees all the others. Each entry is written once.
#
# *Example*, with 3 blocks of 2 slots. In all, 9 entries are written.
#
# | event | a right table | written | freed afterwards |
# |---|---|---|---|
# | `("open", "A", 1, 2)` | | | |
# | `("add", "A", 5)` | `[0, 1, 2]` | 5 | 1, as the next token reads only 0, 4 and 5 |
# | `("add", "A", 2)` | `[0, None, 2, 1]` | 2 | 2 |
# | `("open", "B", 0, 3)` | | | |
# | `("add", "B", 2)` | `[2]` | 2 | |

# %% [markdown] task="paging_rule" variant="pauses"
# **Let a paused chat keep its blocks until they are needed.** Between two turns a chat waits for
# its user. vLLM and SGLang leave its entries in the cache, and when they need room they evict what
# was used least recently, from its end.
#
# | event | means |
# |---|---|
# | `("add", name, count)` | The request adds `count` tokens, at least 1. If it was paused, it is running again from now on. |
# | `("pause", name)` | A running request stops running, so its entries may be destroyed. It may also end while paused. |
#
# When a request needs a block, take a free one. If there is none, take the *last* block of the
# request whose present pause began earliest, of those that still have a block. A request that runs
# again keeps the blocks that it has left, and needs new ones for the entries that it has lost,
# which the engine writes again. An end frees the blocks that the request still has.
#
# *Example*, with 4 blocks of 2 slots. In all, 14 entries are written.
#
# | event | a right table | written |
# |---|---|---|
# | `("add", "A", 5)` | `[0, 1, 2]` | 5 |
# | `("pause", "A")` | | |
# | `("add", "B", 4)` | `[3, 2]` | 4 |
# | `("pause", "B")` | | |
# | `("add", "A", 1)` | `[0, 1, 2]` | 2, of which one was lost |
# | `("end", "A")` | | |
# | `("add", "B", 1)` | `[3, 0, 1]` | 3, of which two were lost |


# %% answer="block_tables"
def block_tables(events, blocks, block_size):
    """Return a list with one block table for each "add" event, in order."""
    ### BEGIN SOLUTION
    free = list(range(blocks))
    tables = {}
    result = []
    if paging_rule == "forks":
        lengths, users = Counter(), Counter()
        for kind, name, *details in events:
            if kind == "fork":
                tables[name], lengths[name] = list(tables[details[0]]), lengths[details[0]]
                users.update(tables[name])
            elif kind == "end":
                users.subtract(tables[name])
                free += [block for block in tables.pop(name) if users[block] == 0]
            else:
                table = tables.setdefault(name, [])
                if lengths[name] % block_size and users[table[-1]] > 1:
                    users[table.pop()] -= 1  # the loop below takes a block for the copy
                lengths[name] += details[0]
                while len(table) * block_size < lengths[name]:
                    table.append(free.pop(0))
                    users[table[-1]] = 1
                result.append(list(table))
    elif paging_rule == "prefix":
        block_of, users = {}, Counter()  # a full block is found by all the tokens up to its end
        for kind, name, *details in events:
            if kind == "end":
                users.subtract(tables[name])
                free += [block for block in reversed(tables.pop(name)) if users[block] == 0]
                continue
            tokens = details[0]
            ends = range(block_size, len(tokens) + 1, block_size)
            keys = [tuple(tokens[:end]) for end in ends]
            table = []
            while len(table) < len(keys) and keys[len(table)] in block_of:
                table.append(block_of[keys[len(table)]])
            free = [block for block in free if block not in table]
            while len(table) * block_size < len(tokens):
                table.append(free.pop(0))
                block_of = {key: block for key, block in block_of.items() if block != table[-1]}
            block_of.update(zip(keys, table, strict=False))
            users.update(table)
            tables[name] = table
            result.append(table)
    elif paging_rule == "window":
        lengths, windows = Counter(), {}
        for kind, name, *details in events:
            if kind == "open":
                tables[name], windows[name] = [], details
            elif kind == "end":
                free += [block for block in tables.pop(name) if block is not None]
            else:
                table = tables[name]
                lengths[name] += details[0]
                while len(table) * block_size < lengths[name]:
                    table.append(free.pop(0))
                result.append(list(table))
                sinks, window = windows[name]
                oldest_read = lengths[name] - window + 1
                for index in range(math.ceil(sinks / block_size), oldest_read // block_size):
                    if table[index] is not None:
                        free.append(table[index])
                        table[index] = None
    elif paging_rule == "pauses":
        lengths, paused = Counter(), []
        for kind, name, *details in events:
            if name in paused:
                paused.remove(name)
            if kind == "pause":
                paused.append(name)
            elif kind == "end":
                free += tables.pop(name)
            else:
                table = tables.setdefault(name, [])
                lengths[name] += details[0]
                while len(table) * block_size < lengths[name]:
                    if not free:
                        victim = next(other for other in paused if tables[other])
                        free.append(tables[victim].pop())
                    table.append(free.pop(0))
                result.append(list(table))
    return result
    ### END SOLUTION


# %% [markdown]
# **Checked now** (1 point): your example and a longer one, and generated events in a large pool,
# where only a destroyed entry counts. **Checked later** (13 points), with all three conditions: two
# requests that add whole blocks (2), partly filled blocks (3), many requests at once (2), requests
# that end (3), and long runs in a full pool (3). A case that fails later is shown as its events,
# `blocks`, `block_size`, and the most entries that may be written.


# %% test="test_block_tables" points=14
def in_a_large_pool(events, block_size):
    checks.entries_written(block_tables, events, 100, block_size)


marks = Marks(14)
with marks.part(1, "the examples", "print your tables and your free blocks after each event"):
    for events, blocks, block_size, written in examples.PAGING[paging_rule]:
        print(f"Trying {blocks} blocks of {block_size} slots on", events)
        checks.expect_paging(block_tables, events, blocks, block_size, written)
    holds_on_generated_cases(in_a_large_pool, partial(checks.some_events, paging_rule), cases=10)
### BEGIN HIDDEN TESTS
from private.references import pagings

check = partial(checks.expect_paging, block_tables)
with marks.part(2, "two requests, whole blocks", "follow your rule through the case on paper"):
    inputs = pagings(paging_rule, requests=2, whole_blocks=True, ends=False)
    holds_on_generated_cases(check, inputs, cases=20)
with marks.part(3, "partly filled blocks", "look at the last block of each table"):
    holds_on_generated_cases(check, pagings(paging_rule, requests=2, ends=False), cases=20)
with marks.part(2, "many requests at once", "note who has each block after each event"):
    inputs = pagings(paging_rule, requests=6, whole_blocks=True, ends=False)
    holds_on_generated_cases(check, inputs, cases=20)
with marks.part(3, "requests that end", "see what becomes of each block at an end"):
    inputs = pagings(paging_rule, requests=5, whole_blocks=True, roomy=True)
    holds_on_generated_cases(check, inputs, cases=20)
with marks.part(3, "long runs in a full pool", "see which block you take, and what it held"):
    holds_on_generated_cases(check, pagings(paging_rule, requests=14), cases=40)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 3. A job for Della (8 points)
#
# The smallest GPU that holds the weights is not always the best one to ask for. What the weights
# leave is room for the KV cache, and that decides the rows of a batch, and so the time.
#
# Write `job_script`. It gets a dictionary, `need`, and returns a Slurm script that ends with
# `python translate.py --batch-size ROWS`. The figures in `need` are *modelled*, are whole numbers,
# and already have a margin for safety.
#
# | key | is |
# |---|---|
# | `account`, `group`, `netid` | the sponsor's account, the group, and the user |
# | `cores`, `host_gb` | the CPU cores that the one process needs, and its memory in Slurm's `G` |
# | `weights_mb`, `row_mb` | the GPU memory for the weights, and for the KV cache of one row |
# | `lines`, `max_rows` | the lines to translate, one to a row, and the most rows that a batch may have |
# | `load_seconds` | the time before the first batch |
# | `batch_seconds` | the time of one batch, full or not, on `"mig"`, `"gpu40"` and `"gpu80"` |
#
# - Ask for one GPU: a MIG slice with 10 GB, or a whole A100 with 40 or 80. Part 4 of the lab shows
#   two of these, and either of its ways to ask for a slice will do. A whole 40 GB card has the
#   features `nomig` and `gpu40`, and `&` joins features. Della's 40 GB slices are not on offer here.
# - The weights and the cache may fill 900 MB of each GB. One row always fits on the largest GPU.
# - A slice always comes with 1 core and 32G, so it does not suit every job. With a whole GPU, ask
#   for exactly `cores` and `host_gb`, by `--cpus-per-task` and `--mem`.
# - The time limit must cover the loading and all batches. Slurm rounds it up to whole minutes.
# - Charge the account, and load the module `anaconda3/2026.7`. Export the two variables that the
#   lab's jobs set. The user's scratch folder is `/scratch/gpfs/GROUP/NETID`.
# - The script is read and not run, so write values out in full, and use no `$`.
#
# Of all such scripts, return one that reserves the fewest **GB-minutes**: the GPU's GB times the
# minutes of the time limit. That is this homework's measure of what you keep from other people.
#
# *Example.* The weights take 8,400 MB and a row 100 MB, and there are 6,000 lines, at most 64 to a
# batch. Loading takes 60 seconds, and one core and 16G are enough.
#
# | | seconds a batch | rows | batches | minutes | GB-minutes |
# |---|---|---|---|---|---|
# | slice | 12 | 6 | 1,000 | 201 | 2,010 |
# | 40 GB | 5 | 64 | 94 | 9 | **360** |
# | 80 GB | 4 | 64 | 94 | 8 | 640 |


# %% answer="job_script"
def job_script(need):
    """Return the text of the Slurm script that does this job in the fewest GB-minutes."""
    ### BEGIN SOLUTION
    host = f"--cpus-per-task={need['cores']} --mem={need['host_gb']}G"
    nodes = {
        "gpu40": (40, f'--constraint="nomig&gpu40" {host}'),
        "gpu80": (80, f"--constraint=gpu80 {host}"),
    }
    if need["cores"] == 1 and need["host_gb"] <= 32:
        nodes["mig"] = (10, "--partition=mig")
    plans = []
    for node, (gb, options) in nodes.items():
        rows = min((900 * gb - need["weights_mb"]) // need["row_mb"], need["max_rows"])
        if rows >= 1:
            batches = math.ceil(need["lines"] / rows)
            minutes = math.ceil((need["load_seconds"] + batches * need["batch_seconds"][node]) / 60)
            plans.append((gb * minutes, options, minutes, rows))
    _, options, minutes, rows = min(plans)
    return f"""#!/bin/bash
#SBATCH --account={need["account"]}
#SBATCH --gres=gpu:1 {options}
#SBATCH --time={minutes}
module purge
module load anaconda3/2026.7
export HF_HOME=/scratch/gpfs/{need["group"]}/{need["netid"]}/huggingface
export HF_HUB_OFFLINE=1
python translate.py --batch-size {rows}
"""
    ### END SOLUTION


# %% [markdown]
# **Checked now** (1 point): the GB-minutes of the example and of two more jobs. **Checked later**
# (7 points): the account, the module and the variables (1), and the fewest GB-minutes for jobs that
# are best on the smallest GPU that fits (2), on a larger one (2), or that need more of the host (2).

# %% test="test_job_script" points=8
marks = Marks(8)
with marks.part(1, "the examples", "print your script, and work out the example's table"):
    for need, least in examples.JOBS:
        print("Trying", need)
        checks.expect_job(job_script, need, least)
### BEGIN HIDDEN TESTS
from private.references import expect_dellas_habits, jobs, some_need

check = partial(checks.expect_job, job_script)
with marks.part(1, "the account, the module and the variables", "see part 4 of the lab"):
    habits = partial(expect_dellas_habits, job_script)
    holds_on_generated_cases(habits, lambda rng, _: some_need(rng), cases=6)
with marks.part(2, "the smallest GPU that fits", "check the rows, and how you round"):
    holds_on_generated_cases(check, jobs("smallest"), cases=20)
with marks.part(2, "a larger GPU that is cheaper", "make the example's table for this case"):
    holds_on_generated_cases(check, jobs("larger"), cases=10)
with marks.part(2, "jobs that need more of the host", "see what comes with a slice"):
    holds_on_generated_cases(check, jobs("host"), cases=10)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 4. Explain your measurement (6 points)
#
# This cell runs your `speculate` on the real t5-small, and takes about a minute. It translates four
# sentences, each a small revision of one that was translated before. If your rule looks tokens up,
# `source` has those earlier translations. If it needs a draft model, that is t5-small without two
# of its six decoder layers. A step is one of the full model, and "ms guessing" is all the time
# outside those steps. As in the lab, a CPU's products of a few rows are uneven, so a step's time
# may jump between one token and two. If the ranges are very wide, run the cell again.

# %% locked="measure"
if not checks.is_grading():  # the grader does not run the model
    from della_t5 import measure_on_t5

    try:
        measure_on_t5(speculate, guessing_rule, widths=(1, 2, 4, 8))
    except NotImplementedError:
        print("Write speculate first, and then run this cell again.")

# %% [markdown] locked="question"
# Paste your table, and answer in about 200 words. Your rule may save only a few steps on this
# model, and may well be slower. The points are for the explanation, and not for the speed.
#
# 1. For width 4, work out how many times fewer steps you took than plain decoding, and how many
#    times faster you were. Account for the difference with the other columns. (2 points)
# 2. From plain decoding to width 8, by what factor did the tokens of a step grow, and by what
#    factor its time? Explain that with the lab's costs of a step. Then say why doubling the width
#    does not halve your steps. (2 points)
# 3. The lab's A100 serves a much larger model in bf16, to one row at night and to 256 short rows by
#    day. When would your rule at width 4 pay better, and why? Use the A100's ridge (see lab
#    `setup`), and the share of the tokens of your steps that became answer. (2 points)
#
# ### BEGIN MARK SCHEME
# Judge against the student's own table. A speed-up under 1 is usual with the draft model and with
# Jacobi decoding, and costs nothing. Without a table of their own, give only the fifth line's point.
# Times vary, but steps should be close to these: 70 for plain decoding, and at width 4, 21 with the
# draft, 30 by lookup, 33 by suffix and 67 by Jacobi decoding, which gains nothing from more width.
#
# - 1 point: gives both ratios for width 4, and they follow from the table.
# - 1 point: accounts for the gap, or for there being none, with their own "ms a step" and, if it is over a tenth of the time, "ms guessing".
# - 1 point: gives both factors for width 8, and says that the weights are read, or the operators called, once a step however many tokens it has, while only the arithmetic grows with them.
# - 1 point: says that a guess counts only if all before it were accepted, so later guesses add less and less, and quotes their steps at two widths.
# - 1 point: chooses the one row, since that step is memory-bound, while 256 rows are near or over the ridge (about 150 FLOPs a byte, so about 150 tokens a step) and more tokens then take more time.
# - 1 point: works out their useful share at width 4 (plain's steps, divided by steps times tokens a step), and says that the rest is arithmetic that the large batch has to pay for.
# ### END MARK SCHEME

# %% [markdown] written="explanation" points=6
# Students get an empty cell here.

# %% [markdown]
# ## 5. Your proof (8 points)
#
# Run lab `della` to its end under your id, here or as a job, and save it. Hand in then
# takes the proof from there. You may instead paste its block in the next cell.

# %% [markdown] proof="della" points=8
# The proof comes from the lab.
