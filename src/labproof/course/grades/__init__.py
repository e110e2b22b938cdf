"""Each student's grade, worked out from the gradebook, the records and the course's files.

    rows, inputs    what the gradebook holds, and what a result would be made from today
    adoption        results that the first release or stock nbgrader left
    term            that the course's grades are of the term in its file
    snapshot        all of those for one assignment, and whether a result is current
    verdicts        a proof's verdict after twins and review
    lateness        what being late costs
    scores          what each cell and notebook is worth
    grade           `grade_of`, the one function that gives a status and a score
    standings       its results for the whole course, as the export's rows

Nothing here writes, or imports nbgrader unless a course has a late plugin.
"""

from labproof.course.grades.grade import Status
from labproof.course.grades.standings import Question, Standing, questions, standings

__all__ = ["Question", "Standing", "Status", "questions", "standings"]
