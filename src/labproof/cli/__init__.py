"""The `labproof` command. Each command imports what it needs when it runs, so help is quick."""

import os
import sysconfig

import click

from labproof.cli import (
    author,
    changes,
    classlist,
    doctor,
    gradescope,
    instructor,
    jobs,
    proofs,
    review,
    run,
    sites,
    student,
    tpu,
    watch,
)
from labproof.errors import LabproofError
from labproof.system.packages import missing_package
from labproof.system.platforms import print_in_utf8
from labproof.system.slow_imports import without_iri_grammar


class _BadInput(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    """Turns each error that a user can mend into one line and exit status 2."""

    def invoke(self, ctx: click.Context) -> object:
        try:
            with without_iri_grammar():
                return super().invoke(ctx)
        except LabproofError as error:
            raise _BadInput(str(error)) from error
        except ModuleNotFoundError as error:
            if missing := missing_package(error.name):
                raise _BadInput(str(missing)) from error
            raise
        except OSError as error:
            if not error.filename:
                raise
            raise _BadInput(
                f"{error.filename}: {error.strerror}. Check the path and its permissions."
            ) from error


@click.group(
    cls=_Commands,
    commands=[
        run.run,
        jobs.jobs,
        doctor.doctor,
        tpu.tpu,
        watch.watch,
        review.review,
        gradescope.gradescope,
        *student.COMMANDS,
        *sites.COMMANDS,
        *proofs.COMMANDS,
        *changes.COMMANDS,
        *classlist.COMMANDS,
        *instructor.COMMANDS,
        *author.COMMANDS,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="labproof")
def main() -> None:
    """Labs that print a proof, and a grader that recomputes it."""
    print_in_utf8()
    # nbgrader and Jupyter start their helpers by name, and the environment may not be activated.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
