"""A script as sbatch reads it."""

import math
import re

from labproof.lesson.job_scripts.request import (
    Refused,
    Request,
    as_file,
    count,
    read_options,
    split,
    words_of,
)

_SHORT = dict(
    pair.split(":")
    for pair in "A:account a:array b:begin C:constraint c:cpus-per-task D:chdir d:dependency "
    "e:error G:gpus H:hold i:input J:job-name L:licenses M:clusters N:nodes n:ntasks o:output "
    "p:partition q:qos t:time w:nodelist x:exclude".split()
)
_LONG = "comment cpus-per-gpu deadline export gpus-per-node gpus-per-task gres gres-flags hint "
_LONG += "mail-type mail-user mem mem-per-cpu mem-per-gpu ntasks-per-core ntasks-per-node "
_LONG += "open-mode reservation signal threads-per-core time-min tmp"
_FLAGS = ["contiguous", "exclusive", "hold", "no-requeue", "oversubscribe", "parsable", "requeue"]
_MEMORY = ("mem", "mem-per-cpu", "mem-per-gpu")


def read_slurm(text: str) -> Request:
    if not as_file(text).startswith("#!"):
        raise Refused("the first line must name an interpreter, as in #!/bin/bash")
    lines, commands = split(text, r"#SBATCH\s")
    words = [word for line in lines for word in words_of(line, comments=True)]
    short = "".join(letter + ":" * (name not in _FLAGS) for letter, name in _SHORT.items())
    long = [f"{name}=" for name in (*_SHORT.values(), *_LONG.split()) if name not in _FLAGS]
    options = {
        _SHORT.get(name[1:], name[2:]): value
        for name, value in read_options(words, short, long + _FLAGS)
    }

    def number(name: str, default: int = 1) -> int:
        return count(options[name], f"--{name}") if name in options else default

    nodes = count(options.get("nodes", "1").rpartition("-")[2], "--nodes")
    tasks = number("ntasks-per-node", math.ceil(number("ntasks") / max(nodes, 1)))
    devices = _devices(options, tasks)
    cores = number("cpus-per-task", number("cpus-per-gpu") * devices.get("gpu", 1) or 1)
    if len(options.keys() & _MEMORY) > 1:
        raise Refused("--mem, --mem-per-cpu and --mem-per-gpu exclude each other")
    times = zip(_MEMORY, (1, cores * tasks, devices.get("gpu", 0)), strict=True)
    memory = sum(_megabytes(options[name]) * factor for name, factor in times if name in options)
    seconds = _seconds(options.get("time", "0"))
    return Request(nodes, cores, memory, seconds, devices, options, commands)


def _devices(options: dict[str, str], tasks: int) -> dict[str, int]:
    devices = {}
    for item in filter(None, options.get("gres", "").split(",")):
        name, *rest = item.split(":")
        devices[name] = count(rest[-1], "--gres") if rest and rest[-1].isdigit() else 1
    for name, factor in (("gpus", 1), ("gpus-per-node", 1), ("gpus-per-task", tasks)):
        if name in options:
            devices["gpu"] = factor * count(options[name].rpartition(":")[2], f"--{name}")
    return devices


def _megabytes(text: str) -> float:
    if not (size := re.fullmatch(r"([0-9]{1,12})(?:([KMGT])B?)?", text.upper())):
        raise Refused(f"{text!r} is no size: write a whole number and K, M, G or T")
    return int(size[1]) * 1024.0 ** ("KMGT".index(size[2] or "M") - 1)


def _seconds(text: str) -> int:
    """A bare number is minutes, and so is the first of two. After days come hours."""
    if not (time := re.fullmatch(r"(?:([0-9]{1,9})-)?([0-9]{1,9}(?::[0-9]{1,9}){0,2})", text)):
        raise Refused(f"{text!r} is no time: write MINUTES or HOURS:MINUTES:SECONDS")
    parts = [int(part) for part in time[2].split(":")]
    units = (3600, 60, 1) if time[1] or len(parts) == 3 else (60, 1)
    seconds = int(time[1] or 0) * 86400 + sum(n * s for n, s in zip(parts, units, strict=False))
    return 60 * math.ceil(seconds / 60)
