# %% [markdown]
# # Homework: splitting a model
#
# Do lab `split` first. Here you cut one operation over several devices, place layers on unequal
# cards, and shrink a pipeline's bubble. Allow two to three hours. You need no GPU.
#
# | problem | points |
# |---|---|
# | 1. One operation on several devices, drawn from your id | 14 |
# | 2. The shares for `--tensor-split`, drawn from your id | 12 |
# | 3. A schedule with a smaller bubble | 10 |
# | 4. Explain your measurement | 6 |
# | 5. The lab's proof | 8 |
#
# **Checked now:** each test cell runs a worked example or a few cases. Those parts are worth 3
# points in all. **Checked later:** the
# grader runs the other parts on cases that are generated for you, and a person marks problem 4.
# Bytes and idle ticks are counted by the simulators in `split_checks.py`, which you may read.

# %%
student = ""  # empty means the id that you gave on the start page

# %% locked="load"
import os

import numpy as np
import split_checks as checks

from labproof.lesson import Marks, expect, holds_on_generated_cases, measure

# %% [markdown]
# ## 1. One operation on several devices (14 points)
#
# In the lab, each process had a partial sum, and one all-reduce added them up. Some operations need
# more than a sum from the axis that is cut. Gathering all the shards would work, and would waste
# the link. So each device sends a small summary of its shard instead.
#
# Write `on_device`, in NumPy. Each of $N$ devices runs it, with its own dictionary `own`. A device
# has one **shard**: a slice of the cut axis that starts at the index `own["first"]`. The shards are
# in the order of the devices. They may differ in length, and some may be empty, but not all. A
# device learns of the others only through two **collectives**:
#
# | call | returns | bytes that a device sends, if `x` has $G$ bytes |
# |---|---|---|
# | `all_reduce(x, op="sum")` | the sum of all devices' `x`, element by element, or with `op="max"` the largest | $2G(N-1)/N$ |
# | `all_gather(x)` | all devices' `x`, stacked in their order along a new first axis | $G(N-1)$ |
#
# - `x` is a number or an array. Every number travels as a float of 8 bytes, and comes back as one.
# - As with NCCL, all devices must call the same collectives in the same order, with the same
#   shapes. You may call at most 8.
# - Your task gives a **budget**. A device may send $8 \times \text{budget} \times (N-1)$ bytes in
#   all, which is what gathering that many numbers costs. Every part requires this.
# - Results must be right to within 0.0001, plus a millionth of their size.
# - The simulator stops a device at each new collective, and later runs it again from the start. So
#   keep nothing in a global variable, and draw no random numbers.

# %% [markdown] task="drawn_operation" variant="loss"
# **The loss, with the vocabulary cut.** Megatron-LM cuts the output layer by columns, and computes
# the cross-entropy without ever gathering the logits.
#
# | `own[...]` | is |
# |---|---|
# | `"logits"` | $T$ rows, with a column for each of this device's token ids, from `first` on |
# | `"targets"` | the right token id of each row, in the whole vocabulary; the same on all devices |
#
# Let $p$ be the softmax of a whole row. Return two arrays:
#
# 1. The loss of each row, $-\ln p_\text{target}$. It has $T$ numbers, the same on all devices.
# 2. The gradient for this device's logits, in their shape: $p$, less 1 at each row's target.
#
# **Budget:** $4T$ numbers. **Extreme cases** have logits in the thousands or millions, of either
# sign.
#
# **Example.** One row has the logits $\ln 1, \ln 2$ on device 0 and $\ln 1, \ln 4$ on device 1, and
# its target is 3. Both return the loss `[0.6931]`, which is $\ln 2$. Device 0's gradient is
# `[[0.125, 0.25]]`, and device 1's is `[[0.125, -0.5]]`.

