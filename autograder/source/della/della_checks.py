"""The simulators that judge your three functions, and the cases that you can try them on."""

import copy
import math
import os
import re
import zlib
from numbers import Integral

from labproof.lesson import expect, read_slurm


def is_grading():
    return bool(os.environ.get("NBGRADER_EXECUTION"))


# Problem 1: a toy model

END_TOKEN = 1  # 0 is padding, and 2 to 9 are words


def is_integer_in(value, allowed):
    return isinstance(value, Integral) and value in allowed


def toy_model(text, calls, easy=(), mistakes=()):
    """Return the `step` of a model that goes on with `text`. It adds each call's size to `calls`.

    After a token that is not the text's it talks nonsense, except at the `easy` positions. At the
    positions in `mistakes` it is always wrong.
    """
    cache = []

    def next_token():
        position = len(cache)
        if position < len(text) and position in mistakes:
            return text[position] % 9 + 1
        if position < len(text) and (position in easy or cache == text[:position]):
            return text[position]
        return zlib.crc32(bytes(cache)) % 9 + 1

    def step(kept, tokens):
        tokens = list(tokens)
        expect(len(calls) < 200, "an answer that ends", "200 calls and no answer")
        is_cached = is_integer_in(kept, range(len(cache) + 1))
        expect(is_cached, f"`kept` from 0 to {len(cache)}, which is all that the cache has", kept)
        are_tokens = tokens and all(is_integer_in(token, range(10)) for token in tokens)
        expect(are_tokens, "a list of one or more tokens", tokens)
        calls.append(len(tokens))
        del cache[kept:]
        choices = []
        for token in tokens:
            cache.append(int(token))
            choices.append(next_token())
        return choices

    return step


def decoding_cost(speculate, case):
    """Check the answer. Return the model's steps, and the tokens fed to any model."""
    text = case["prompt"] + case["answer"]
    calls, draft_calls = [], []
    step = toy_model(text, calls, easy=case.get("easy", ()))
    if "mistakes" in case:
        source = toy_model(text, draft_calls, mistakes=case["mistakes"])
    else:
        source = copy.deepcopy(case["source"])
    found = speculate(step, list(case["prompt"]), END_TOKEN, case["limit"], case["width"], source)
    greedy = case["answer"][: case["limit"]]
    expect(found is not None and list(found) == greedy, f"the greedy answer, {greedy}", found)
    return len(calls), sum(calls) + sum(draft_calls)


def expect_decoding(speculate, case, most_steps, most_fed=math.inf):
    steps, fed = decoding_cost(speculate, case)
    expect(steps <= most_steps, f"at most {most_steps} steps", f"{steps}, with the right answer")
    expect(fed <= most_fed, f"at most {most_fed} tokens fed", f"{fed}, with the right answer")


def some_decoding(rule, rng, size, reaches_limit=False):
    """Return a case. Its `answer` is what greedy decoding gives if there is no limit."""
    prompt = rng.integers(2, 10, rng.integers(1, 5)).tolist()
    answer = [*rng.integers(2, 8, 7 + size).tolist(), END_TOKEN]
    limit = int(rng.integers(4 + size, len(answer))) if reaches_limit else 30
    case = {"prompt": prompt, "answer": answer, "limit": limit, "width": int(rng.integers(2, 6))}
    positions = range(len(prompt), len(prompt) + len(answer))

    def edited(share):
        text = prompt + answer + rng.integers(2, 10, rng.integers(3)).tolist()
        return [int(rng.integers(2, 10)) if rng.random() < share else token for token in text]

    if rule == "draft":
        case["mistakes"] = [position for position in positions if rng.random() < 0.2]
    elif rule == "lookup":
        case["source"] = rng.integers(2, 8, 4).tolist() + edited(0.12)
    elif rule == "suffix":
        case["source"] = [edited(0.25) for _ in range(4)]
    elif rule == "jacobi":
        case["source"] = 0
        case["easy"] = [position for position in positions if rng.random() < 0.7]
    return case


# Problem 2: an engine with a paged KV cache


