"""One readable piece of what was handed in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Document:
    """A text, a picture, or the reason that a file was not read."""

    name: str  # for people to read, such as "work.zip/report.pdf, page 2, picture 1"
    text: str = ""
    picture: bytes = b""
    problem: str = ""  # what is wrong with the file, such as "a damaged archive"
    missing_package: str = ""  # the line that says what must be installed to read it
    is_answer: bool = False  # short and the student's own, so a path in it stands for a file
    is_incidental: bool = False  # a picture that a cell showed, which may well be no screenshot
    is_yaml: bool = False  # so it may be the state file of a GroqFlow build
    from_notebook: bool = False  # its text holds a lesson's prose, or what cells printed