# %% [markdown] task="drawn_operation" variant="top_k"
# **The likeliest tokens, with the vocabulary cut.** vLLM cuts the output layer by columns, and
# usually gathers the logits. For greedy draft tokens, it can send only each device's best instead.
# Go further: find the `k` likeliest tokens and their log-probabilities without gathering the logits.
#
# | `own[...]` | is |
# |---|---|
# | `"logits"` | $T$ rows, with a column for each of this device's token ids, from `first` on |
# | `"k"` | at least 1, and at most the size of the whole vocabulary; a device may have fewer columns |
#
# Return two arrays of $T$ by `k`, the same on all devices:
#
# 1. The ids of each row's `k` largest logits, in the whole vocabulary, with the largest first. Of
#    equal logits, the lower id comes first. They may be floats.
# 2. $\ln p$ for each of those, where $p$ is the softmax of the *whole* row.
#
# **Budget:** $(2k + 3)T$ numbers. **Extreme cases** have logits in the thousands or millions, of
# either sign, and many ties.
#
# **Example.** One row has the logits $\ln 1, \ln 2$ on device 0 and $\ln 1, \ln 4$ on device 1, and
# `k` is 2. Both return `[[3, 1]]` and `[[-0.6931, -1.3863]]`, the logarithms of 1/2 and 1/4.

# %% [markdown] task="drawn_operation" variant="attention"
# **Decode, with the KV cache cut along the context.** With GQA there may be fewer KV heads than
# devices, so vLLM's *decode context parallelism* gives each device some of the cached tokens.
# Attend over all of them without moving the cache.
#
# | `own[...]` | is |
# |---|---|
# | `"queries"` | the new token's queries, $H$ heads by $D$ numbers; the same on all devices |
# | `"keys"`, `"values"` | each of shape (this device's tokens, `kv_heads`, $D$); `kv_heads` divides $H$ |
#
# Query head `h` uses KV head `h // (H // kv_heads)`. Its score $s$ for a token is the dot product
# of query and key, divided by $\sqrt{D}$. Nothing is masked. Return two arrays, the same on all
# devices:
#
# 1. The output, $H$ by $D$: the values of all tokens, weighted by the softmax of their scores.
# 2. For each of the $H$ heads, $\ln \sum e^s$ over all tokens.
#
# **Budget:** $H(D + 3)$ numbers. **Extreme cases** have scores in the thousands, of either sign.
#
# **Example.** $H$ and $D$ are 1, and so is the query. Device 0 has the keys $\ln 1, \ln 2$ and the
# values 8, 4. Device 1 has the keys $\ln 1, \ln 4$ and the values 0, 2. Both return `[[3]]` and
# `[2.0794]`, which is $\ln 8$.

# %% [markdown] task="drawn_operation" variant="batch_norm"
# **Batch normalisation, with the batch cut.** If each device normalised its own rows, the model
# would change with the number of devices. PyTorch's `SyncBatchNorm` uses the mean and variance of
# the whole batch, without gathering it.
#
# | `own[...]` | is |
# |---|---|
# | `"batch"` | this device's rows, with a column for each of $C$ channels |
# | `"scale"`, `"shift"` | $C$ numbers each; the same on all devices |
#
# A channel's `mean` is over the rows of all devices. Its `variance` is the mean of the squared
# distances from that, so it divides by the number of rows. Return two arrays:
#
# 1. For this device's rows, `(batch - mean) / np.sqrt(variance + 1e-5) * scale + shift`.
# 2. `variance`, which has $C$ numbers, the same on all devices.
#
# **Budget:** $4C$ numbers. **Extreme cases** have a mean of about $10^8$ and a variance of about 1.
# Remember that a float holds only 16 digits.
#
# **Example.** One channel has the rows 0, 6 on device 0 and 8, 14 on device 1. The scale is 5 and
# the shift 1. Device 0 returns `[[-6], [0]]` and `[25]`, and device 1 `[[2], [8]]` and `[25]`.

# %% [markdown]
# **Checked later:** equal shards (4 points), extreme cases (3), uneven and empty shards (3), and
# equal shards with only *one* collective, since decode pays the latency of each (3).
#
# A failing case shows each device's share of the cut axis, and a seed. To run it yourself:
#
# ```python
# whole = checks.whole_input(drawn_operation, sum(shares), seed, extreme=False)
# answers, results_of_collectives, sent = checks.run_devices(on_device, checks.cut(whole, shares))
# ```


