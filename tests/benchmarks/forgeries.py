"""How honest and forged MiniLM proofs are judged, and how far each is from the recomputation."""

import re
from collections import Counter

from support.forgeries import verdicts


def run():
    print("| proof | verdicts | distance |\n|---|---|---|")
    for kind, found in verdicts(500).items():
        distances = [float(m[1]) for v in found if (m := re.search(r"distance of (\S+)", v.found))]
        span = f"{min(distances)} to {max(distances)}" if distances else "not recomputed"
        print(f"| {kind} | {dict(Counter(v.outcome.value for v in found))} | {span} |")
