"""`nbgrader release_assignment`, refusing a handout whose tasks the grader would not draw."""

from pathlib import Path

from nbgrader.exchange.default import ExchangeReleaseAssignment

from labproof.course.group_list import has_current_list
from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.settings import COURSE_FILE, read_course


class ReleaseIfCurrent(ExchangeReleaseAssignment):  # type: ignore[misc]
    def init_src(self) -> None:
        super().init_src()
        files = [Path(self.src_path, COURSE_FILE), Path(self.coursedir.root, COURSE_FILE)]
        if not all(path.is_file() for path in files):
            return
        try:
            handouts, current = map(read_course, files)
            layout, name = Layout.of_coursedir(self.coursedir), self.coursedir.assignment_id
            has_the_groups = has_current_list(layout, name, Path(self.src_path))
        except LabproofError as error:
            self.fail(str(error))
        next_step = "Run `labproof update`, and release it again"
        if not handouts.draws_as(current):
            self.fail(
                f"The handout is for {handouts}, and {COURSE_FILE} now says {current}. Students "
                f"would be graded on tasks that they never saw. {next_step}."
            )
        if not has_the_groups or handouts.rules_of(name).groups != current.rules_of(name).groups:
            self.fail(f"The groups have changed since the handout was made. {next_step}.")
        if handouts != current:
            self.log.warning(
                "The handout has an older %s. %s with --force.", COURSE_FILE, next_step
            )