# %% answer="on_device"
def on_device(own, all_reduce, all_gather):
    """Return this device's two arrays, as a tuple."""
    ### BEGIN SOLUTION
    if drawn_operation == "loss":
        logits = own["logits"]
        ids = own["first"] + np.arange(logits.shape[1])
        is_target = ids == own["targets"][:, None]
        # An empty shard gives minus infinity, which adds nothing to the sum.
        own_log_sum = np.logaddexp.reduce(logits, axis=1)
        own_target = (logits * is_target).sum(axis=1)
        gathered = all_gather([own_log_sum, own_target])
        log_sum = np.logaddexp.reduce(gathered[:, 0], axis=0)
        losses = log_sum - gathered[:, 1].sum(axis=0)
        return losses, np.exp(logits - log_sum[:, None]) - is_target
    elif drawn_operation == "top_k":
        logits, k = own["logits"], own["k"]
        # Every device must send k candidates, even if it has fewer.
        padded = np.hstack([logits, np.full((len(logits), k), -np.inf)])
        columns = np.argsort(-padded, axis=1, kind="stable")[:, :k]
        own_best = np.take_along_axis(padded, columns, axis=1)
        own_log_sum = np.logaddexp.reduce(padded, axis=1, keepdims=True)
        gathered = all_gather(np.hstack([own_best, own["first"] + columns, own_log_sum]))
        candidates = np.hstack(gathered[:, :, :k])
        ids = np.hstack(gathered[:, :, k:-1]).astype(int)
        log_sum = np.logaddexp.reduce(gathered[:, :, -1:], axis=0)
        winners = np.lexsort((ids, -candidates), axis=1)[:, :k]
        best = np.take_along_axis(candidates, winners, axis=1)
        return np.take_along_axis(ids, winners, axis=1), best - log_sum
    elif drawn_operation == "attention":
        heads, head_size = own["queries"].shape
        kv_head = np.arange(heads) // (heads // own["keys"].shape[1])
        keys, values = own["keys"][:, kv_head], own["values"][:, kv_head]
        scores = np.einsum("hd,thd->ht", own["queries"], keys) / np.sqrt(head_size)
        own_log_sum = np.logaddexp.reduce(scores, axis=1, keepdims=True)
        own_output = np.einsum("ht,thd->hd", np.exp(scores - own_log_sum), values)
        gathered = all_gather(np.hstack([own_output, own_log_sum]))
        outputs, log_sums = gathered[:, :, :-1], gathered[:, :, -1:]
        log_sum = np.logaddexp.reduce(log_sums, axis=0)
        # A device's output counts by its share of the softmax.
        weights = np.exp(log_sums - log_sum)
        return (weights * outputs).sum(axis=0), log_sum[:, 0]
    elif drawn_operation == "batch_norm":
        batch = own["batch"]
        own_mean = batch.sum(axis=0) / max(len(batch), 1)
        # Squares of distances stay small where squares of the rows would lose all their digits.
        own_squares = ((batch - own_mean) ** 2).sum(axis=0)
        own_count = np.full(batch.shape[1], len(batch))
        gathered = all_gather([own_count, own_mean, own_squares])
        counts, means, squares = gathered[:, 0], gathered[:, 1], gathered[:, 2]
        rows = counts.sum(axis=0)
        mean = (counts * means).sum(axis=0) / rows
        variance = (squares + counts * (means - mean) ** 2).sum(axis=0) / rows
        return (batch - mean) / np.sqrt(variance + 1e-5) * own["scale"] + own["shift"], variance
    ### END SOLUTION


# %% test="test_on_device" points=14
def same_as_alone(shares, seed):
    whole = checks.whole_input(drawn_operation, sum(shares), seed)
    (alone,), _, _ = checks.run_devices(on_device, checks.cut(whole, [sum(shares)]))
    answers, _, sent = checks.run_devices(on_device, checks.cut(whole, shares))
    checks.expect_answers(drawn_operation, shares, answers, alone)
    checks.expect_few_bytes(drawn_operation, whole, len(shares), sent)


marks = Marks(14)
with marks.part(
    1,
    "the example, and several devices agree with one, within the budget",
    "work through the example by hand, and ask what a device needs from the others",
):
    whole, shares, wanted = checks.CUT_EXAMPLES[drawn_operation]
    answers, _, _ = checks.run_devices(on_device, checks.cut(whole, shares))
    checks.expect_answers(drawn_operation, shares, answers, wanted)
    holds_on_generated_cases(same_as_alone, checks.some_shares, cases=3)
