"""Marks by hand, as ordinary manual grades and comments in the gradebook, with their history.

rubric      items and marks, and the comment that a student reads
scheme      a rubric from the mark scheme in a homework's source
stored      the rubrics and marks in the history
contents    what a person has put in one row of the gradebook
proofs      a decision on a doubtful proof
marking     `Marking`, which the review page and `labproof adjust` write through
"""

from labproof.course.history.rules import CellKey
from labproof.course.marking.marking import GraderIsRunning, Marking, Step
from labproof.course.marking.proofs import Decision
from labproof.course.marking.rubric import Item, Mark, Rubric
from labproof.course.marking.stored import carry_rubrics

__all__ = [
    "CellKey",
    "Decision",
    "GraderIsRunning",
    "Item",
    "Mark",
    "Marking",
    "Rubric",
    "Step",
    "carry_rubrics",
]