def entries_written(block_tables, events, blocks, block_size):
    """Run the events with the answer's tables. Return how many entries had to be written."""
    tables = list(block_tables(copy.deepcopy(events), blocks, block_size))
    adds = sum(event[0] == "add" for event in events)
    expect(len(tables) == adds, f"{adds} tables, one for each add", len(tables))
    memory = {}  # the entry in each (block, slot)
    entries = {}  # of each request, by position
    running = {}  # the latest table of each request whose entries must be kept
    windows = {}
    written = 0

    def reads(name, first_new):
        """Return (position, place in memory) for all that a step from `first_new` on reads."""
        sinks, window = windows.get(name, (0, math.inf))
        return [
            (position, (running[name][position // block_size], position % block_size))
            for position in range(len(entries[name]))
            if position < sinks or position > first_new - window
        ]

    for number, (kind, name, *details) in enumerate(events):
        if kind == "open":
            windows[name] = details
        elif kind == "fork":
            entries[name], running[name] = list(entries[details[0]]), running[details[0]]
        elif kind in ("pause", "end"):
            running.pop(name, None)
        else:
            first_new = len(entries.setdefault(name, []))
            entries[name] += new_entries(number, details[0])
            running[name] = list(tables.pop(0))
            found = f"the table {running[name]} at events[{number}], which is {events[number]}"
            wanted = math.ceil(len(entries[name]) / block_size)
            expect(len(running[name]) == wanted, f"a table of length {wanted}", found)
            for position, place in reads(name, first_new):
                is_block = is_integer_in(place[0], range(blocks))
                expect(is_block, f"a block from 0 to {blocks - 1} for position {position}", found)
                written += memory.get(place) != entries[name][position]
                memory[place] = entries[name][position]
            for owner in running:
                next_position = first_new if owner == name else len(entries[owner])
                for position, place in reads(owner, next_position):
                    kept = f"that block {place[0]} keeps the entry of {owner}'s position {position}"
                    is_intact = memory[place] == entries[owner][position]
                    expect(is_intact, kept, f"that it is overwritten through {found}")
    return written


def new_entries(number, added):
    """Return stand-ins for keys and values, which are equal only where real ones would be."""
    if isinstance(added, list):
        return [added[: position + 1] for position in range(len(added))]
    return [(number, offset) for offset in range(added)]


def expect_paging(block_tables, events, blocks, block_size, most_written):
    written = entries_written(block_tables, events, blocks, block_size)
    expect(written <= most_written, f"at most {most_written} entries written", written)


def some_events(rule, rng, size, requests=5, whole_blocks=False, ends=True):
    """Return a list of events and a block size."""
    block_size = int(rng.integers(2, 4 if rule == "prefix" else 5))
    unit = block_size if whole_blocks else 1
    names = list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"[:requests])
    events, live, prompts = [], [], [[]]

    def count():
        return unit * int(rng.integers(1, 2 * block_size // unit + 1))

    for _ in range(6 + 2 * size):
        name = live[rng.integers(len(live))] if live else None
        if ends and len(live) > 1 and rng.random() < (0.6 if rule == "prefix" else 0.2):
            live.remove(name)
            events.append(("end", name))
        elif names and (not live or rule == "prefix" or rng.random() < 0.35):
            new = names.pop(0)
            live.append(new)
            if rule == "prefix":
                earlier = prompts[rng.integers(len(prompts))]
                shared = earlier[: block_size * rng.integers(0, 4)]
                prompts.append(shared + rng.integers(2, 4, count()).tolist())
                events.append(("add", new, prompts[-1]))
            elif rule == "forks" and name:
                events.append(("fork", new, name))
            else:
                if rule == "window":
                    sinks = int(rng.integers(4)) // unit * unit
                    events.append(("open", new, sinks, max(count(), 2)))
                events.append(("add", new, count()))
        elif name and rule != "prefix":
            events.append(("add", name, count()))
        if rule == "pauses" and events[-1][0] == "add" and rng.random() < 0.85:
            events.append(("pause", events[-1][1]))
    return events, block_size


# Problem 3: Della

GPU_GB = {"mig": 10, "gpu40": 40, "gpu80": 80}


def node_of(job):
    """Return which of the three kinds of GPU a script gets."""
    expect(job.devices == {"gpu": 1}, "a request for one GPU", dict(job.devices))
    partition = job.options.get("partition", "")
    constraint = job.options.get("constraint", "")
    features = set(re.findall("[^&,]+", constraint)) - {"a100"}
    if (partition, features) in (("mig", set()), ("", {"mig"}), ("mig", {"mig"})):
        return "mig"
    is_whole = not partition and features in ({"nomig", "gpu40"}, {"gpu80"}, {"nomig", "gpu80"})
    found = f"the partition {partition!r} and the constraint {constraint!r}"
    if features == {"intel", "gpu40"}:
        found += ", which on Della is a 40 GB slice of a larger card"
    elif features == {"gpu40"}:
        found += ", which on Della may be a 40 GB slice of a larger card"
    expect(is_whole, "a 10 GB slice or a whole A100, asked for in Della's way", found)
    return "gpu40" if "gpu40" in features else "gpu80"


def gb_minutes(script, need):
    """Check that the job fits and ends in time. Return what it reserves."""
    expect(isinstance(script, str), "a script, as a string", script)
    job = read_slurm(script)
    node = node_of(job)
    expect(job.nodes == 1, "one node", job.nodes)
    tasks = job.options.get("ntasks-per-node", job.options.get("ntasks", "1"))
    expect(int(tasks) == 1, "one task", tasks)
    expect("mem-per-cpu" not in job.options, "--mem, if memory is asked for", "--mem-per-cpu")
    asked = f"a request for {job.cores} cores and {job.memory_mb / 1024:g}G"
    needed = f"{need['cores']} cores and {need['host_gb']}G"
    if node == "mig":
        expect(need["cores"] == 1 and need["host_gb"] <= 32, f"a node with {needed}", "a slice")
        expect(job.cores == 1 and job.memory_mb <= 32 * 1024, "no more than a slice has", asked)
    else:
        expect((job.cores, job.memory_mb) == (need["cores"], need["host_gb"] * 1024), needed, asked)

    commands = "\n".join(" ".join(command) for command in job.commands)
    run = re.search(r"translate\.py --batch-size[ =](\d+)(\s|$)", commands)
    expect(run, "the command python translate.py --batch-size ROWS", commands)
    rows = int(run[1])
    expect(1 <= rows <= need["max_rows"], f"from 1 to {need['max_rows']} rows", rows)
    used_mb = need["weights_mb"] + rows * need["row_mb"]
    expect(used_mb <= 900 * GPU_GB[node], f"a batch that fits on {node}", f"{used_mb:,} MB in use")
    seconds = need["load_seconds"] + math.ceil(need["lines"] / rows) * need["batch_seconds"][node]
    found = f"a time limit of {job.seconds} seconds"
    expect(seconds <= job.seconds, f"time for {rows} rows a batch on {node}", found)
    return GPU_GB[node] * job.seconds // 60


def expect_job(job_script, need, least):
    reserved = gb_minutes(job_script(copy.deepcopy(need)), need)
    expect(reserved <= least, f"{least:,} GB-minutes", f"a job that runs, and takes {reserved:,}")
