from support.lab_cases import Mistake

CELL_TO_INTERRUPT = "--partition=all"
PARAMETERS = {}
MISTAKES = {
    "backfill": [
        Mistake("no job overtakes", "start = 0", "start = max(starts, default=0)", "waits until"),
        Mistake("looks at the first minute", "max(busy[start : start + minutes])", "busy[start]", "for all of its minutes"),
        Mistake("counts jobs", "+= wanted", "+= 1", "nodes in use"),
    ],
    "why_ended": [
        Mistake("doubles the time", "1.25 * int(steps) / int(done)", "2", "minutes for the next job"),
        Mistake("trusts COMPLETED", ' or "Traceback" in log', "", "the cause 'bug'"),
        Mistake("trusts FAILED", ' or "Exceeded job memory limit" in log', "", "the cause 'memory'"),
        Mistake("a traceback comes first", '    if state == "TIMEOUT"', '    if state == "TIMEOUT" and "Traceback" not in log', "the cause 'time'"),
        Mistake("trusts CANCELLED", '    if state == "TIMEOUT"', '    if state == "CANCELLED":\n        return "stopped", request\n    if state == "TIMEOUT"', "memory'"),
        Mistake("more memory for a GPU", 'return "gpu memory", request', 'return "gpu memory", request | {"memory_mb": 2 * row["memory_mb"]}', "MB of memory"),
    ],
    "train": [
        Mistake("writes in place", '"partial", (number + 1, state))\n            disk.rename("partial", "checkpoint")', '"checkpoint", (number + 1, state))', "half written"),
        Mistake("repeats a step", "(number + 1, state)", "(number, state)", "each step once"),
        Mistake("counts steps by the state's length", 'done, state = disk.read("checkpoint")', '_, state = disk.read("checkpoint")\n        done = len(state)', "each step once"),
        Mistake("starts afresh", 'disk.exists("checkpoint")', "False", "steps lost"),
        Mistake("saves after every step", "(number + 1) % every == 0", "True", "saving is slow"),
    ],
}  # fmt: skip
