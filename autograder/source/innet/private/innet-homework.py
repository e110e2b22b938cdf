# %% [markdown]
# # Homework: summing gradients in the network
#
# Do lab `innet` first. There you wrote a ring, and a worker that talks to a switch. Here you plan
# an all-reduce that suits a network better than a ring does, program the switch itself, and give
# each block of a gradient its own scale. Allow two to three hours.
#
# | part | points |
# |---|---|
# | 1. A better plan than the ring, drawn for you | 14 |
# | 2. The switch's side, drawn for you | 14 |
# | 3. A scale for each block | 8 |
# | 4. Explain your measurement | 6 |
# | 5. The lab's proof | 8 |
#
# **Checked now:** each test cell runs a few easy cases, for 1 point.
# **Checked later:** the grader runs the same simulators on
# harder cases, generated for you, and a person marks part 4. Costs are counted, and never timed.
#
# The simulators are the three `innet_*.py` files in this folder. Read them and run them as you
# like: the grader has its own copies.

# %%
student = ""  # empty means the id that you gave on the start page

# %% locked="load"
import math
import os

import innet_blocks
import innet_plans
import innet_switch
import numpy as np

from labproof.lesson import Link, Marks, drawn_sentence, expect, holds_on_generated_cases, whoami

# %% [markdown]
# ## 1. A better plan than the ring (14 points)
#
# A ring of N ranks takes 2(N-1) turns, each of which pays a link's latency, and it takes no notice
# of how the ranks are wired. So libraries keep several algorithms, and choose by the network and
# the size of the gradient. You write one as a **plan**: a list of turns, each a list of messages.
#
# Each rank's gradient is cut into `chunks` equal chunks. Ranks and chunks count from 0. A message
# is `(source, target, which, how)`. It carries the source's chunks whose numbers are in `which`, a
# list or a range, to another rank. If `how` is `"add"`, the target adds each to its own chunk of
# that number. If it is `"copy"`, the target replaces its own. The source keeps what it has.
#
# The messages of a turn travel at once, so each carries what its source held **when the turn
# began**. Several may add to one chunk of a rank in a turn, but if one copies over it, nothing else
# may arrive for it. At the end, every chunk of every rank must hold every rank's values exactly once.
#
# Two things are counted, and your task sets a limit on each:
#
# - The **turns** in which anything is sent.
# - The **load**. A turn lasts as long as its busiest link needs. So take the most chunks that any
#   link carries in one direction in a turn, and add that up over the turns.

# %% [markdown] task="all_reduce_way" variant="halving"
# **Halving and doubling**, as in MPICH and Gloo. `network` is the number of ranks N, 2 or more. Any
# two ranks have a link, but in a turn a rank may send to only one rank, and receive from only one.
#
# Ranks meet in pairs. Each gives its partner half of the chunks that it is still summing, and goes
# on with the other half and a new partner. Then the finished sums spread in the same way.
#
# Let P be the largest power of two that is not above N. `chunks`, C, is a multiple of P.
#
# | network | most turns | most load |
# |---|---|---|
# | regular: N = P | 2 log2(P) | 2C(P-1)/P |
# | irregular: any other N | 2 more | 2C more |
#
# For example, with `network = 2` and `chunks = 2`, this plan has 2 turns and a load of 2:
#
# ```python
# [[(0, 1, [1], "add"), (1, 0, [0], "add")], [(0, 1, [0], "copy"), (1, 0, [1], "copy")]]
# ```
#
# With 8 ranks and 8 chunks, you have 6 turns and a load of 14. A ring needs 14 turns.

# %% [markdown] task="all_reduce_way" variant="tree"
# **A pipelined tree**. NCCL's Tree algorithm runs two of these at once. `network[rank]` is that
# rank's parent, or `None` for the root. There are 2 ranks or more. Messages go only between a parent
# and its child, and each such pair has its own link.
#
# Sums go up to the root, and copies come down. Sent whole, the gradient would leave most links
# idle, so it travels in pieces: one piece comes down while later ones still go up. Small pieces
# cost turns and large ones cost load, and you must find the size that meets both limits.
#
# Let H be the most links between the root and any rank. `chunks`, C, is a multiple of 2H. You have
# **4H - 1 turns** and a **load of 2C - C/(2H)**. A regular network is a full binary tree with rank 0
# at its root. An irregular one has any shape, and its ranks are numbered in any order.
#
# For example, with `network = [None, 0, 0]` and `chunks = 2`, this plan has 3 turns and a load of 3:
#
# ```python
# [
#     [(1, 0, [0], "add"), (2, 0, [0], "add")],
#     [(1, 0, [1], "add"), (2, 0, [1], "add"), (0, 1, [0], "copy"), (0, 2, [0], "copy")],
#     [(0, 1, [1], "copy"), (0, 2, [1], "copy")],
# ]
# ```