### BEGIN HIDDEN TESTS
from functools import partial

from private.cut_reference import check_devices, uneven_shares

check_cut = partial(check_devices, on_device, drawn_operation)
with marks.part(4, "equal shards", "run the case's shares and seed, as the problem shows"):
    holds_on_generated_cases(check_cut, checks.some_shares, cases=5)
with marks.part(3, "extreme cases", "run the case with extreme=True, and look for lost digits"):
    holds_on_generated_cases(partial(check_cut, extreme=True), checks.some_shares, cases=6)
with marks.part(3, "uneven and empty shards", "see what a device with little or nothing sends"):
    holds_on_generated_cases(check_cut, uneven_shares, cases=6)
with marks.part(3, "one collective", "find a summary that a device can make before any message"):
    holds_on_generated_cases(partial(check_cut, one_collective=True), checks.some_shares, cases=4)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 2. The shares for `--tensor-split` (12 points)
#
# Left to itself, llama.cpp shares the layers out by free memory. The lab's planner makes decode
# fast, and takes links to be free when it chooses. You have another goal, and layers that are not
# alike, as when they are quantised differently.
#
# Write `place`. It gets a list of `layers`, whose last is the output layer, and a list of `cards`.
# Each is a dictionary, and its numbers are whole. Return the **shares**: a list of how many layers
# each card gets. Card 0 gets the first layers, card 1 the next, and so on. If the shares add up to
# `len(layers)`, as yours must, that is exactly what `--tensor-split` does with them.
#
# - A share may be 0. You cannot change the order of the layers or of the cards.
# - The layers' `"mib"` of weights on a card must add up to at most its `"free_mib"`. If no shares
#   can meet that, return `None`.
# - Of the shares that fit, return the best for your goal. If several are equally good, any will do.

# %% [markdown] task="drawn_goal" variant="pace"
# **The fastest pipeline.** In a long prefill, micro-batches follow each other through the cards,
# and the slowest stage sets the pace.
#
# A layer also has `"gflop"`, its arithmetic for one micro-batch. A card also has `"us_per_gflop"`.
# Its stage takes that many µs for each GFLOP of its layers, and messages take no time. Make the
# **time of the slowest stage** as short as it can be.
#
# **Example.** Four layers of 100 MiB have 400, 400, 300 and 100 GFLOP. Two cards have 300 MiB each,
# and take 20 and 10 µs for a GFLOP. The answer is `[1, 3]`, in which both stages take 8,000 µs.
# With `[2, 2]` the first would take 16,000.

# %% [markdown] task="drawn_goal" variant="hops"
# **The fastest token over a network.** With `--rpc`, cards may be in other machines. In decode they
# take turns, and each one that is used adds the time of its messages.
#
# A card also has `"us_per_mib"` and `"hop_us"`. If it has any layers, its turn takes `hop_us`, plus
# `us_per_mib` for each MiB of them. If it has none, it takes no time. Make the **sum of the turns**
# as small as it can be.
#
# **Example.** The layers have 100, 100, 100 and 200 MiB. Three cards have 300, 200 and 500 MiB,
# take 1, 1 and 2 µs for a MiB, and have hops of 0, 500 and 100 µs. The answer is `[3, 0, 1]`, which
# takes 800 µs. Using the two fast cards, `[3, 1, 0]` would take 1,000.

# %% [markdown] task="drawn_goal" variant="context"
# **The longest context.** A layer's KV cache lies on the layer's card. In models such as Gemma 3,
# some layers attend only to a *sliding window* of the latest tokens, so their cache stops growing.
#
# A layer also has `"cache_kib"` and `"window"`. It needs `cache_kib` KiB for each token of the
# context, but for no more than `window` tokens, unless that is `None`. A MiB is 1,024 KiB. On every
# card, weights and cache together must be at most `free_mib`. Make the **longest context that
# fits**, in whole tokens, as long as it can be. It may be 0, and it is always under $2^{24}$.
#
# **Example.** Four layers of 100 MiB need 8, 8, 8 and 0 KiB for a token. Only the second has a
# window, of 1,024. Two cards have 304 and 320 MiB. The answer is `[2, 2]`, with which 12,288 tokens
# fit. With `[1, 3]` only 1,536 would.

