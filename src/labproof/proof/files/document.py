"""One readable piece of what was handed in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Document:
    """A text, a picture, or the reason that a file is neither."""

    name: str
    text: str = ""
    picture: bytes = b""
    problem: str = ""
    is_answer: bool = False  # short and the student's own, so a path in it stands for a file
    is_incidental: bool = False  # a picture that may well be no screenshot
    from_notebook: bool = False  # its text holds a lesson's prose, or what cells printed
