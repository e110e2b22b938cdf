"""What the things that a student handed in show."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from labproof.errors import LabproofError
from labproof.proof.files.document import Document
from labproof.proof.files.walk import documents_in, documents_of
from labproof.proof.logs import others
from labproof.proof.logs.groq_run import GroqRun
from labproof.proof.logs.groqflow import find_runs, read_state
from labproof.proof.logs.jobs import LoggedJob, find_jobs
from labproof.proof.logs.terminal import plain_text
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks_in_plain_text
from labproof.proof.verdict import Verdict
from labproof.system.listing import is_file_within, list_files
from labproof.system.packages import MissingPackage, require

MAX_PICTURES = 20

_PATH_SEARCH_LENGTH = 2000
_PATH = re.compile(
    r"""(?<![\w/\\:.~$-])  # not in the middle of a word or a URL
    (?: (?:~|\$HOME|\.\.?|[A-Z]:)? (?:[/\\][\w.+-]++){2,}+  # a path of two parts or more
      | [\w.~/\\+-]{1,200} \.(?:log|txt|out|o\d+|png|jpe?g|pdf)\b  # the name of a likely file
    )""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Evidence:
    """What one document shows, or why it was not read."""

    source: str  # the document's name
    blocks: tuple[Proof | Verdict, ...] = ()  # a verdict stands for a block that is damaged
    runs: tuple[GroqRun, ...] = ()
    jobs: tuple[LoggedJob, ...] = ()
    llama_timings: dict[str, list[float]] = field(default_factory=dict)
    jax_devices: dict[str, int] = field(default_factory=dict)
    accelerator: str = ""  # one that the kit has no lab for
    paths: tuple[str, ...] = ()  # files that are named in place of being shown
    unreadable: str = ""  # what is wrong with the document, such as "a damaged picture"
    missing_package: str = ""  # the line that says what must be installed to read it
    empty: bool = False
    by_ocr: bool = False
    from_notebook: bool = False

    @property
    def was_read(self) -> bool:
        return not self.unreadable and not self.missing_package

    @property
    def kind(self) -> str:
        """The most telling thing in the document, by the name that `labproof inspect` prints."""
        if self.blocks:
            return "proof"
        if self.runs:
            return "groqflow"
        if self.llama_timings:
            return "llama.cpp"
        if self.jax_devices:
            return "jax"
        if self.jobs:
            return self.jobs[0].scheduler
        return "other"


def examine(documents: Iterable[Document]) -> Iterator[Evidence]:
    """Yield what each document shows.

    Pictures come last: OCR is slow, and a caller that has its proof need not wait for it.
    """
    pictures: list[Document] = []
    first_too_many = None
    for document in documents:
        if document.problem or document.missing_package:
            yield Evidence(
                document.name,
                unreadable=document.problem,
                missing_package=document.missing_package,
            )
        elif not document.picture:
            yield _examine_text(document)
        elif len(pictures) < MAX_PICTURES:
            pictures.append(document)
        elif first_too_many is None:
            first_too_many = document
    for document in pictures:
        evidence = _examine_picture(document)
        # Only OCR can tell that a picture which a cell showed holds no proof.
        shows_nothing = evidence.kind == "other" and not evidence.missing_package
        if not (document.is_incidental and shows_nothing):
            yield evidence
    if first_too_many:
        yield Evidence(first_too_many.name, unreadable=f"more than {MAX_PICTURES} pictures")


def read_path(path: Path) -> list[Evidence]:
    """Return the evidence in a folder, or in a file and the files beside it that it names.

    The list is never empty.
    """
    if path.is_dir():
        evidence = list(examine(documents_in(path, list_files(path).sizes)))
        return evidence or [Evidence(path.name, empty=True)]
    evidence = list(examine(documents_of(path)))
    folder = path.absolute().parent.resolve()
    named = _named_files(evidence, folder) - {path.resolve()}
    names = [str(file.relative_to(folder)) for file in sorted(named)]
    return evidence + list(examine(documents_in(folder, names)))


def _named_files(evidence: Sequence[Evidence], folder: Path) -> set[Path]:
    """Return the files within `folder` that the evidence names, by path or by last part."""
    names = set()
    for item in evidence:
        for path in item.paths:
            names.update([path, PureWindowsPath(path).name])
    targets = [Path(os.path.realpath(folder / name)) for name in names]
    return {file for file in targets if is_file_within(file, folder)}


def _examine_text(document: Document) -> Evidence:
    text = plain_text(document.text)
    cached_run = read_state(text) if document.is_yaml else None
    evidence = replace(
        _read_tool_output(document.name, text),
        blocks=tuple(find_blocks_in_plain_text(text)),
        runs=(cached_run,) if cached_run else tuple(find_runs(text)),
        from_notebook=document.from_notebook,
    )
    if evidence.kind != "other":
        return evidence
    if "\0" in text:
        return Evidence(document.name, unreadable="binary data, or text that is not saved as UTF-8")
    paths = _PATH.findall(text[:_PATH_SEARCH_LENGTH]) if document.is_answer else []
    return replace(evidence, paths=tuple(paths), empty=not text.strip())


def _examine_picture(document: Document) -> Evidence:
    try:
        require("rapidocr", "onnxruntime", "PIL")
    except MissingPackage as error:
        return Evidence(document.name, missing_package=str(error))

    from labproof.proof.pictures.screenshot import Screenshot

    try:
        screenshot = Screenshot(document.picture)
    except LabproofError as error:
        return Evidence(document.name, unreadable=str(error))
    return replace(
        _read_tool_output(document.name, screenshot.text()),
        blocks=tuple(screenshot.blocks()),
        runs=tuple(screenshot.runs()),
        by_ocr=True,
    )


def _read_tool_output(source: str, text: str) -> Evidence:
    """Return what schedulers and tools other than GroqFlow printed in the text."""
    return Evidence(
        source,
        jobs=tuple(find_jobs(text)),
        llama_timings=others.llama_timings(text),
        jax_devices=others.jax_devices(text),
        accelerator=others.other_accelerator(text),
    )