# %% [markdown] task="all_reduce_way" variant="racks"
# **Two levels**. Horovod's hierarchical all-reduce sums inside each machine and then between the
# machines, and you do so with racks. `network` is a list of 2 or more racks, each a list of its
# ranks. Any rank may send to any others. Each rank has one link to its rack's switch, and each rack
# has one **uplink** to a top switch. These switches only forward.
#
# A message crosses its source's link and its target's. Between racks it also goes up one uplink and
# down another. Uplinks are slow: **a chunk on an uplink counts as 4** in the load. So sum inside
# each rack first, and let neither one rank nor one rack do more than its share of the work.
#
# Let there be R racks, and M ranks in the largest. `chunks`, C, is a multiple of R and of each rack's
# size. You have **4 turns** and a **load of 2C(M-1)/M + 8C(R-1)/R**. A regular network has equal
# racks, with the ranks in order. An irregular one has racks of any size from 1, with any ranks.
#
# For example, with `network = [[0, 1], [2]]` and `chunks = 2`, this has a load of 1 + 4 + 4 + 1:
#
# ```python
# [
#     [(1, 0, [0], "add"), (0, 1, [1], "add")],
#     [(2, 0, [0], "add"), (1, 2, [1], "add")],
#     [(0, 2, [0], "copy"), (2, 1, [1], "copy")],
#     [(0, 1, [0], "copy"), (1, 0, [1], "copy")],
# ]
# ```

# %% [markdown] task="all_reduce_way" variant="torus"
# **A torus**, as in a whole pod of TPU v5e chips. `network` is `(rows, columns)`, each 3 or more.
# The rank at a place is `row * columns + column`. It has a link to each of its four neighbours, with
# the edges wrapping round, and may send only to those. It may use all four in one turn.
#
# Each row is a ring, and so is each column. After a reduce-scatter along one axis, a rank has only
# a share of the chunks left to sum along the other. A link carries both directions at once, and a
# ring that goes only one way wastes half of it.
#
# With N ranks, `chunks`, C, is a multiple of 2N. You have **2(rows - 1) + 2(columns - 1) turns** and
# a **load of C(N-1)/N**. A regular network is square, and an irregular one is not.
#
# For example, with `network = (3, 3)` and `chunks = 18`, rank 0's neighbours are 1, 2, 3 and 6. You
# have 8 turns and a load of 16, where one ring through all ranks needs 16 turns and a load of 32. In
# one such plan the turns' loads are 3, 3, 1, 1, 1, 1, 3 and 3, and rank 0 begins with:
#
# ```python
# [(0, 1, [0, 3, 6], "add"), (0, 2, [9, 12, 15], "add")]
# ```


