"""A script as OpenPBS's qsub reads it."""

import re
from dataclasses import dataclass

from labproof.lesson.job_scripts.request import Refused, Request
from labproof.lesson.job_scripts.syntax import read_options, split_script, whole_number, words_of

# qsub's options, as getopt takes them: a letter before a colon has a value.
_OPTIONS = "a:A:c:C:e:fhIj:J:k:l:m:M:N:o:p:q:r:R:S:u:v:VW:XzP:"
# These belong inside the select, if the script has one. Some are not PBS's own but a site's: ngpus,
# `system` (ALCF's name of a machine) and groq_accelerator (ALCF's cards, in its guide until 2024).
_NODE_RESOURCES = {
    "ncpus",
    "mem",
    "vmem",
    "ngpus",
    "groq_accelerator",
    "mpiprocs",
    "ompthreads",
    "host",
    "vnode",
    "system",
}
_JOB_RESOURCES = {"select", "place", "nodes", "walltime", "cput", "filesystems"}
_DEVICE_OF_RESOURCE = {"ngpus": "gpu", "groq_accelerator": "groq_accelerator"}
_MEGABYTES_IN = {
    "": 1 / 1024**2,
    "k": 1 / 1024,
    "m": 1.0,
    "g": 1024.0,
    "t": 1024.0**2,
    "p": 1024.0**3,
}
_BYTES_IN_A_WORD = 8


@dataclass(frozen=True)
class _Nodes:
    count: int
    resources: dict[str, str]  # of each one


def read_pbs(text: str) -> Request:
    """Return what a PBS script asks for, or raise `Refused` if qsub would not take it."""
    script = split_script(text, r"\s*#PBS")
    options = {}
    resource_items = []
    for directive in script.directives:
        # qsub takes a comment at the end of a directive for more options.
        for flag, value in read_options(words_of(directive, comments=False), _OPTIONS):
            if flag == "-l":
                resource_items += value.split(",")
                continue
            options[flag.removeprefix("-")] = value
            if flag == "-W":  # there may be several, so each attribute is also kept by its name
                options |= _read_attributes(value)

    resources = _read_resources(resource_items, _NODE_RESOURCES | _JOB_RESOURCES)
    _check_placement(resources)
    nodes = _nodes_asked_for(resources)
    return Request(
        nodes=nodes.count,
        cores=whole_number(nodes.resources.get("ncpus", "1"), "ncpus"),
        memory_mb=_megabytes(nodes.resources.get("mem", "0")),
        seconds=_seconds(resources.get("walltime", "0")),
        devices=_devices(nodes.resources),
        options=options | resources,
        commands=script.commands,
    )


def _read_attributes(text: str) -> dict[str, str]:
    """Read the NAME=VALUE items of a -W. A value, such as that of depend, may have commas."""
    items = (item.partition("=") for item in re.split(r",(?=\w+=)", text))
    return {name: value for name, _, value in items}


def _read_resources(items: list[str], allowed: set[str]) -> dict[str, str]:
    """Read items of the form NAME=VALUE."""
    resources = {}
    for item in items:
        name, _, value = item.strip().partition("=")
        if name.lower() not in allowed or not value:
            raise Refused(f"{name!r} is no resource in that place, or has no value")
        resources[name.lower()] = value
    return resources


def _check_placement(resources: dict[str, str]) -> None:
    """Refuse a mixture of select and place with the older ways to ask for a node."""
    if "select" not in resources and "place" not in resources:
        return
    for name in sorted(resources):
        if name in _NODE_RESOURCES or name == "nodes":
            raise Refused(f"-l {name}= cannot stand beside select or place")
    if "select" not in resources:
        raise Refused("place needs a select")


def _nodes_asked_for(resources: dict[str, str]) -> _Nodes:
    if "select" in resources:
        chunks = [_read_chunk(chunk) for chunk in resources["select"].split("+")]
        return _Nodes(count=sum(chunk.count for chunk in chunks), resources=chunks[0].resources)
    if "nodes" in resources:
        return _read_older_spelling(resources)
    return _Nodes(count=1, resources=resources)


def _read_chunk(text: str) -> _Nodes:
    """Read one part of a select, such as 2:ncpus=4:mem=8gb. The count may be left out."""
    items = text.split(":")
    count = 1
    if "=" not in items[0]:
        count = whole_number(items.pop(0), "select")
    return _Nodes(count=count, resources=_read_resources(items, _NODE_RESOURCES))


def _read_older_spelling(resources: dict[str, str]) -> _Nodes:
    """Read a request such as nodes=2:ppn=4, which PBS converts to a select."""
    count_text, *items = resources["nodes"].split(":")
    count = whole_number(count_text, "nodes")
    properties = _read_resources(items, _NODE_RESOURCES | {"ppn"})
    cores = properties.get("ppn", resources.get("ncpus", "1"))
    return _Nodes(count=count, resources=resources | properties | {"ncpus": cores})


def _devices(resources: dict[str, str]) -> dict[str, int]:
    return {
        device: whole_number(resources[name], name)
        for name, device in _DEVICE_OF_RESOURCE.items()
        if name in resources
    }


def _megabytes(text: str) -> float:
    """Read a size such as 8gb. A bare number is bytes, and w stands for words."""
    size = re.fullmatch(r"(?P<number>[0-9]{1,18})(?P<prefix>[kmgtp]?)(?P<unit>[bw]?)", text.lower())
    if not size:
        raise Refused(f"{text!r} is no size: write a whole number and kb, mb or gb")
    megabytes = int(size["number"]) * _MEGABYTES_IN[size["prefix"]]
    if size["unit"] == "w":
        return megabytes * _BYTES_IN_A_WORD
    return megabytes


def _seconds(text: str) -> int:
    """Read SECONDS, MINUTES:SECONDS or HOURS:MINUTES:SECONDS."""
    if not re.fullmatch(r"[0-9]{1,9}(:[0-9]{1,9}){0,2}", text):
        raise Refused(f"{text!r} is no time: write HOURS:MINUTES:SECONDS")
    seconds = 0
    for part in text.split(":"):
        seconds = 60 * seconds + int(part)
    return seconds
