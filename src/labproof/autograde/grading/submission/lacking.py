"""Telling a package that the grader lacks from a student's own mistake in an import."""

from nbformat import NotebookNode

from labproof.autograde.grading.runner import Runner
from labproof.autograde.notebook.failed_imports import FailedImport, failed_imports
from labproof.autograde.notebook.read import all_outputs
from labproof.system.packages import (
    KIT_ONLY,
    MissingPackage,
    missing_package,
    missing_package_named_in,
)


def lacking_package(notebook: NotebookNode, runner: Runner) -> str:
    """Say what to install if an import failed through no fault of the student's; else return "".

    That is so for a package of the whole kit. It is also so for any import while the source
    notebook lacks one: a cell stops at its first, so the source may need others too.
    """
    if runner.uses_this_python and (advice := _advice_from_labproof(notebook)):
        return advice
    all_failed = failed_imports(notebook)
    for failed in all_failed:
        missing = missing_package(failed.module) or missing_package_named_in(failed.message)
        if missing and runner.uses_this_python:
            return str(missing)
    if all_failed and runner.source_lacks:
        return _advice_for_the_source(runner.source_lacks[0], python=runner.kernel.argv[0])
    return ""


def _advice_from_labproof(notebook: NotebookNode) -> str:
    """Return the line with which labproof itself refused a cell for lack of a package, or "".

    Student code can raise any text, so one counts only if it is what this process would say too.
    """
    for output in all_outputs(notebook):
        if output.get("ename") == MissingPackage.__name__:
            for module in KIT_ONLY:
                missing = missing_package(module)
                if missing and str(missing) == output.evalue:
                    return str(missing)
    return ""


def _advice_for_the_source(failed: FailedImport, python: str) -> str:
    if failed.message:
        return (
            f"An import failed, and the source notebook fails with: {failed.message} "
            f"Install what it needs for {python}, and grade again."
        )
    return (
        f"An import failed, and the source notebook cannot import {failed.module}. Install that "
        f"for {python}, and grade again. If students are to write it, put your own in source/ and "
        "name it in c.Autograde.exclude_overwriting."
    )
