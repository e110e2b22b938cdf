"""`labproof doctor --site`: each step from here to a job, with the fix for the one that fails."""

from collections.abc import Iterator, Sequence

from labproof.errors import LabproofError
from labproof.sites.prepare import kit_fingerprint
from labproof.sites.profiles.site import Site
from labproof.sites.remote import Remote, script_for
from labproof.sites.schedulers import scheduler_of
from labproof.system.machine import Finding

_ENOUGH_GB = 10  # PyTorch with its CUDA libraries, and the labs' models


def examine_site(site: Site, labs: Sequence[str]) -> Iterator[Finding]:
    """`labs` names those whose model should be in the site's cache."""
    subject = "your settings"
    try:
        remote = Remote(site)
        if not remote.ssh.hops:
            yield Finding("ssh", "not needed from this machine")
        for hop in remote.ssh.hops:
            subject = f"ssh to {hop}"
            remote.ssh.open_hop(hop)
            yield Finding(subject, "logged in")
        subject = "a shell at the site"
        yield from _at_the_site(remote, labs)
    except LabproofError as error:
        yield Finding(subject, "does not work", str(error), blocks_labs=True)


def _at_the_site(remote: Remote, labs: Sequence[str]) -> Iterator[Finding]:
    site, scheduler = remote.site, scheduler_of(remote.site)
    sent = remote.ask(script_for(site, "checkup.sh.j2", scheduler=scheduler, labs=labs))
    found = {name: content.decode(errors="replace").strip() for name, content in sent.items()}
    prepare = f"run `labproof prepare {site.spec}`"

    if "scheduler" in found:
        fix = f"check that the last hop is a host that can submit {scheduler.title} jobs"
        yield Finding(scheduler.title, found["scheduler"][-200:], fix, blocks_labs=True)
    else:
        yield Finding(scheduler.title, "answers")
    yield _space(found)
    if "setup" in found:
        fix = "try the profile's setup lines by hand at the site; a module may have a new version"
        yield Finding("setup lines", "one of them fails", fix, blocks_labs=True)
    if "labproof" not in found:
        yield Finding("environment", "labproof does not run there", prepare, blocks_labs=True)
        return
    if "kit" in found and found["kit"] != kit_fingerprint():
        yield Finding("environment", "holds another version of labproof than this one", prepare)
    else:
        yield Finding("environment", "labproof runs there")
    for lab in labs:
        if f"lab {lab}" in found:
            yield Finding(f"model of {lab}", "in the site's cache")
        else:
            yield Finding(f"model of {lab}", "not in the site's cache", f"{prepare[:-1]} {lab}`")


def _space(found: dict[str, str]) -> Finding:
    if not found.get("free", "").isdigit():
        fix = "check your group (`labproof connect --group`) and the profile's scratch"
        return Finding("scratch", f"cannot write in {found['scratch']}", fix, blocks_labs=True)
    free = int(found["free"]) / 2**20
    fix = f"make room: the environment and models take up to {_ENOUGH_GB} GB" * (free < _ENOUGH_GB)
    state = f"{free:,.1f} GiB free in {found['scratch']} (measured; your quota may be less)"
    return Finding("scratch", state, fix, blocks_labs=free < 0.1)