# %% answer="plan_all_reduce"
def plan_all_reduce(network, chunks):
    """Return a list of turns, each a list of messages (source, target, which, how)."""
    ### BEGIN SOLUTION
    turns = []
    if all_reduce_way == "halving":
        power = 2 ** (network.bit_length() - 1)
        spare = range(power, network)
        if spare:
            turns.append([(rank, rank - power, range(chunks), "add") for rank in spare])
        summing = [range(chunks)] * power
        distance = power // 2
        while distance:
            turn = []
            for rank in range(power):
                half = len(summing[rank]) // 2
                keep, give = summing[rank][:half], summing[rank][half:]
                if rank & distance:
                    keep, give = give, keep
                summing[rank] = keep
                turn.append((rank, rank ^ distance, give, "add"))
            turns.append(turn)
            distance //= 2
    elif all_reduce_way == "tree":

        def depth_of(rank):
            return 0 if network[rank] is None else 1 + depth_of(network[rank])

        depths = [depth_of(rank) for rank in range(len(network))]
        height = max(depths)
        size = chunks // (2 * height)
        turns = [[] for _ in range(4 * height - 1)]
        for piece in range(2 * height):
            which = range(piece * size, (piece + 1) * size)
            at_root = piece + height  # the first turn in which the root has this piece's sum
            for rank, parent in enumerate(network):
                if parent is not None:
                    turns[at_root - depths[rank]].append((rank, parent, which, "add"))
                    turns[at_root + depths[rank] - 1].append((parent, rank, which, "copy"))
        return turns
    elif all_reduce_way == "racks":
        inside, between = [], []
        for chunk in range(chunks):
            owners = [rack[chunk % len(rack)] for rack in network]
            home = owners[chunk % len(network)]
            for rack, owner in zip(network, owners, strict=True):
                inside += [(rank, owner, [chunk], "add") for rank in rack if rank != owner]
                if owner != home:
                    between.append((owner, home, [chunk], "add"))
        turns = [inside, between]
    elif all_reduce_way == "torus":
        rows, columns = network
        ranks = rows * columns
        turns = [[] for _ in range(rows + columns - 2)]
        for way, half in [(1, range(chunks // 2)), (-1, range(chunks // 2, chunks))]:
            for rank in range(ranks):
                row, column = divmod(rank, columns)
                beside = row * columns + (column + way) % columns
                for turn in range(columns - 1):
                    share = half[(column - way * turn) % columns :: columns]
                    turns[turn].append((rank, beside, share, "add"))
                mine = half[(column + way) % columns :: columns]  # summed over the whole row
                below = (rank + way * columns) % ranks
                for turn in range(rows - 1):
                    share = mine[(row - way * turn) % rows :: rows]
                    turns[columns - 1 + turn].append((rank, below, share, "add"))
    # The all-gather is the reduce-scatter played backwards.
    for turn in turns[::-1]:
        turns.append([(target, source, which, "copy") for source, target, which, _ in turn])
    return turns
    ### END SOLUTION


# %% [markdown]
# Later: larger regular networks within twice each limit (3 points) and within the limits (5), and
# irregular networks within the limits (5). A plan with a wrong sum meets no limit. The next cell
# defines `check_plan(network, chunks)`. Try it on an irregular network before you hand in.


# %% test="test_plan_all_reduce" points=14
def check_plan(network, chunks, slack=1):
    innet_plans.check_plan(plan_all_reduce, all_reduce_way, network, chunks, slack)


marks = Marks(14)
with marks.part(1, "the example, and the next size", "print your plan, and follow one chunk"):
    check_plan(*innet_plans.EXAMPLES[all_reduce_way])
    check_plan(*innet_plans.regular_network(all_reduce_way, np.random.default_rng(0), 1))


### BEGIN HIDDEN TESTS
def regular(rng, size):
    return innet_plans.regular_network(all_reduce_way, rng, size)


def irregular(rng, size):
    return innet_plans.irregular_network(all_reduce_way, rng, size)


def check_loosely(network, chunks):
    check_plan(network, chunks, slack=2)


with marks.part(
    3, "regular networks, within twice the limits", "follow one chunk through your plan"
):
    holds_on_generated_cases(check_loosely, regular, cases=3)
with marks.part(
    5,
    "regular networks, within the limits",
    "in each turn, find the busiest link, and those that are idle",
):
    holds_on_generated_cases(check_plan, regular, cases=5)
with marks.part(
    5,
    "irregular networks, within the limits",
    "give the case to check_plan, and see what your plan assumes of the network",
):
    holds_on_generated_cases(check_plan, irregular, cases=7)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# The next cell has no points. It turns your plan's counts into a time, with the lab's cost model.
# For which sizes of gradient do the turns matter, and for which the load?

# %%
if not os.environ.get("NBGRADER_EXECUTION"):
    network, chunks = innet_plans.regular_network(all_reduce_way, np.random.default_rng(0), 10)
    ranks = innet_plans.ranks_in(all_reduce_way, network)
    turns, load = innet_plans.play(
        plan_all_reduce(network, chunks), all_reduce_way, network, chunks
    )
    print(f"Your plan for {ranks} ranks: {turns} turns, a load of {load / chunks:.2f} G (measured)")
    print("Suppose 100 Gb/s and 5 microseconds of latency, for your links and for a ring's.")
    link = Link(latency_seconds=5e-6, bytes_per_second=100e9 / 8)
    slowest = innet_plans.UPLINK_WEIGHT if all_reduce_way == "racks" else 1
    for kib in (1, 2**5, 2**10, 2**15, 2**20):
        size = 1024 * kib
        plan_ms = turns * link.modelled_ms(size * load / chunks / turns)
        ring_ms = link.all_reduce_ms(slowest * size, ranks)
        print(f"G = {kib:9,} KiB: yours {plan_ms:8.3f} ms, a ring {ring_ms:8.3f} ms (modelled)")

# %% [markdown]
# ## 2. The switch's side (14 points)
#
# The lab's switch waited for every worker, and was the only one on their path. Yours has a harder
# job. It has no timer, so it acts only when a packet comes. Its whole memory is
# `registers`, a short list of signed 32-bit integers that start at 0, and that you change in place.
# Keep nothing anywhere else: the check may call you twice with the same registers. A set of workers
# fits in one register as a **bitmap**, in which worker w is the bit `1 << w`.
#
# A packet is four integers, `(host, number, value, extra)`. `host` is the sender of a packet that
# comes in, and the destination of one that goes out. There are 2 to 8 workers, which are hosts 0 to
# `workers - 1`. Numbers count from 1. One small value, of either sign, stands for a packet's many.
# `extra` is 0 unless your task says otherwise.
#
# A worker ignores a packet unless it is waiting for an answer with that `number`. When the network
# falls silent there is a **timeout**, and the workers send again each packet that has no answer. On
# every link, in both directions, packets can be lost, repeated, or late by any time. Every value
# must still be added exactly once, and every worker must finish.

# %% [markdown] task="switch_job" variant="uplink"
# **A rack's switch under a top switch**, as in the trees of NVIDIA's SHARP. You have **6 registers**.
#
# In each round, `number`, every worker sends one value and waits for the sum over *all racks*. Then
# it begins the next round. The top switch is host `workers`. It takes only your rack's whole sum for
# a round. Each time that it gets one, it sends back the sum over all racks for that round, once. It
# has no timer either, so only the workers' repeats can tell you that something was lost up there.
#
# For example, with 2 workers, where the other racks add 500:
#
# | comes in | goes out |
# |---|---|
# | `(0, 1, 5, 0)` | nothing |
# | `(1, 1, 7, 0)` | `(2, 1, 12, 0)` |
# | `(2, 1, 512, 0)` | `(0, 1, 512, 0)` and `(1, 1, 512, 0)`, which is lost |
# | `(0, 2, 3, 0)` | nothing |
# | `(1, 1, 7, 0)` | `(1, 1, 512, 0)` |
#
# **Cost.** Between one timeout and the next, send a round's sum up at most twice, however many
# workers repeat themselves. Send a worker no more answers for a round than you got packets from it
# for that round.

# %% [markdown] task="switch_job" variant="shared"
# **Too few slots, and a server to fall back on**, as in ATP, where jobs share a switch. You have
# **8 registers**, for two slots. Piece `number` uses slot `number % 2`.
#
# In a step, every worker sends its values for the next four pieces, in any order. The next step
# begins when all have all four sums. A packet that is sent again after a timeout has `extra` 1.
#
# The server is host `workers`. Send it the sum of any workers' values for a piece, with their bitmap
# as `extra`. It adds that, unless it already has one of those workers: then it adds nothing. Once it
# has them all, it replies to every packet for that piece with the whole sum, which you pass on to all
# workers. So what you cannot sum can go to the server. Mind that a piece may get stuck, half in
# a slot and half at the server, and that a stray repeat must not hold a slot for ever.
#
# For example, with 2 workers:
#
# | comes in | goes out |
# |---|---|
# | `(0, 1, 5, 0)` | nothing |
# | `(1, 3, 9, 0)` | `(2, 3, 9, 0b10)`, as piece 1 has the slot |
# | `(1, 1, 7, 0)` | `(2, 1, 12, 0b11)` |
# | `(2, 1, 12, 0)` | `(0, 1, 12, 0)` and `(1, 1, 12, 0)` |
#
# **Every run ends** with a step on perfect links, after all late packets have come. Two of its pieces
# must reach the server as whole sums. On perfect links, all of a step's packets reach you before any
# reply from the server.
#
# **Cost.** Send the server at most `2 + 2 * workers` packets for each step, and one more for each
# that a worker sends again.

# %% [markdown] task="switch_job" variant="sparse"
# **Sparse gradients.** An embedding table's gradient is mostly zeros, so systems such as OmniReduce
# send only the blocks that are not. You have **`2 * workers + 1` registers**.
#
# Each worker has values for only some blocks, and you are not told which. It sends them in rising
# order of `number`, the block. It waits for each block's sum, over the workers that have that block,
# before it sends its next. Workers need no sums of other blocks. All of them have the same last
# block, and then stop.
#
# So you cannot count up to `workers`. You must work out when no more can come for a block. A worker
# whose answer was lost must still get it, whatever the others have sent since.
#
# For example, with 3 workers:
#
# | comes in | goes out |
# |---|---|
# | `(0, 2, 5, 0)` | nothing |
# | `(1, 4, 9, 0)` | nothing |
# | `(2, 2, 7, 0)` | `(0, 2, 12, 0)` and `(2, 2, 12, 0)`, which is lost |
# | `(0, 3, 1, 0)` | nothing, as worker 2 may have block 3 |
# | `(2, 2, 7, 0)` | `(2, 2, 12, 0)` |
# | `(2, 6, 8, 0)` | `(0, 3, 1, 0)` |
#
# **Cost.** Send a worker no more answers for a block than you got packets from it for that block.

# %% [markdown] task="switch_job" variant="quorum"
# **Do not wait for stragglers.** As in eager-SGD, a round goes ahead without the slow workers, and
# their gradients count later. You have **`workers + 4` registers**.
#
# Round `number` **closes** when its packets have come from more than half of the workers. Its
# **total** is the sum of all values that have come until then, of this and all earlier rounds, each
# counted once. So a value that comes after its round has closed is in the next total. A closed
# round's total never changes.
#
# Answer a worker only when its packet has come and that packet's round has closed. The answer has the
# packet's own `number`, the newest closed round as `extra`, and that round's total as `value`. The
# worker then goes on to round `extra + 1`, so a straggler skips rounds.
#
# For example, with 3 workers:
#
# | comes in | goes out |
# |---|---|
# | `(0, 1, 5, 0)` | nothing |
# | `(1, 1, 7, 0)` | `(0, 1, 12, 1)` and `(1, 1, 12, 1)` |
# | `(0, 2, 1, 0)` | nothing |
# | `(2, 1, 30, 0)` | `(2, 1, 12, 1)` |
# | `(2, 2, 2, 0)` | `(0, 2, 45, 2)` and `(2, 2, 45, 2)` |
#
# **Cost.** Send a worker no more answers with a `number` than you got packets from it with that
# number.


# %% answer="on_packet"
def on_packet(registers, workers, packet):
    """Update `registers` in place, and return a list of the packets to send, which may be empty."""
    ### BEGIN SOLUTION
    host, number, value, extra = packet
    everyone = (1 << workers) - 1
    if switch_job == "uplink":
        finished, last_sum, counted, rack_sum = registers[:4]
        if host == workers:
            if number != finished + 1:
                return []
            registers[:4] = number, value, 0, 0
            return [(worker, number, value, 0) for worker in range(workers)]
        if number == finished:
            return [(host, number, last_sum, 0)]
        if number < finished:
            return []
        if not counted & (1 << host):
            counted |= 1 << host
            rack_sum += value
            registers[2:4] = counted, rack_sum
        elif host != 0:  # all workers repeat after a timeout, and one is enough
            return []
        return [(workers, number, rack_sum, 0)] if counted == everyone else []
    elif switch_job == "shared":
        slot = 4 * (number % 2)
        owner, counted, total, newest_answered = registers[slot : slot + 4]
        if host == workers:
            if owner == number:
                registers[slot : slot + 3] = 0, 0, 0
            registers[slot + 3] = max(newest_answered, number)
            return [(worker, number, value, 0) for worker in range(workers)]
        # An older piece may be finished, and then no answer would come to free its slot.
        may_take = owner == 0 and number > newest_answered
        if extra == 1 or not (owner == number or may_take):
            return [(workers, number, value, 1 << host)]
        if counted & (1 << host):
            return []
        counted |= 1 << host
        total += value
        registers[slot : slot + 3] = number, counted, total
        return [(workers, number, total, counted)] if counted == everyone else []
    elif switch_job == "sparse":
        # Each worker's newest block, then its value or that block's sum, then who is waiting.
        if number < registers[host]:
            return []
        if number == registers[host]:
            is_waiting = registers[-1] & (1 << host)
            return [] if is_waiting else [(host, number, registers[workers + host], 0)]
        registers[host] = number
        registers[workers + host] = value
        registers[-1] |= 1 << host
        if registers[-1] != everyone:
            return []
        lowest = min(registers[:workers])
        holders = [worker for worker in range(workers) if registers[worker] == lowest]
        total = sum(registers[workers + worker] for worker in holders)
        for worker in holders:
            registers[workers + worker] = total
            registers[-1] &= ~(1 << worker)
        return [(worker, lowest, total, 0) for worker in holders]
    elif switch_job == "quorum":
        # The first registers hold each worker's newest number.
        so_far, closed, closed_total = registers[-3:]
        if number > registers[host]:
            registers[host] = number
            so_far += value
            registers[-3] = so_far
        if number <= closed:
            return [(host, number, closed_total, closed)]
        on_time = [worker for worker in range(workers) if registers[worker] == number]
        if len(on_time) <= workers // 2:
            return []
        registers[-2:] = number, so_far
        return [(worker, number, so_far, number) for worker in on_time]
    ### END SOLUTION


# %% [markdown]
# Later: links that lose packets (4 points), links that repeat them (3), and links that lose, repeat
# and delay them (3). The cost (3) is counted on links that only lose packets, and on perfect links,
# where there must also be no timeout.
#
# A case is `workers, faults, seed`. Try many before you hand in. The first line here prints its case
# packet by packet, and the second checks the cost:
#
# ```python
# check_switch(3, ["lost", "repeated", "late"], 1, trace=True)
# check_switch(3, ["lost"], 1, count_cost=True)
# ```


# %% test="test_on_packet" points=14
def check_switch(workers, faults, seed, trace=False, count_cost=False):
    innet_switch.run_switch(on_packet, switch_job, workers, faults, seed, trace, count_cost)


marks = Marks(14)
with marks.part(1, "perfect links", "give the case to check_switch, with trace=True"):
    holds_on_generated_cases(check_switch, innet_switch.runs_with(), cases=3)


### BEGIN HIDDEN TESTS
def five_workers_and_losses(rng, size):
    return 5, ["lost"], int(rng.integers(10**6))


def check_cost(workers, faults, seed):
    check_switch(workers, faults, seed, count_cost=True)


with marks.part(
    4, "lost packets", "trace the case with check_switch, and ask who must make up for each loss"
):
    holds_on_generated_cases(check_switch, innet_switch.runs_with("lost"), cases=6)
with marks.part(
    3,
    "repeated packets",
    "trace the case with check_switch, and see what each copy does to the registers",
):
    holds_on_generated_cases(check_switch, innet_switch.runs_with("repeated"), cases=6)
with marks.part(
    3,
    "lost, repeated and late packets",
    "trace the case with check_switch, and look for a packet from long ago",
):
    holds_on_generated_cases(
        check_switch, innet_switch.runs_with("lost", "repeated", "late"), cases=10
    )
with marks.part(
    3,
    "the cost in packets",
    "trace the case with count_cost=True, and look for packets that nobody needed",
):
    holds_on_generated_cases(check_cost, innet_switch.runs_with(), cases=2)
    holds_on_generated_cases(check_cost, five_workers_and_losses, cases=4)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 3. A scale for each block (8 points)
#
# In the lab, a few large values set one scale for the whole gradient, and most others became zero.
# SwitchML gives each packet's block of values its own scale. The workers must agree on a block's
# scale before any of them can round it, and SwitchML hides that wait: a packet also carries what is
# needed to agree on a later block. Write one worker's side.
#
# Block k is `gradient[k * block : (k + 1) * block]`, and the last may be short. Here a scale is a
# power of two, `2.0 ** shift`, and a shift may be negative.
#
# 1. The sum must fit in `bits`, so a worker's `limit` is `(2 ** (bits - 1) - 1) // workers`.
# 2. Your shift for a block is the largest whole number, 60 at most, at which every scaled value lies
#    from `-limit` to `limit`, ends included, *before* rounding. A block of zeros has the shift 60.
# 3. The **agreed** shift is the least of all workers' shifts. Scale by that, and round to the
#    nearest integer. A tie may go either way. Scale the switch's sum back.
#
# `exchange(integers, shifts)` is one **trip** to the switch and back. Both are dictionaries by block
# number, with up to `slots` entries each, and either may be empty. `integers[k]` is your rounded block
# k, whose shift must have been agreed in an *earlier* trip, and `shifts[k]` is your own shift for
# block k. It returns two dictionaries with the same keys: the sums as arrays, and the agreed shifts.
# For B blocks, make at most **ceil(B / slots) + 1 trips**.
#
# For example, with 8 bits and 4 workers the limit is 31. Your shift for the block `[0.3, -1.5]` is 4,
# as 24 fits and 48 does not. If 3 is agreed, you send `[2, -12]`. A sum of `[10, 4]` then stands for
# `[1.25, 0.5]`.


# %% answer="sum_in_blocks"
def sum_in_blocks(gradient, block, bits, workers, slots, exchange):
    """Return the sum of all workers' gradients, as a flat array of floats.

    `gradient` is a flat NumPy array of one or more finite floats. `bits` is 8, 16 or 32.
    """
    ### BEGIN SOLUTION
    limit = (2 ** (bits - 1) - 1) // workers
    blocks = [gradient[start : start + block] for start in range(0, len(gradient), block)]

    def own_shift(values):
        largest = np.abs(values).max()
        shift = 60
        while largest * 2.0**shift > limit:
            shift -= 1
        return shift

    agreed, totals = {}, {}
    for first in range(0, len(blocks) + slots, slots):
        integers = {k: np.rint(blocks[k] * 2.0**shift).astype(int) for k, shift in agreed.items()}
        coming = range(first, min(first + slots, len(blocks)))
        sums, next_agreed = exchange(integers, {k: own_shift(blocks[k]) for k in coming})
        for k, total in sums.items():
            totals[k] = total / 2.0 ** agreed[k]
        agreed = next_agreed
    return np.concatenate([totals[k] for k in range(len(blocks))])
    ### END SOLUTION


# %% [markdown]
# Later: blocks of very different sizes (2 points); zeros, tiny values, values exactly at the limit
# and a short last block (2); and the count of trips (3).


# %% test="test_sum_in_blocks" points=8
def check_blocks(gradient, block, bits, workers, slots, seed):
    return innet_blocks.check_blocks(sum_in_blocks, gradient, block, bits, workers, slots, seed)


marks = Marks(8)
with marks.part(1, "the example's block, and two more", "print what you send and get in each trip"):
    trips = check_blocks(
        [0.3, -1.5, 0.002, 0.001, 90.0, 7.0], 2, bits=8, workers=4, slots=1, seed=0
    )
    expect(trips <= 4, "at most 4 trips for 3 blocks and 1 slot", trips)


### BEGIN HIDDEN TESTS
def awkward_gradient(rng, size):
    gradient, block, _, workers, slots, seed = innet_blocks.some_gradient(rng, 1)
    bits = (8, 16, 32)[size % 3]
    limit = (2 ** (bits - 1) - 1) // workers
    at_the_limit = float(rng.choice([-1, 1]) * limit / 2.0 ** rng.integers(-3, 9))
    firsts = [0.0, 1e-25, at_the_limit, at_the_limit * (1 + 0.25 / limit), -0.25]
    awkward = [value for first in firsts for value in [first] + [0.0] * (block - 1)]
    return awkward + gradient[: block * (size % 2) + 1], block, bits, workers, slots, seed


def check_sums(gradient, block, bits, workers, slots, seed):
    check_blocks(gradient, block, bits, workers, slots, seed)


def check_trips(gradient, block, bits, workers, slots, seed):
    trips = check_blocks(gradient, block, bits, workers, slots, seed)
    most = math.ceil(math.ceil(len(gradient) / block) / slots) + 1
    expect(trips <= most, f"at most {most} trips", f"the right sum, in {trips} trips")


def gradient_and_any_slots(rng, size):
    gradient, block, bits, workers, _, seed = innet_blocks.some_gradient(rng, size)
    return gradient, block, bits, workers, 1 + size % 4, seed


with marks.part(
    2, "blocks of very different sizes", "give the case to check_blocks, and work one block by hand"
):
    holds_on_generated_cases(check_sums, innet_blocks.some_gradient, cases=8)
with marks.part(
    2,
    "zeros, the limit and a short last block",
    "give the case to check_blocks, and read rule 2 again",
):
    holds_on_generated_cases(check_sums, awkward_gradient, cases=6)
with marks.part(
    3, "the count of trips", "look for a trip in which either dictionary could have held more"
):
    holds_on_generated_cases(check_trips, gradient_and_any_slots, cases=8)
### END HIDDEN TESTS
marks.score

# %% [markdown]
# ## 4. Explain your measurement (6 points)
#
# This cell takes the gradients of a small model that predicts a letter from the four before it, on 4
# workers with sentences drawn from your id. It sums them with your `sum_in_blocks`. The error is the
# length of the difference from the exact sum, as a share of that sum's length. The bytes are one
# worker's, with one for each shift.

# %%
if not os.environ.get("NBGRADER_EXECUTION"):
    who = whoami(student)
    rng = np.random.default_rng(who.draw("innet gradient", range(10**6)))
    embedding = rng.normal(size=(32, 32))
    up = rng.normal(size=(128, 128)) / 128**0.5
    head = rng.normal(size=(128, 32)) / 128**0.5
    gradients = []
    for worker in range(4):
        rows = [drawn_sentence(whoami(f"{who.student}-{worker}-{row}")) for row in range(6)]
        letters = np.array([ord(letter) % 32 for letter in " ".join(rows)])
        windows = np.lib.stride_tricks.sliding_window_view(letters, 5)
        seen, following = windows[:, :4], windows[:, 4]
        x = embedding[seen].reshape(-1, 128)
        hidden = np.maximum(x @ up, 0)
        odds = np.exp(hidden @ head)
        d_logits = (odds / odds.sum(axis=1, keepdims=True) - np.eye(32)[following]) / len(x)
        d_hidden = (d_logits @ head.T) * (hidden > 0)
        d_embedding = np.eye(32)[seen.ravel()].T @ (d_hidden @ up.T).reshape(-1, 32)
        parts = [d_embedding, x.T @ d_hidden, hidden.T @ d_logits]
        gradients.append(np.concatenate([part.ravel() for part in parts]))

    exact = np.sum(gradients, axis=0)
    sizes = np.abs(gradients)
    print(
        f"{len(exact):,} values; largest {sizes.max():.4f}, median {np.median(sizes):.4f} (measured)"
    )
    for bits, block in [(8, len(exact)), (8, 256), (8, 32), (8, 4), (16, len(exact)), (16, 32)]:
        total, zeros = innet_blocks.sum_on_all_workers(sum_in_blocks, gradients, block, bits)
        error = np.linalg.norm(total - exact) / np.linalg.norm(exact)
        sent = len(exact) * bits // 8 + math.ceil(len(exact) / block)
        print(
            f"{bits:2} bits, blocks of {block:6,}: error {error:8.4%}, {zeros:3.0%} sent as zero "
            f"(measured); {sent:,} bytes (modelled)"
        )

# %% [markdown] locked="question"
# Answer in about 200 words, from your own output. Each part earns 1 point for its figures and 1 for
# its reason.
#
# 1. Quote the error at 8 bits with one block for the whole gradient, and with blocks of 32. Work out
#    the one block's unit, 1 / scale, from your largest value. Use it and your median to explain the
#    share sent as zero, and say why smaller blocks help.
# 2. With blocks of 32, by what factor does your error fall from 8 bits to 16? Derive the factor that
#    you would expect from `limit`.
# 3. From blocks of 32 to blocks of 4, at 8 bits, by how much do your error and your bytes change?
#    Work out the trips that each needs with 8 slots. Say which you would choose on a link whose
#    latency is the limit, and why.
#
# ### BEGIN MARK SCHEME
# - 1 point: quotes both 8-bit errors as the notebook's output has them.
# - 1 point: says that the largest value sets the unit (between 1/31 and 1/15 of it), sets their median beside half of that unit, under which a value rounds to zero, and says that a block's own scale keeps a large value from harming other blocks.
# - 1 point: gives the ratio of their two errors for blocks of 32, to within 10%.
# - 1 point: derives about 256 from the limits 31 and 8191 (264 is right too), because the rounding error is in proportion to the unit.
# - 1 point: gives their errors for blocks of 32 and of 4, and the rise in bytes (about 21%, or both counts).
# - 1 point: works out 85 and 673 trips, or 8 times as many, and chooses blocks of 32 because each trip pays the latency. Blocks of 4 earn this only with a way to cut the trips, such as more slots.
# ### END MARK SCHEME

# %% [markdown] written="explanation" points=6
# Students get an empty cell here.

# %% [markdown]
# ## 5. Your proof (8 points)
#
# Run lab `innet` under your id, and save it. Hand in takes the
# proof from there. You can also paste the lab's block into the next cell.

# %% [markdown] proof="innet" points=8
# The proof comes from the lab.
