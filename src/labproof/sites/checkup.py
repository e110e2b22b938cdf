"""`labproof doctor --site`: each step from here to a job, with the fix for the one that fails."""

from collections.abc import Iterator, Mapping, Sequence

from labproof.errors import LabproofError
from labproof.sites.kit_wheel import fingerprint, kit_files
from labproof.sites.profiles.site import Site
from labproof.sites.remote import Remote, script_for
from labproof.sites.schedulers import scheduler_of
from labproof.system.machine import Finding

_ENOUGH_GB = 10  # PyTorch with its CUDA libraries, and the labs' models
_LEAST_GB = 0.1
_KIB_PER_GIB = 2**20
_ERROR_CHARACTERS_SHOWN = 200
_ENVIRONMENT = "environment"


def examine_site(site: Site, labs: Sequence[str]) -> Iterator[Finding]:
    """Yield a finding for each step. `labs` names those whose model the site should have."""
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
        yield from _examine_last_host(remote, labs)
    except LabproofError as error:
        yield Finding(subject, "does not work", fix=str(error), blocks_labs=True)


def allows_jobs(findings: Sequence[Finding]) -> bool:
    """Return whether a job can be sent. One that only looks around needs no environment."""
    return not any(each.blocks_labs and each.subject != _ENVIRONMENT for each in findings)


def _examine_last_host(remote: Remote, labs: Sequence[str]) -> Iterator[Finding]:
    site = remote.site
    scheduler = scheduler_of(site)
    sent = remote.ask(script_for(site, "checkup.sh.j2", scheduler=scheduler, labs=labs))
    answers = {name: content.decode(errors="replace").strip() for name, content in sent.items()}

    yield _scheduler_finding(scheduler.title, answers)
    yield _scratch_finding(site, answers)
    if "setup-failed" in answers:
        fix = "try the profile's setup lines by hand at the site; a module may have a new version"
        error = answers["setup-failed"][-_ERROR_CHARACTERS_SHOWN:] or "with no message"
        yield Finding("setup lines", f"one of them fails: {error}", fix, blocks_labs=True)
    yield _environment_finding(site, answers)
    if "labproof-runs" in answers:
        for lab in labs:
            yield _model_finding(site, lab, answers)


def _scheduler_finding(title: str, answers: Mapping[str, str]) -> Finding:
    if "scheduler-error" not in answers:
        version = answers["scheduler-version"]
        return Finding(title, f"answers ({version})" if version else "answers")
    error = answers["scheduler-error"][-_ERROR_CHARACTERS_SHOWN:]
    fix = f"check that the last hop is a host that can submit {title} jobs"
    return Finding(title, error, fix, blocks_labs=True)


def _scratch_finding(site: Site, answers: Mapping[str, str]) -> Finding:
    if "unset-variable" in answers:
        state = f"{site.scratch} has a variable that is not set there"
        return Finding("scratch", state, "correct the profile's scratch", blocks_labs=True)
    folder = answers["scratch"]
    free_kib = answers.get("free-kib", "")
    if not free_kib.isdigit():
        fix = "check your group (`labproof connect --group`) and the profile's scratch"
        return Finding("scratch", f"cannot write in {folder}", fix, blocks_labs=True)
    free_gib = int(free_kib) / _KIB_PER_GIB
    state = f"{free_gib:,.1f} GiB free in {folder} (measured; your quota may be less)"
    if free_gib >= _ENOUGH_GB:
        return Finding("scratch", state)
    fix = f"make room: the environment and models take up to {_ENOUGH_GB} GB"
    return Finding("scratch", state, fix, blocks_labs=free_gib < _LEAST_GB)


def _environment_finding(site: Site, answers: Mapping[str, str]) -> Finding:
    fix = f"run `labproof prepare {site.spec}`"
    if "labproof-runs" not in answers:
        return Finding(_ENVIRONMENT, "labproof does not run there", fix, blocks_labs=True)
    # An environment that `prepare` did not make has no fingerprint.
    if answers.get("fingerprint") and answers["fingerprint"] != fingerprint(kit_files()):
        return Finding(_ENVIRONMENT, "holds another version of labproof than this one", fix)
    return Finding(_ENVIRONMENT, "labproof runs there")


def _model_finding(site: Site, lab: str, answers: Mapping[str, str]) -> Finding:
    if f"has-model {lab}" in answers:
        return Finding(f"model of {lab}", "in the site's cache")
    fix = f"run `labproof prepare {site.spec} {lab}`"
    return Finding(f"model of {lab}", "not in the site's cache", fix)
