# Answers to every variant of homework della, written from the handout alone.
# ruff: noqa: F821

# %% answer="speculate"
def speculate(step, prompt, end_token, limit, width, source):
    def with_a_cache(model):
        """Return a function that gives the model's choices by position, for what is new."""
        cached = []

        def choices_after(text, known):
            kept = 0
            while kept < min(len(cached), known - 1) and cached[kept] == text[kept]:
                kept += 1
            cached[:] = text
            return dict(enumerate(model(kept, text[kept:]), start=kept + 1))

        return choices_after

    def followers(text, tail):
        return [at for at in range(len(tail), len(text)) if text[at - len(tail) : at] == tail]

    verify, draft = with_a_cache(step), with_a_cache(source)
    sequence, chosen = list(prompt), {}
    while True:
        text = list(sequence)
        if guessing_rule == "draft":
            for _ in range(width):
                text.append(draft(text, len(text))[len(text)])
        elif guessing_rule == "lookup":
            starts = [at for size in (3, 2, 1) for at in followers(source, text[-size:])]
            if starts:
                text += source[starts[0] :][:width]
        elif guessing_rule == "suffix":
            for _ in range(width):
                for tail in (text[-2:], text[-1:]):
                    seen = sorted(old[at] for old in source for at in followers(old, tail))
                    if seen:
                        text.append(max(seen, key=seen.count))
                        break
        elif guessing_rule == "jacobi":
            text += [chosen.get(len(sequence) + ahead, source) for ahead in range(width)]

        chosen |= verify(text, len(sequence))
        while sequence == text[: len(sequence)]:
            sequence.append(chosen[len(sequence)])
            if sequence[-1] == end_token or len(sequence) == len(prompt) + limit:
                return sequence[len(prompt) :]


# %% answer="block_tables"
def block_tables(events, blocks, block_size):
    tables, lengths, result = {}, Counter(), []
    views, paused, contents = {}, [], {}
    queue = list(reversed(range(blocks)))

    def holders(block):
        return sum(block in table for table in tables.values())

    def take():
        free = [block for block in range(blocks) if not holders(block)]
        return free[-1] if free else next(tables[name] for name in paused if tables[name]).pop()

    for kind, name, *rest in events:
        if name in paused:
            paused.remove(name)
        if kind == "end":
            released = tables.pop(name, [])
            queue += [block for block in released[::-1] if not holders(block)]
        elif kind == "fork":
            tables[name], lengths[name] = tables[rest[0]][:], lengths[rest[0]]
        elif kind == "open":
            views[name] = rest
        elif kind == "pause":
            paused.append(name)
        elif paging_rule == "prefix":
            tokens = rest[0]
            ends = range(block_size, len(tokens) + block_size, block_size)
            keys = [tuple(tokens[:end]) if end <= len(tokens) else None for end in ends]
            where = {key: block for block, key in contents.items() if key}
            claimed = [where.get(key) for key in keys]
            queue = [block for block in queue if block not in claimed]
            tables[name] = [queue.pop(0) if block is None else block for block in claimed]
            contents.update(zip(tables[name], keys, strict=True))
            result.append(tables[name])
        else:
            table = tables.setdefault(name, [])
            if lengths[name] % block_size and paging_rule == "forks" and holders(table[-1]) > 1:
                table.pop()
            lengths[name] += rest[0]
            while len(table) * block_size < lengths[name]:
                table.append(take())
            result.append(table[:])
            if paging_rule == "window":
                sinks, window = views[name]
                length = lengths[name]
                read = {p // block_size for p in range(length) if p < sinks or p > length - window}
                table[:] = [block if at in read else None for at, block in enumerate(table)]
    return result


# %% answer="job_script"
def job_script(need):
    host = f"#SBATCH -c {need['cores']}\n#SBATCH --mem {1024 * need['host_gb']}M"
    kinds = [
        ("gpu80", 80, f"#SBATCH -C gpu80\n{host}"),
        ("gpu40", 40, f"#SBATCH -C 'gpu40&nomig'  # not a 40 GB slice\n{host}"),
    ]
    if need["cores"] <= 1 and need["host_gb"] <= 32:
        kinds.append(("mig", 10, "#SBATCH -C mig"))

    offers = []
    for kind, gb, lines in kinds:
        rows = min((900 * gb - need["weights_mb"]) // need["row_mb"], need["max_rows"])
        if rows > 0:
            batches = math.ceil(need["lines"] / rows)
            seconds = need["load_seconds"] + batches * need["batch_seconds"][kind]
            offers.append((gb * math.ceil(seconds / 60), seconds, rows, lines))
    _, seconds, rows, lines = min(offers)
    days, hours = divmod(seconds // 3600, 24)
    return f"""#!/usr/bin/env bash
#SBATCH -J translate -A {need["account"]}
#SBATCH -N1 -n1
#SBATCH --gpus-per-node 1
{lines}

#SBATCH -t {days}-{hours:02}:{seconds // 60 % 60:02}:{seconds % 60:02}
#SBATCH -o %x-%j.out --mail-type=END,FAIL
set -euo pipefail

module purge && module add anaconda3/2026.7
HF_HOME="/scratch/gpfs/{need["group"]}/{need["netid"]}/.cache/huggingface"
export HF_HOME HF_HUB_OFFLINE='1'

srun python translate.py \\
    --batch-size {rows}
"""
