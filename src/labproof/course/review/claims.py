"""Who is looking at which answers, so that no two markers are handed the same."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from labproof.errors import LabproofError

SECONDS_HELD = 10 * 60


@dataclass(frozen=True)
class Tab:
    """One loading of the marking screen. A marker may have several."""

    marker: str
    id: str


@dataclass(frozen=True)
class _Claim:
    rows: Collection[str]
    until: float


class Claims:
    """Each tab holds the answers on its screen, until it takes others or its time runs out."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._claims: dict[Tab, _Claim] = {}

    def of_others(self, tab: Tab) -> dict[str, Tab]:
        """Return the rows of the gradebook that the other tabs hold now."""
        now = self._clock()
        self._claims = {each: claim for each, claim in self._claims.items() if claim.until > now}
        others = [each for each in self._claims if each != tab]
        return {row: each for each in others for row in self._claims[each].rows}

    def take(self, rows: Collection[str], tab: Tab) -> None:
        """Claim these rows, or renew the claim. Raise if another marker has one of them.

        A marker may take them from another tab of their own, since a reload makes a new tab.
        """
        held = self.of_others(tab)
        holders = {held[row] for row in rows if row in held}
        for holder in holders:
            if holder.marker != tab.marker:
                raise LabproofError(f"{holder.marker} has this answer open. Go on to another.")
        for holder in holders:
            self.release(holder)
        self._claims[tab] = _Claim(rows, self._clock() + SECONDS_HELD)

    def release(self, tab: Tab) -> None:
        self._claims.pop(tab, None)
