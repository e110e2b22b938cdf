"""What a job asks for, in words that both schedulers can be told."""

import math
import re
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from labproof.errors import LabproofError
from labproof.sites.profiles.text_types import Line, Word
from labproof.system.checked import Checked

_NUMBER = r"(?P<number>\d{1,9}(?:\.\d{1,9})?) ?"
_CLOCK = re.compile(r"(?:(?P<d>\d{1,3})-)?(?P<h>\d{1,4}):(?P<m>\d\d):(?P<s>\d\d)")
_SPAN = _NUMBER + r"(?P<unit>d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) ?"
_SIZE = re.compile(_NUMBER + "(?P<unit>[mgt])(?:i?b)?")
# Both by the first letter of a unit.
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_MEGABYTES = {"m": 1, "g": 2**10, "t": 2**20}


def _seconds(value: object) -> int:
    """Read a time such as "1h30m" or "01:30:00"."""
    text = str(value).strip().lower()
    total = 0.0
    if clock := _CLOCK.fullmatch(text):
        for letter, count in clock.groupdict(default="0").items():
            total += int(count) * _SECONDS[letter]
    elif re.fullmatch(f"(?:{_SPAN})+", text):
        for span in re.finditer(_SPAN, text):
            letter = span["unit"][0]
            total += float(span["number"]) * _SECONDS[letter]
    if total == 0:  # a bare 30 is minutes to Slurm and seconds to PBS
        raise ValueError('give a time with its unit, such as "30m", "2h" or "01:30:00"')
    return math.ceil(total)


def _megabytes(value: object) -> int:
    """Read a size such as "8G" or "500 MB"."""
    size = _SIZE.fullmatch(str(value).strip().lower())
    if not size or float(size["number"]) == 0:
        raise ValueError('give a size with its unit, such as "8G" or "500M"')
    return math.ceil(float(size["number"]) * _MEGABYTES[size["unit"]])


Megabytes = Annotated[int, BeforeValidator(_megabytes)]


class Resources(Checked):
    """What one task asks for: a `[nodes.KIND]` table of a profile."""

    cores: int = Field(default=1, ge=1)
    time: Annotated[int, BeforeValidator(_seconds)] = 1800  # in seconds
    memory: Megabytes = 0  # 0 leaves it to the site
    memory_per_core: Megabytes = 0
    gpus: int = Field(default=0, ge=0)
    groq: bool = False  # its nodes have Groq cards, whatever the scheduler is told
    devices: dict[Word, int] = Field(default_factory=dict)
    queue: Word = ""
    constraint: Line = ""
    options: tuple[Line, ...] = ()  # in the scheduler's own words
    fixed: bool = False  # the site sets cores, memory and GPUs

    @model_validator(mode="after")
    def _one_kind_of_memory(self) -> Self:
        if self.memory and self.memory_per_core:
            raise ValueError("give memory or memory_per_core, not both")
        return self

    @property
    def clock(self) -> str:
        """The time limit as HH:MM:SS."""
        minutes, seconds = divmod(self.time, 60)
        hours, minutes = divmod(minutes, 60)
        return f"{hours:02}:{minutes:02}:{seconds:02}"

    @property
    def megabytes(self) -> int:
        """The task's whole memory, or 0 if that is left to the site."""
        return self.memory or self.memory_per_core * self.cores

    @property
    def has_groq_cards(self) -> bool:
        return self.groq or self.devices.get("groq_accelerator", 0) > 0

    def changed(self, **given: object) -> "Resources":
        """Return a copy with the values that were typed on a command line. None changes nothing."""
        typed = Resources.of({key: value for key, value in given.items() if value is not None})
        changes = {key: getattr(typed, key) for key in typed.model_fields_set}
        if self.fixed and ("cores" in changes or "memory" in changes):
            raise LabproofError(
                "This kind of node comes with fixed cores and memory. Choose another kind."
            )
        if self.fixed and changes.get("gpus", self.gpus) != self.gpus:
            raise LabproofError(
                f"This kind of node always comes with gpus = {self.gpus}. Choose another kind."
            )
        if "memory" in changes:
            changes["memory_per_core"] = 0
        return self.model_copy(update=changes)


def size_text(megabytes: int) -> str:
    """Return a size such as 8G or 500M."""
    return f"{megabytes // 1024}G" if megabytes % 1024 == 0 else f"{megabytes}M"