# %% [markdown] task="drawn_goal" variant="experts"
# **The fewest experts on the CPU.** In a *mixture of experts*, most weights belong to experts of
# which a token uses only a few. llama.cpp's `--n-cpu-moe N` keeps the experts of the first `N`
# layers on the CPU, and the rest of those layers on their cards.
#
# A layer also has `"experts_mib"`. `layers[:N]` need only their `mib` on their cards, and the later
# layers need `mib + experts_mib`. On every card, the total must be at most `free_mib`. Make the
# **least `N` with which your shares fit** as small as it can be. It may be 0.
#
# **Example.** Four layers of 100 MiB have 400, 400, 400 and 0 MiB of experts. Two cards have 750
# and 450 MiB. The answer is `[3, 1]`, which fits with `N` = 2. With `[2, 2]`, `N` would be 3.

# %% [markdown]
# **Checked later:** there are two test cells.
#
# - The first has 110 cases of up to 15 layers on up to 5 cards, where you can try every split:
#   ordinary cards (2 points), a card that is best left empty (2), and memory so tight that at times
#   nothing fits (2).
# - The second has 10 cases of about 60 layers on 8 cards (5). Each has some 900 million splits, too
#   many to try. The part that you can run works up from 2 layers to 61, and prints each step. If it
#   stalls, interrupt it and find a better method. In some of its cases nothing fits.
#
# Speed earns nothing, but the grader stops a cell after a minute, and you then lose that cell's
# points. A good answer needs a few seconds. A failing case shows the arguments for
# `checks.model_and_cards`, which returns its layers and cards.


# %% answer="place"
def place(layers, cards):
    """Return how many layers each card gets, or None if their weights cannot fit."""
    ### BEGIN SOLUTION
    if drawn_goal == "pace":
        # best[n] is the least slowest stage for the first n layers so far, with its shares.
        best = {0: (0, [])}
        for card in cards:
            extended = {}
            for start, (slowest, shares) in best.items():
                mib = gflop = 0
                for end in range(start, len(layers) + 1):
                    if end > start:
                        mib += layers[end - 1]["mib"]
                        gflop += layers[end - 1]["gflop"]
                    if mib > card["free_mib"]:
                        break
                    pace = max(slowest, gflop * card["us_per_gflop"])
                    if end not in extended or pace < extended[end][0]:
                        extended[end] = pace, [*shares, end - start]
            best = extended
        return best[len(layers)][1] if len(layers) in best else None
    elif drawn_goal == "hops":
        # fastest[n] is the least time for the first n layers so far, with its shares.
        fastest = {0: (0, [])}
        for card in cards:
            with_card = {end: (us, [*shares, 0]) for end, (us, shares) in fastest.items()}
            for start, (us, shares) in fastest.items():
                mib = 0
                for end in range(start + 1, len(layers) + 1):
                    mib += layers[end - 1]["mib"]
                    if mib > card["free_mib"]:
                        break
                    total = us + card["hop_us"] + mib * card["us_per_mib"]
                    if end not in with_card or total < with_card[end][0]:
                        with_card[end] = total, [*shares, end - start]
            fastest = with_card
        return fastest[len(layers)][1] if len(layers) in fastest else None
    elif drawn_goal == "context":
        from bisect import bisect_left

        def shares_for(context):
            """Fill each card in turn, which leaves the least for the rest."""
            left = [
                1024 * layer["mib"] + layer["cache_kib"] * min(context, layer["window"] or context)
                for layer in layers
            ]
            shares = []
            for card in cards:
                share = int(np.sum(np.cumsum(left) <= 1024 * card["free_mib"]))
                shares.append(share)
                left = left[share:]
            return None if left else shares

        too_long = bisect_left(range(2**24), True, key=lambda tokens: shares_for(tokens) is None)
        return shares_for(too_long - 1) if too_long else None
    elif drawn_goal == "experts":
        for on_cpu in range(len(layers) + 1):
            sizes = [layer["mib"] for layer in layers[:on_cpu]]
            sizes += [layer["mib"] + layer["experts_mib"] for layer in layers[on_cpu:]]
            # Filling each card in turn leaves the least for the rest.
            shares, placed = [], 0
            for card in cards:
                start, room = placed, card["free_mib"]
                while placed < len(sizes) and sizes[placed] <= room:
                    room -= sizes[placed]
                    placed += 1
                shares.append(placed - start)
            if placed == len(layers):
                return shares
        return None
    ### END SOLUTION


