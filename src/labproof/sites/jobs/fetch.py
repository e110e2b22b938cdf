"""Bringing a job's results back."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.sites.jobs.control import Control, JobOutput
from labproof.sites.jobs.idle_gpus import idle_gpu_warnings
from labproof.sites.jobs.record import Job
from labproof.sites.report import warnings_in
from labproof.sites.results import PROOF_FILE, retire_proof, would_overwrite_work


@dataclass(frozen=True)
class Fetched:
    """What the user should hear of, beside the files themselves."""

    too_large: tuple[str, ...]  # the files that stay at the site
    warnings: tuple[str, ...]  # that the lab printed, or about its hardware


def fetch(control: Control, out: Path) -> Fetched:
    """Put the job's results in `out`, and its logs in `out/logs`."""
    download = control.download()
    targets = _targets(download.files, out)
    for target in targets:
        if would_overwrite_work(target):
            raise LabproofError(f"Fetching would overwrite your own {target}. Give another --out.")
    for folder in _proof_folders(control.job, out):
        retire_proof(folder, replacement=targets.get(folder / PROOF_FILE))
    out.mkdir(parents=True, exist_ok=True)
    for target, content in targets.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, content)
    warnings = _warnings(download)
    if control.job.gpus:
        proofs = [content for target, content in targets.items() if target.name == PROOF_FILE]
        warnings += tuple(idle_gpu_warnings(control.remote.site, proofs))
    return Fetched(too_large=download.too_large, warnings=warnings)


def _targets(files: Mapping[str, bytes], out: Path) -> dict[Path, bytes]:
    """Return the files by where they go, without any whose name would lead out of `out`."""
    targets = {}
    for name, content in files.items():
        path = PurePosixPath(name.removeprefix("out/"))
        if not path.is_absolute() and ".." not in path.parts:
            targets[out / path] = content
    return targets


def _proof_folders(job: Job, out: Path) -> list[Path]:
    if job.sweep:
        return [out / str(task) for task in range(job.tasks)]
    return [out]


def _warnings(download: JobOutput) -> tuple[str, ...]:
    if not download.reports:  # an older labproof only prints its warnings
        logs = [download.files[name] for name in sorted(download.files) if name.startswith("logs/")]
        return warnings_in(b"\n".join(logs).decode(errors="replace"))
    warnings: list[str] = []
    for task in sorted(download.reports):
        warnings.extend(download.reports[task].warnings)
    return tuple(dict.fromkeys(warnings))
