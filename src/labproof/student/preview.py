"""What a student is told of their grade before the grader has run."""

from dataclasses import dataclass, field

from labproof.lesson.marks import points_here


@dataclass(frozen=True)
class Part:
    """One graded cell."""

    title: str
    won: float = 0.0
    checked: float = 0.0  # the points that can be checked here
    later: float = 0.0  # and those that only the grader or a person can give
    details: str = ""  # why points were lost or must wait
    needs_mending: bool = False

    @property
    def _sign(self) -> str:
        if self.needs_mending:
            return "[mend]"
        return "[ok]" if self.checked else "[later]"

    def __str__(self) -> str:
        figures = [f"{self.won:g} of {self.checked:g}"] if self.checked else []
        if self.later:
            figures.append(f"{self.later:g} later")
        heading = f"{self._sign} {self.title}"
        if figures:
            heading += f" ({'; '.join(figures)})"
        return "\n    ".join([heading, *self.details.splitlines()])


@dataclass(frozen=True)
class Preview:
    parts: list[Part] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    proof_would_fail: bool = False
    failure: str = ""  # why nothing could be checked

    @property
    def headline(self) -> str:
        if self.failure:
            return f"It could not be checked here. {self.failure}"
        return points_here(
            won=sum(part.won for part in self.parts),
            checked=sum(part.checked for part in self.parts),
            later=sum(part.later for part in self.parts),
        )

    @property
    def needs_mending(self) -> bool:
        return bool(self.failure) or any(part.needs_mending for part in self.parts)

    @property
    def details(self) -> str:
        return "\n".join([*map(str, self.parts), *self.notes])
