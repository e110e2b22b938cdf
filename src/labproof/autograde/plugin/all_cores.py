"""Sharing nbgrader's loop over the students' feedback among forked copies of its command."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Mapping, MutableSequence
from contextlib import suppress

from nbgrader.converters import GenerateFeedback, NbGraderException
from traitlets.config import Application

from labproof.autograde.options import LabProof
from labproof.autograde.plugin.own_steps import has_own_steps
from labproof.system.machine import usable_cores
from labproof.system.platforms import is_linux

# A process takes as long over its first page as over this many more.
_MIN_STUDENTS_FOR_A_PROCESS = 10


def convert_on_all_cores(converter: GenerateFeedback) -> None:
    """Take the place of `converter.convert_notebooks`. Two cores nearly halve its time."""
    jobs = LabProof(parent=converter).jobs or usable_cores()
    processes = min(jobs, len(converter.assignments) // _MIN_STUDENTS_FOR_A_PROCESS)
    in_turn = processes < 2 or has_own_steps(converter, converter.exporter)
    if in_turn or not _is_safe_to_fork(converter):
        GenerateFeedback.convert_notebooks(converter)
    elif unfinished := _convert_in_shares(converter, processes):
        for folder in unfinished:
            converter.log.error("No feedback was made from %s", folder)
        message = "Please see the log for details on the above failures."
        converter.log.error(message)
        raise NbGraderException(message)


def _is_safe_to_fork(converter: GenerateFeedback) -> bool:
    """Only nbgrader's command is. Formgrader's server has threads, and keeps the log in memory."""
    is_the_command = isinstance(converter.parent, Application)
    return is_the_command and is_linux() and threading.active_count() == 1


def _convert_in_shares(converter: GenerateFeedback, processes: int) -> list[str]:
    """Return the folders in `autograded/` that failed, or that a process did not live to finish."""
    forking = multiprocessing.get_context("fork")
    folders = sorted(converter.assignments)
    is_finished = forking.RawArray("b", len(folders))
    numbered = list(enumerate(folders))
    workers = []
    try:
        for first in range(processes):
            share = dict(numbered[first::processes])
            arguments = (converter, share, is_finished, os.getpid())
            worker = forking.Process(target=_convert_share, args=arguments)
            worker.start()
            workers.append(worker)
        for worker in workers:
            worker.join()
    except KeyboardInterrupt:
        message = "Feedback was interrupted. The next run makes the pages that are left."
        converter.log.error(message)
        raise NbGraderException(message) from None
    finally:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()
    if any(worker.exitcode for worker in workers):
        converter.log.error("A process was killed while it made pages. Run again with --force.")
    return [folder for number, folder in numbered if not is_finished[number]]


def _convert_share(
    converter: GenerateFeedback,
    share: Mapping[int, str],
    is_finished: MutableSequence[int],
    command_pid: int,
) -> None:
    # Ctrl-C comes only through the command, and so only once. nbgrader then removes what is half
    # made, which it would otherwise skip in the next run.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.freeze()  # or a tenth of the time goes to looking for garbage in the imported modules
    notebooks_by_folder = converter.assignments
    with suppress(KeyboardInterrupt):
        for number, folder in share.items():
            if os.getppid() != command_pid:  # it was killed
                return
            converter.assignments = {folder: notebooks_by_folder[folder]}
            with suppress(NbGraderException):  # nbgrader has logged the cause
                GenerateFeedback.convert_notebooks(converter)
                is_finished[number] = True
