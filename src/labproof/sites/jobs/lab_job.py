"""A lab as a job."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from labproof import kit
from labproof.errors import LabproofError
from labproof.settings import COURSE_FILE, find_course_file, whoami
from labproof.sites.jobs.control import MAX_FILE_MB, Control
from labproof.sites.jobs.record import Job, Sweep, open_job_with
from labproof.sites.jobs.script import allocation_of, job_name, job_script
from labproof.sites.notebooks import written_part
from labproof.sites.parameters import Parameter
from labproof.sites.profiles.site import Site
from labproof.sites.remote import Remote
from labproof.sites.report import REPORT_VARIABLE
from labproof.sites.results import check_target

# What a job's folder holds already.
_RESERVED_NAMES = ("job.sh", "id", "refused", "claimed", "logs", "out")


@dataclass(frozen=True)
class SentJob:
    control: Control
    was_sent_before: bool  # by the same command, and not fetched or cancelled since


@dataclass(frozen=True)
class LabJob:
    """A notebook to run at a site, with its parameters and the files that go along."""

    site: Site
    notebook: Path
    parameters: Sequence[Parameter]
    sweep: Sweep | None = None
    send: Sequence[Path] = ()

    def script(self, name: str = "", in_full: bool = True) -> str:
        """Return the job script. Without a name, the job is named after the notebook."""
        return job_script(
            self.site,
            "lab.sh.j2",
            name or job_name(self.notebook.stem),
            self._tasks,
            lab=self.notebook.stem if self.is_in_the_kit else f"./{self.notebook.name}",
            student=whoami().student,  # the login name at the site may be another
            parameters=self.parameters,
            sweep=self.sweep,
            report_variable=REPORT_VARIABLE if in_full else None,
            allocation=allocation_of(self.site) if in_full else "",
        )

    def submit(self, out: Path, hold: bool = False) -> SentJob:
        """Submit the job, unless the same command has sent one that is still to be fetched."""
        check_target(self.notebook, out)
        out = out.absolute()
        files = self._files()
        fingerprint = self._fingerprint(out, self._without_outputs(files))
        of_an_older_labproof = self._fingerprint(out, files)
        job = open_job_with(fingerprint, of_an_older_labproof)
        was_sent_before = job is not None
        if job is None:
            job = Job.new(self.site, self.notebook.stem, self._tasks)
            job = replace(job, out=str(out), sweep=self.sweep, fingerprint=fingerprint)
        control = Control(job, Remote(self.site))
        if not job.id:
            control.submit(self.script(job.name), files, hold)
        return SentJob(control, was_sent_before)

    @property
    def is_in_the_kit(self) -> bool:
        return self.notebook.parent == kit.NOTEBOOKS

    @property
    def _tasks(self) -> int:
        return len(self.sweep.values) if self.sweep else 1

    def _fingerprint(self, out: Path, files: dict[str, bytes]) -> str:
        """Return a digest that is equal for the same command."""
        # Without the lines that an older labproof lacks, so that its jobs are picked up too.
        script = self.script(in_full=False)
        return hashlib.sha256(repr((self.site.spec, script, out, files)).encode()).hexdigest()

    def _without_outputs(self, files: dict[str, bytes]) -> dict[str, bytes]:
        """Keep only the notebook's code, since JupyterLab saves the rest anew while a job waits."""
        if self.is_in_the_kit:
            return files
        return files | {self.notebook.name: written_part(self.notebook, ["code"]).encode()}

    def _files(self) -> dict[str, bytes]:
        """Return the files to send, by their names in the job's folder."""
        paths = {}
        if course_file := find_course_file(Path.cwd()):
            paths[COURSE_FILE] = course_file
        own_files = list(self.send)
        if not self.is_in_the_kit:
            own_files.append(self.notebook)
        for path in own_files:
            is_taken = path.name in paths and not paths[path.name].samefile(path)
            if is_taken or path.name in _RESERVED_NAMES:
                raise LabproofError(f"The job has another {path.name} already. Rename {path}.")
            paths[path.name] = path
        if sum(path.stat().st_size for path in paths.values()) > MAX_FILE_MB * 2**20:
            raise LabproofError(
                f"The files to send are over {MAX_FILE_MB} MB. Copy them to the site with scp, "
                "and give the lab their path there."
            )
        return {name: path.read_bytes() for name, path in paths.items()}
