"""How alike two sets of fingerprints are, given what the rest of the class wrote.

A natural answer is told from one that was passed round only by how many have it, and by how long
it is. So a shared fingerprint weighs less the more students hold it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from labproof.course.similar.fingerprints import Fingerprints

LEAST_SHARED = 40  # fingerprints, which is about six lines of code
# Each student is compared with this many others, found among this many holders of their rarest
# fingerprints. So the time grows with the class, and not with its pairs.
MOST_PARTNERS = 20
_MOST_HOLDERS_VISITED = 3000


@dataclass(frozen=True)
class Likeness:
    shared: float  # the weight of the fingerprints that both have
    different: int  # the fingerprints that one has and the other lacks, on the side with fewer
    weights: Mapping[int, float]  # of each fingerprint that is not too common to count

    @property
    def share(self) -> float:
        return self.shared / (self.shared + self.different) if self.shared else 0.0


@dataclass(frozen=True)
class _Rule:
    """One way for two to be listed."""

    weights: Mapping[int, float]
    least_shared: int
    least_share: float

    def measure(self, both: Fingerprints, size: int) -> Likeness:
        """Return the likeness of some code of this size, of which the other side has `both`."""
        shared = sum(self.weights.get(fingerprint, 0.0) for fingerprint in both)
        return Likeness(shared, size - len(both), self.weights)

    def is_met_by(self, likeness: Likeness) -> bool:
        return likeness.shared >= self.least_shared and likeness.share >= self.least_share


class ClassIndex:
    """Which students hold each fingerprint."""

    def __init__(self, work: Mapping[str, Fingerprints]) -> None:
        self.work = work
        holders = defaultdict(list)
        for student, fingerprints in work.items():
            for fingerprint in fingerprints:
                holders[fingerprint].append(student)
        self._holders = dict(holders)

        # Blank handouts say nothing about what is natural.
        class_size = sum(1 for fingerprints in work.values() if fingerprints)
        wide = self._weights(_most_holders_of_a_whole_answer(class_size))
        narrow = self._weights(_most_holders_of_a_part(class_size))
        self._nearly_the_same = _Rule(wide, least_shared=50, least_share=0.8)
        self._mostly_the_same = _Rule(narrow, LEAST_SHARED, least_share=0.6)
        self._one_cell = _Rule(narrow, least_shared=50, least_share=0.9)

    def _weights(self, most_holders: float) -> dict[int, float]:
        """Weigh what one or two hold as 1, and less with each more. Leave out what is common."""
        return {
            fingerprint: 1 - max(len(holders) - 2, 0) / most_holders
            for fingerprint, holders in self._holders.items()
            if len(holders) <= most_holders
        }

    def likeness(
        self, first: Fingerprints, second: Fingerprints, cells: Iterable[Collection[int]]
    ) -> Likeness | None:
        """Return how alike the two are, or None if it is too little to list.

        A difference counts in full even in common code, since it shows that the two chose
        differently. Only the side with fewer counts, so padding a copy hides nothing.
        `cells` holds the fingerprints of each cell of both sides.
        """
        both = first & second
        size = min(len(first), len(second))
        whole = self._nearly_the_same.measure(both, size)
        if self._nearly_the_same.is_met_by(whole):
            return whole
        whole = self._mostly_the_same.measure(both, size)
        if self._mostly_the_same.is_met_by(whole):
            return whole
        if whole.shared < self._one_cell.least_shared:
            return None
        for cell in cells:
            if self._one_cell.is_met_by(self._one_cell.measure(both.intersection(cell), len(cell))):
                return whole
        return None

    def common_part(self, fingerprints: Fingerprints) -> Fingerprints:
        """Return those that too many students hold for any rule to count them."""
        return fingerprints.difference(self._nearly_the_same.weights)

    def pairs_to_compare(self) -> Iterator[tuple[str, str]]:
        """Yield each pair that may be alike, once."""
        seen = set()
        for student in self.work:
            for other in self._closest_to(student):
                pair = (min(student, other), max(student, other))
                if pair not in seen:
                    seen.add(pair)
                    yield pair

    def _closest_to(self, student: str) -> list[str]:
        counted = self._nearly_the_same.weights
        holder_lists = [self._holders[each] for each in self.work[student] if each in counted]
        in_common: Counter[str] = Counter()
        visited = 0
        for holders in sorted(holder_lists, key=len):
            if len(holders) > 1 and visited < _MOST_HOLDERS_VISITED:
                in_common.update(holders[:_MOST_HOLDERS_VISITED])
                visited += len(holders)
        del in_common[student]
        return [other for other, _ in in_common.most_common(MOST_PARTNERS)]


def _most_holders_of_a_whole_answer(class_size: int) -> float:
    """Half of the class, and more of a small one, where half is only a group of friends."""
    if class_size <= 9:
        return min(class_size, 6)
    if class_size <= 40:
        return min(class_size * 2 / 3, 20)
    return class_size / 2


def _most_holders_of_a_part(class_size: int) -> float:
    """A fifth of the class, and more of a small one."""
    if class_size <= 6:
        return 3
    if class_size <= 75:
        return min(class_size / 2, 15)
    return class_size / 5