# %% test="test_place" points=6.5
marks = Marks(6.5)
with marks.part(0.5, "the example", "work out by hand what each possible split achieves"):
    layers, cards, wanted = checks.PLACE_EXAMPLES[drawn_goal]
    found = place([dict(layer) for layer in layers], [dict(card) for card in cards])
    expect(checks.read_shares(found, layers, cards) == wanted, wanted, found)
### BEGIN HIDDEN TESTS
from functools import partial

from private.place_reference import check_place, placements

check_shares = partial(check_place, place)
with marks.part(2, "ordinary cards", "rebuild the case, and try every split of it"):
    holds_on_generated_cases(check_shares, placements(drawn_goal, "ordinary"), cases=30)
with marks.part(2, "a card that is best left empty", "allow a share of 0 on any card"):
    holds_on_generated_cases(check_shares, placements(drawn_goal, "poor card"), cases=30)
with marks.part(2, "tight memory", "a card may be exactly full; return None only if nothing fits"):
    holds_on_generated_cases(check_shares, placements(drawn_goal, "tight"), cases=50)
### END HIDDEN TESTS
marks.score

# %% test="test_place_large" points=5.5
marks = Marks(5.5)
with marks.part(
    0.5,
    "61 layers fit on 8 cards",
    "check each card's memory; if it is too slow, find a way that does not try every split",
):
    for layer_count in (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 17, 20, 24, 30, 38, 48, 61):
        print(layer_count, end=" ", flush=True)
        found = place(*checks.model_and_cards(drawn_goal, layer_count, 8, seed=1))
    large_shares = checks.read_shares(found, *checks.model_and_cards(drawn_goal, 61, 8, seed=1))
    print(f"layers: --tensor-split {','.join(map(str, large_shares))}")
### BEGIN HIDDEN TESTS
from functools import partial

from private.place_reference import check_place, placements

with marks.part(
    5,
    "the best shares for a large model",
    "first pass the part above, and then test yours against every split of small cases",
):
    check_shares = partial(check_place, place)
    large_cases = placements(drawn_goal, "ordinary", is_large=True)
    holds_on_generated_cases(check_shares, large_cases, cases=10)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 3. A schedule with a smaller bubble (10 points)
#
# A backward pass computes two gradients. The stage before waits for the gradient of the *input*,
# but nothing waits for that of the *weights* until the step ends. So the *zero bubble* schedules
# of Qi and others, which PyTorch's `torch.distributed.pipelining` has, make them separate passes,
# and use the second to fill gaps. Each of the three passes takes 1 tick, and a message none:
#
# | pass | computes | waits for |
# |---|---|---|
# | `("F", n)` | the output | `("F", n)` on the stage before |
# | `("B", n)` | the input's gradient | `("B", n)` on the stage after, and this stage's `("F", n)` |
# | `("W", n)` | the weights' gradient | this stage's `("B", n)` |
#
# Write `split_schedule`. As in the lab, it returns a list for each stage, with every pass once for
# each `n` in `range(micro_batches)`. A stage follows its list, and starts each pass as soon as it
# can. There are $p \ge 2$ stages and $m \ge 1$ micro-batches, and two limits hold on every stage:
#
# - **Memory.** A stage keeps a micro-batch from its F until its W. It may keep at most
#   $K$ = `most_kept` at a time, where $p \le K \le 2p - 1$.
# - **Bubble.** Between its first pass and its last, a stage may be idle for at most
#   $2p - 1 - \min(K, m)$ ticks. The time before and after does not count: without a barrier
#   between steps, it is filled by the neighbouring steps.
#
# No schedule can do better, since stage 0 cannot start a B before tick $2p - 1$, and has only Fs to
# do until then. With $K = p$, the memory of 1F1B, this is a third of 1F1B's $3(p - 1)$ idle ticks.
# With $K = 2p - 1$ and enough micro-batches, there are none.
#
# **Example.** With 2 stages, 3 micro-batches and $K = 2$, a stage may be idle for 1 tick:
#
# ```text
# stage 0: F0  F1  .   B0  W0  F2  B1  W1  B2  W2
# stage 1: .   F0  B0  F1  B1  W0  F2  B2  W1  W2
# ```
#
# Draw 3 stages on paper, for each $K$, before you write code. Start from 1F1B. How many Fs should
# each stage do before its first B? By how many micro-batches can its Ws then lag behind?
#
# **Checked later:** $K = p$ (3 points), $K = 2p - 1$ (2), $K$ between those (2), and fewer
# micro-batches than $K$ (2). A case is $p$, $m$ and $K$. You can give any to
# `checks.check_schedule`, and see any schedule with `print(checks.chart(orders))`.


