"""What is drawn for each student, and how the grader recomputes their proof."""

import numpy as np

from labproof.lesson.drawn_numbers import drawn_array
from labproof.lesson.lab import Lab
from labproof.proof.digest import compare


def draw(who):
    """The student's own part, as the text that their proof shows."""
    return f"scores from seed {who.draw('example seed', range(10**9))}"


def drawn_input(who):
    return 4 * drawn_array(draw(who), 2, 64)


def recompute(proof):
    """Runs in the grader. Whatever is in `proof.inputs` is the student's word: check it."""
    powers = np.exp(drawn_input(proof.who))
    return compare(proof, powers / powers.sum(axis=1, keepdims=True), tolerance=0.03)


LAB = Lab("example", draw, recompute)
