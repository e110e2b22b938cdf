"""Which builds a site's compute nodes need. Its login node often has no GPU to go by."""

import time
from collections.abc import Callable

from labproof.sites.jobs.control import Refused
from labproof.sites.jobs.outcome import all_over
from labproof.sites.jobs.probe import NodeFacts, read_probe, send_probe
from labproof.sites.profiles.site import Site

# The CUDA versions of PyTorch that will do, the best first. With none, the CPU build will do.
CudaBuilds = tuple[str, ...]
Tell = Callable[[str], None]

MAX_WAIT_SECONDS = 600


def cuda_builds_for(site: Site, tell: Tell) -> CudaBuilds | None:
    """Return the builds for the site's GPU nodes, or None if no such node could be asked."""
    if given := site.profile.cuda:
        tell(f"No node is asked for its driver, since cuda is given as {given}. --cuda changes it.")
        return () if given == "none" else (given,)
    if site.is_practice or site.profile.scheduler == "none":
        return ()
    kinds = [kind for kind, resources in site.kinds.items() if resources.gpus]
    if not kinds:
        tell("No kind of node has `gpus`, so no CUDA build is added. --cuda 12 or 13 adds one.")
        return ()
    site = site.on(site.kind if site.kind in kinds else kinds[0])
    facts = _ask_a_node(site, tell)
    if facts is None:
        tell(
            "The driver is unknown, so PyTorch stays as it is, or else is its usual build. A job "
            "that cannot use that stops and says so. To choose, add --cuda 12, 13 or none."
        )
        return None
    tell(_what_it_has(facts))
    return facts.cuda_builds


def _ask_a_node(site: Site, tell: Tell) -> NodeFacts | None:
    try:
        control = send_probe(site, with_labproof=False)
    except Refused as refusal:
        tell(f"A job for kind {site.kind} was not accepted: {refusal.reason}")
        return None
    name = control.job.name
    tell(
        f"Job {name} asks a node of kind {site.kind} for its GPU driver. This waits up to "
        f"{MAX_WAIT_SECONDS // 60} minutes; --cuda skips it."
    )
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    for statuses in control.watch_and_tell(lambda words: tell(f"Job {name}: {words}")):
        if not all_over(statuses) and time.monotonic() > deadline:
            tell("It is not over yet. Run this again later to use its answer.")
            return None
    facts = read_probe(control)
    if not facts.node:
        tell(f"It gave no answer. See `labproof jobs logs {name}`.")
        return None
    return facts


def _what_it_has(facts: NodeFacts) -> str:
    if facts.cuda_builds:
        versions = " or ".join(facts.cuda_builds)
        return f"Node {facts.node} has driver {facts.driver}, for builds with CUDA {versions}."
    if facts.driver:
        return (
            f"Warning: no build of this PyTorch runs on node {facts.node}'s GPU with its driver "
            f"{facts.driver}, so only jobs without a GPU will work. Tell the site's staff."
        )
    return f"Warning: node {facts.node} has no NVIDIA driver that works, so no CUDA build is added."
