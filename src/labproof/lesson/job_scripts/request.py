"""What the two readers share."""

import getopt
import re
import shlex
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

MAX_CHARACTERS = 100_000


class Refused(Exception):
    """The scheduler would not take the script."""


@dataclass(frozen=True)
class Request:
    """Zero or empty where the script does not say."""

    nodes: int
    cores: int  # that one process may use
    memory_mb: float  # on a node
    seconds: int
    devices: Mapping[str, int]  # a GPU is "gpu"
    options: Mapping[str, str]  # each option by its full name
    commands: tuple[tuple[str, ...], ...]  # the words of each, in order

    def first(self, *words: str) -> int | None:
        """The place of the first command that holds all these words."""
        wanted = set(words)
        return next((n for n, each in enumerate(self.commands) if wanted <= set(each)), None)


def as_file(text: str) -> str:
    """A script without the indent and the first empty line that a Python string gives it."""
    if len(text) > MAX_CHARACTERS:
        raise Refused(f"it is over {MAX_CHARACTERS:,} characters")
    text = "\n".join(text.removeprefix("\ufeff").splitlines()).strip("\n")
    first, _, rest = text.partition("\n")
    # The first line may stand right behind the quotes, and the others further in.
    text = f"{first}\n{textwrap.dedent(rest)}" if first[:1] == "#" else textwrap.dedent(text)
    return text.strip() + "\n"


def split(text: str, directive: str) -> tuple[list[str], tuple[tuple[str, ...], ...]]:
    """The rest of each directive, and the commands. Directives end at the first command."""
    lines = as_file(text).split("\n")
    is_command = (line.strip() and not line.lstrip().startswith("#") for line in lines)
    body = next((number for number, found in enumerate(is_command) if found), len(lines))
    marks = (re.match(directive, line) for line in lines[:body])
    return [mark.string[mark.end() :] for mark in marks if mark], _commands(lines[body:])


def read_options(words: list[str], short: str, long: Iterable[str] = ()) -> list[tuple[str, str]]:
    try:
        options, rest = getopt.getopt(words, short, list(long))
    except getopt.GetoptError as error:
        raise Refused(error.msg) from None
    if rest:
        raise Refused(f"{rest[0]!r} is no option")
    return options


def words_of(line: str, comments: bool) -> list[str]:
    try:
        return shlex.split(line, comments=comments)
    except ValueError:
        raise Refused(f"a quote is not closed in {line.strip()!r}") from None


def count(text: str, name: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise Refused(f"{name} takes a whole number, not {text!r}")
    return int(text)


def _commands(lines: list[str]) -> tuple[tuple[str, ...], ...]:
    commands = []
    for line in "\n".join(lines).replace("\\\n", " ").split("\n"):
        line = re.sub(r"\$\{(\w+)\}", r"$\1", re.sub(r"(^|\s)#.*", "", line))
        for command in re.split(r"&&|\|\||;", line):
            words = (word.removeprefix("./") for word in command.replace('"', "").split())
            commands.append(tuple(word if "$" in word else word.strip("'") for word in words))
    return tuple(filter(None, commands))
