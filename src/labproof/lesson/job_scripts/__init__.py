"""What a job script asks for, read as its scheduler would: homework is checked by meaning."""

from labproof.lesson.job_scripts.pbs import read_pbs
from labproof.lesson.job_scripts.request import Refused, Request
from labproof.lesson.job_scripts.slurm import read_slurm
from labproof.lesson.job_scripts.syntax import as_file

__all__ = ["Refused", "Request", "as_file", "read_pbs", "read_slurm"]