# %% answer="split_schedule"
def split_schedule(stages, micro_batches, most_kept):
    """Return a list for each stage, of its passes in order, such as ("F", 0) and ("W", 0)."""
    ### BEGIN SOLUTION
    orders = []
    for stage in range(stages):
        until_first_b = 2 * (stages - stage) - 1
        # A stage can be ahead by one F less than the stage before, or it would wait for that F.
        ahead = min(until_first_b, most_kept - stage, micro_batches)
        lag = min(most_kept, micro_batches) - ahead  # the memory that is left holds late Ws
        order = [("F", number) for number in range(ahead)]
        for number in range(micro_batches):
            order.append(("B", number))
            if number >= lag:
                order.append(("W", number - lag))
            if number + ahead < micro_batches:
                order.append(("F", number + ahead))
        order += [("W", number) for number in range(micro_batches - lag, micro_batches)]
        orders.append(order)
    return orders
    ### END SOLUTION


# %% test="test_split_schedule" points=10
marks = Marks(10)
with marks.part(1, "2 and 3 stages, with the memory of 1F1B", "find the gaps in the last chart"):
    for stages, micro_batches, most_kept in [(2, 3, 2), (3, 6, 3)]:
        print(f"p = {stages}, m = {micro_batches}, K = {most_kept}")
        orders = split_schedule(stages, micro_batches, most_kept)
        print(checks.chart(checks.read_orders(orders, stages, micro_batches)))
        checks.check_schedule(split_schedule, stages, micro_batches, most_kept)
### BEGIN HIDDEN TESTS
from functools import partial

from private.schedule_cases import few_micro_batches, least_memory, most_memory, some_memory

check_orders = partial(checks.check_schedule, split_schedule)
with marks.part(3, "K = p", "chart the case, and see which pass holds up another stage"):
    holds_on_generated_cases(check_orders, least_memory, cases=10)
with marks.part(2, "K = 2p - 1", "chart the case, and see what could fill the first gap"):
    holds_on_generated_cases(check_orders, most_memory, cases=10)
with marks.part(2, "K between p and 2p - 1", "chart the case, and count what each stage keeps"):
    holds_on_generated_cases(check_orders, some_memory, cases=10)
with marks.part(2, "fewer micro-batches than K", "chart the case, and look at its last passes"):
    holds_on_generated_cases(check_orders, few_micro_batches, cases=20)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 4. Explain your measurement (6 points)
#
# Real passes do not take one tick each. The next cell times the three passes of one layer of
# GPT-2's shape on one core, with 512 tokens. It then simulates your schedule with those times, for
# 4 such stages and 12 micro-batches. It takes under half a minute. Close other programs first.


