"""How honest and forged MiniLM proofs are judged, and how far each is from the recomputation."""

import re
from collections import Counter

from support.forgeries import verdicts

CASES = 500


def run():
    print("| proof | verdicts | distance |\n|---|---|---|")
    for kind, of_this_kind in verdicts(CASES).items():
        outcomes = Counter(verdict.outcome.value for verdict in of_this_kind)
        print(f"| {kind} | {dict(outcomes)} | {_range_of_distances(of_this_kind)} |")


def _range_of_distances(of_one_kind):
    """Return the least and greatest of the distances that the students are told."""
    distances = []
    for verdict in of_one_kind:
        if told := re.search(r"distance of (\S+)", verdict.found):
            distances.append(float(told[1]))
    return f"{min(distances)} to {max(distances)}" if distances else "not recomputed"
