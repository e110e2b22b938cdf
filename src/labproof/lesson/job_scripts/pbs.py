"""A script as OpenPBS's qsub reads it."""

import re

from labproof.lesson.job_scripts.request import (
    Refused,
    Request,
    count,
    read_options,
    split,
    words_of,
)

_SHORT = "a:A:c:C:e:fhIj:J:k:l:m:M:N:o:p:q:r:R:S:u:v:VW:XzP:"
# Those of a node, which belong inside a select.
_OF_A_NODE = {"ncpus", "mem", "vmem", "ngpus", "groq_accelerator", "mpiprocs", "ompthreads", "host"}
_OF_THE_JOB = {"select", "place", "nodes", "walltime", "cput", "filesystems"}
_DEVICES = {"ngpus": "gpu", "groq_accelerator": "groq_accelerator"}


def read_pbs(text: str) -> Request:
    lines, commands = split(text, r"\s*#PBS")
    # qsub takes a comment at the end of a directive for more options.
    given = [each for line in lines for each in read_options(words_of(line, False), _SHORT)]
    items = [item for name, value in given if name == "-l" for item in value.split(",")]
    job = _pairs(items, _OF_A_NODE | _OF_THE_JOB)
    if job.keys() & {"select", "place"}:
        if outside := sorted(job.keys() & (_OF_A_NODE | {"nodes"})):
            raise Refused(f"-l {outside[0]}= cannot stand beside select or place")
        if "select" not in job:
            raise Refused("place needs a select")

    nodes, node = 1, job
    if "select" in job:
        chunks = [_chunk(chunk) for chunk in job["select"].split("+")]
        nodes, node = sum(number for number, _ in chunks), chunks[0][1]
    elif "nodes" in job:  # the older spelling, which PBS converts
        number, *properties = job["nodes"].split(":")
        nodes, per_node = count(number, "nodes"), _pairs(properties, _OF_A_NODE | {"ppn"})
        node = job | per_node | {"ncpus": per_node.get("ppn", job.get("ncpus", "1"))}
    return Request(
        nodes,
        count(node.get("ncpus", "1"), "ncpus"),
        _megabytes(node.get("mem", "0")),
        _seconds(job.get("walltime", "0")),
        {device: count(node[name], name) for name, device in _DEVICES.items() if name in node},
        {name[1:]: value for name, value in given if name != "-l"} | job,
        commands,
    )


def _chunk(text: str) -> tuple[int, dict[str, str]]:
    first, *rest = text.split(":")
    if "=" in first:
        first, rest = "1", [first, *rest]
    return count(first, "select"), _pairs(rest, _OF_A_NODE)


def _pairs(items: list[str], known: set[str]) -> dict[str, str]:
    pairs = {}
    for name, _, value in (item.strip().partition("=") for item in items):
        if name.lower() not in known or not value:
            raise Refused(f"{name!r} is no resource in that place, or has no value")
        pairs[name.lower()] = value
    return pairs


def _megabytes(text: str) -> float:
    """A bare number is bytes."""
    if not (size := re.fullmatch(r"([0-9]{1,18})([kmgtp]?)([bw]?)", text.lower())):
        raise Refused(f"{text!r} is no size: write a whole number and kb, mb or gb")
    power = " kmgtp".index(size[2] or " ")
    return int(size[1]) * 1024.0 ** (power - 2) * (8 if size[3] == "w" else 1)


def _seconds(text: str) -> int:
    """The last number is seconds."""
    if not re.fullmatch(r"[0-9]{1,9}(:[0-9]{1,9}){0,2}", text):
        raise Refused(f"{text!r} is no time: write HOURS:MINUTES:SECONDS")
    return sum(int(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
