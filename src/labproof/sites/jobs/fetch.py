"""Bringing a job's results back."""

from pathlib import Path, PurePosixPath

from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.sites.jobs.control import Control
from labproof.sites.results import retire_proof, would_overwrite_work


def fetch(control: Control, out: Path) -> list[str]:
    """Put its results in `out` and its logs in `out/logs`. Returns the files left at the site."""
    files, too_large = control.files()
    targets = {}
    for name, content in files.items():
        parts = PurePosixPath(name.removeprefix("out/")).parts
        if ".." not in parts and parts[:1] != ("/",):
            targets[out.joinpath(*parts)] = content
    for target in targets:
        if would_overwrite_work(target):
            raise LabproofError(f"Fetching would overwrite your own {target}. Give another --out.")
    job = control.job
    for folder in [out / str(task) for task in range(job.tasks)] if job.sweep else [out]:
        retire_proof(folder, unless=targets)
    out.mkdir(parents=True, exist_ok=True)
    for target, content in targets.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, content)
    return too_large
