"""An import path that released notebooks use."""

from labproof.lesson.job_scripts import Refused, Request, as_file, read_pbs, read_slurm

__all__ = ["Refused", "Request", "as_file", "read_pbs", "read_slurm"]
