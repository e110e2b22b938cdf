"""The syntax that PBS and Slurm scripts share: directives, their options, and then commands."""

import getopt
import re
import shlex
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from labproof.lesson.job_scripts.request import Command, Refused

MAX_CHARACTERS = 100_000


@dataclass(frozen=True)
class ScriptParts:
    directives: list[str]  # each line, without its #PBS or #SBATCH
    commands: tuple[Command, ...]


def as_file(text: str) -> str:
    """Return a script without the indent and the empty first line that a Python string gives it."""
    if len(text) > MAX_CHARACTERS:
        raise Refused(f"it is over {MAX_CHARACTERS:,} characters")
    lines = text.removeprefix("\ufeff").splitlines()
    text = "\n".join(lines).strip("\n")
    if text.startswith("#"):
        # The first line may stand right behind the quotes, and the others further in.
        first_line, _, rest = text.partition("\n")
        text = f"{first_line}\n{textwrap.dedent(rest)}"
    else:
        text = textwrap.dedent(text)
    return text.strip() + "\n"


def split_script(text: str, marker: str) -> ScriptParts:
    """Split a script into directives, which begin with the pattern `marker`, and commands.

    As for the schedulers, a directive below the first command is only a comment.
    """
    lines = as_file(text).split("\n")
    directives: list[str] = []
    for index, line in enumerate(lines):
        if line.strip() and not line.lstrip().startswith("#"):
            return ScriptParts(directives, commands=_commands_in(lines[index:]))
        if marked := re.match(marker, line):
            directives.append(line[marked.end() :])
    return ScriptParts(directives, commands=())


def words_of(directive: str, *, comments: bool) -> list[str]:
    """Split a directive as a shell would. With `comments`, a # ends it."""
    try:
        return shlex.split(directive, comments=comments)
    except ValueError:
        raise Refused(f"a quote is not closed in {directive.strip()!r}") from None


def read_options(words: list[str], short: str, long: Iterable[str] = ()) -> list[tuple[str, str]]:
    """Return each option's flag and value. `short` and `long` are written as for getopt."""
    try:
        options, rest = getopt.getopt(words, short, list(long))
    except getopt.GetoptError as error:
        raise Refused(error.msg) from None
    if rest:
        raise Refused(f"{rest[0]!r} is no option")
    return options


def whole_number(text: str, option: str) -> int:
    """Return an option's value as a number, or refuse the script."""
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise Refused(f"{option} takes a whole number, not {text!r}")
    return int(text)


def _commands_in(lines: list[str]) -> tuple[Command, ...]:
    continued_lines = "\n".join(lines).replace("\\\n", " ").split("\n")
    commands = []
    for line in continued_lines:
        without_comment = re.sub(r"(^|\s)#.*", "", line)
        without_braces = re.sub(r"\$\{(\w+)\}", r"$\1", without_comment)
        for command in re.split(r"&&|\|\||;", without_braces):
            if words := command.replace('"', "").split():
                commands.append(tuple(_usual_spelling(word) for word in words))
    return tuple(commands)


def _usual_spelling(word: str) -> str:
    word = word.removeprefix("./")
    if "$" in word:  # single quotes keep a variable from being expanded, so they matter here
        return word
    return word.strip("'")