# %% locked="measurement"
def time_the_passes(tokens=512, width=768):
    """Return the timings of F, B and W for one layer. Its weights are random."""
    import torch

    from labproof.labs.split.tools import attend, gelu, norm

    torch.set_num_threads(1)  # as each of the lab's processes has one core
    shapes = {"qkv": (1, 3), "mix": (1, 1), "up": (1, 4), "down": (4, 1)}
    weights = {name: 0.02 * torch.randn(a * width, b * width) for name, (a, b) in shapes.items()}
    plain = torch.ones(width), torch.zeros(width)
    x = torch.randn(tokens, width, requires_grad=True)
    inputs, outputs = {}, {}

    def times_matrix(rows, name):
        inputs[name], outputs[name] = rows.detach(), rows @ weights[name]
        return outputs[name]

    def forward():
        y = x + times_matrix(attend(times_matrix(norm(x, plain), "qkv")), "mix")
        return y + times_matrix(gelu(times_matrix(norm(y, plain), "up")), "down")

    timings = {"F": measure(forward, repeats=9)}
    y = forward()

    def input_gradient():
        # On its way to x, B finds the gradient of each product, which W will need.
        return torch.autograd.grad(y, [x, *outputs.values()], torch.ones_like(y), retain_graph=True)

    timings["B"] = measure(input_gradient, repeats=9)
    gradients = dict(zip(outputs, input_gradient()[1:], strict=True))
    timings["W"] = measure(
        lambda: [inputs[name].T @ gradients[name] for name in weights], repeats=9
    )
    return timings


def report(stages=4, micro_batches=12):
    ms = {}
    for kind, timing in time_the_passes().items():
        ms[kind] = timing.median_ms
        spread = f"{min(timing.runs_ms):.1f} to {max(timing.runs_ms):.1f}"
        print(f"{kind}: {ms[kind]:.1f} ms, the median of runs from {spread} (measured)")
    for most_kept in range(stages, 2 * stages):
        try:
            answer = split_schedule(stages, micro_batches, most_kept)
            orders = checks.read_orders(answer, stages, micro_batches)
        except Exception as error:
            print(f"K = {most_kept}: your schedule cannot run yet. {error}")
            continue
        ticks = checks.idle_times(checks.simulate(orders))[0]
        idle_ms = checks.idle_times(checks.simulate(orders, ms))[0]
        print(
            f"K = {most_kept}: stage 0 is idle for {ticks} ticks with equal passes, and for "
            f"{idle_ms:.1f} ms with yours, beside {micro_batches * sum(ms.values()):,.0f} ms of "
            "work (modelled)"
        )


if not os.environ.get("NBGRADER_EXECUTION"):  # the grader needs only what you write
    report()

# %% [markdown] locked="question"
# Answer in about 200 words. Each item is worth 2 points. A schedule that misses the limits of
# problem 3 will do here, if it runs.
#
# 1. Quote your times for F, B and W, with their spread. From the cell's code, say what work the
#    three have in common, and what some have that others lack. Does that explain which is fastest?
# 2. Quote stage 0's idle time in ms for $K = 4$ and $K = 7$. From your F and B, work out the least
#    that *any* schedule could have for each, by the argument of problem 3. Show the arithmetic.
# 3. Is your bubble zero at $K = 7$? Explain why yours is above that least time, or why it is not.
#    Then say what going from $K = 4$ to 7 costs, and whether your figures make it worth that.
#
# ### BEGIN MARK SCHEME
# - 1 point: quotes their three times in ms with the spread, as their cell's output has them.
# - 1 point: says that each pass has one product for each of the four matrices, with equal FLOPs,
#   and that F and B also have attention, GELU or the norms (naming one is enough), which W lacks.
#   Any pass may be the fastest if they compare that with this, and blame noise only by their spread.
# - 1 point: quotes both idle times, and says that B0 cannot start on stage 0 before 4F + 3B.
# - 1 point: subtracts the K forward passes, and gets 3B for K = 4, and 3(B - F) for K = 7, or 0 if
#   that is negative, both in ms from their own times.
# - 1 point: compares their idle time at K = 7 with that bound, and gives the cause. If it is
#   higher: stage 0 also waits for later Bs, since its order is fixed and the passes are unequal (a
#   short W does not fill its gap), or since it has a gap even with equal ones. If it is the same:
#   each later B arrives before stage 0 is ready.
# - 1 point: says that a stage keeps the activations of 7 micro-batches in place of 4, and sets that
#   against their own saving, in ms or as a share of the step. Either verdict is accepted.
# ### END MARK SCHEME

# %% [markdown] written="explanation" points=6
# Students get an empty cell here.

# %% [markdown]
# ## 5. Your proof (8 points)
#
# Run lab `split` under your id, and save it. Its last cell prints a block, which
# Hand in takes from the saved lab. You can also paste the block in
# the next cell.

# %% [markdown] proof="split" points=8
# The proof comes from the lab.
