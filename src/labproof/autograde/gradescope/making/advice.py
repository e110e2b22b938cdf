"""What the instructor must set in Gradescope, and what the autograder there cannot do."""

from collections.abc import Iterator, Sequence

from labproof.autograde.gradescope.making.assignment import Assignment
from labproof.autograde.gradescope.making.config_file import GradingConfig, other_languages
from labproof.autograde.gradescope.making.packages import REQUIREMENTS_FILE, Packages
from labproof.course.authoring.stamp import unbuilt_warning
from labproof.course.grades.inputs import Inputs
from labproof.course.grades.lateness import Lateness
from labproof.course.layout import CONFIG_FILE

_MOST_NAMED = 10


def what_to_set(assignment: Assignment, packages: Packages, minutes: int) -> Iterator[str]:
    yield f"Set the autograder's points to {assignment.automatic_points:g}."
    if cells := assignment.marked_by_hand:
        names = ", ".join(f"{name} ({cell.max_score:g})" for name, cell in cells)
        yield f"Enable manual grading, and add a question for each written answer: {names}."
    yield (
        f"Set the timeout to {minutes} minutes or more. The autograder stops itself before that, "
        "because Gradescope's own timeout gives a zero."
    )
    if {"torch", "jax"} & set(packages.requirements):
        yield "Choose a container with 3 GB of memory or more."
    if assignment.course.rules_of(assignment.name).groups:
        yield "Enable group submission. Only members who are added there get the score."


def limits(assignment: Assignment) -> Iterator[str]:
    yield (
        "Student code runs in namespaces if the container allows them, and otherwise as another "
        "user. Either way it cannot read the solutions or write the results, but as another user "
        "it has the network. Each run's output for staff says which it had, or that it had neither."
    )
    if not assignment.layout.config.LabProof.get("sealed"):
        yield (
            "The tests are NOT sealed, so student code can read a hidden test as it runs, and fake "
            "its result. To stop that, set c.LabProof.sealed = True and make the zip again."
        )
    yield (
        "A submission that cannot be graded, or whose test or proof waits for a person, gets no "
        "score. Gradescope may list it as failed or as 0, so look at those before you publish."
    )
    lateness = Lateness(assignment.layout, assignment.course, assignment.name, assignment.rows.due)
    if lateness.has_policy:
        yield (
            "The course's late penalty is NOT taken off, because the due date and the extensions "
            "are Gradescope's. Apply it once, to the grades that you export from there."
        )
    if attempts := assignment.course.rules_of(assignment.name).attempts_per_day:
        yield (
            f"After {attempts} attempts in a day, work is still graded and counts, but its result "
            "is shown only after the due date."
        )
    if assignment.proof_labs:
        yield "Each submission is graded alone, so two that show the same run are not noticed."


def warnings(assignment: Assignment, config: GradingConfig, packages: Packages) -> Iterator[str]:
    options = assignment.layout.config.LabProof
    if outdated := Inputs(assignment.layout, assignment.course, assignment.rows).source_warning:
        yield outdated
    if unbuilt := unbuilt_warning(assignment.source):
        yield unbuilt
    if voided := sorted(question.cell for question in assignment.voided):
        yield f"Voided here, and still counted there: {_some_of(voided)}. Set its points to 0."
    if packages.not_found:
        yield (
            f"No package from an index provides {_some_of(packages.not_found)} here. If students "
            f"do not hand that in, name its package in the course's {REQUIREMENTS_FILE}."
        )
    if languages := other_languages(assignment):
        yield f"setup.sh installs no kernel for {_some_of(sorted(languages))}. Add that to it."
    for name in ("readable", "environment", "gpu"):
        if options.get(name):
            yield f"c.LabProof.{name} is left out, since what it names is on this machine."
    if options.get("isolation") == "required":
        yield (
            'c.LabProof.isolation is "required", so nothing is graded unless the container allows '
            'namespaces, which is unlikely. With "auto", student code runs as another user.'
        )
    if config.from_code:
        yield (
            f"The zip holds your {CONFIG_FILE}, because c.{config.from_code[0]} is code. That "
            "file runs on Gradescope too, so keep passwords out of it."
        )


def unknown_students(students: Sequence[str]) -> str:
    return (
        f"The roster has no e-mail address of their own for {_some_of(students)}, so they get no "
        "score. Run `nbgrader db student add ID --email ADDRESS` with the one that Gradescope "
        "knows, and make the zip again."
    )


def _some_of(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_MOST_NAMED])
    return f"{shown} and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else shown
