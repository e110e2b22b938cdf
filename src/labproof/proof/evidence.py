"""What the things that a student handed in show."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from labproof.errors import LabproofError
from labproof.proof.files.archives import Budget
from labproof.proof.files.document import Document
from labproof.proof.files.walk import documents_in, documents_of
from labproof.proof.logs import others
from labproof.proof.logs.groqflow import Run, find_runs, read_state
from labproof.proof.logs.jobs import Job, find_jobs
from labproof.proof.logs.terminal import plain_text
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.proof.verdict import Verdict
from labproof.system.listing import list_files

MAX_PICTURES = 20
_PATH = re.compile(
    r"(?<![\w/\\:.~$-])(?:(?:~|\$HOME|\.\.?|[A-Z]:)?(?:[/\\][\w.+-]++){2,}+"
    r"|[\w.~/\\+-]{1,200}\.(?:log|txt|out|o\d+|png|jpe?g|pdf)\b)"
)


@dataclass(frozen=True)
class Evidence:
    """What one document shows. `unreadable` says why it could not be read, if so."""

    source: str
    blocks: tuple[Proof | Verdict, ...] = ()
    runs: tuple[Run, ...] = ()
    jobs: tuple[Job, ...] = ()
    llama_timings: dict[str, list[float]] = field(default_factory=dict)
    jax_devices: dict[str, int] = field(default_factory=dict)
    accelerator: str = ""  # one that the kit has no lab for
    paths: tuple[str, ...] = ()  # files that are named in place of being shown
    unreadable: str = ""
    empty: bool = False
    by_ocr: bool = False

    @property
    def kind(self) -> str:
        kinds = {
            "proof": self.blocks,
            "groqflow": self.runs,
            "llama.cpp": self.llama_timings,
            "jax": self.jax_devices,
        } | {job.scheduler: True for job in self.jobs}
        return next((kind for kind, found in kinds.items() if found), "other")


def examine(documents: Iterable[Document]) -> Iterator[Evidence]:
    """Pictures come last: OCR is slow, and a caller that has its proof need not wait for it."""
    pictures: list[Document] = []
    for document in documents:
        if document.problem:
            yield Evidence(document.name, unreadable=document.problem)
        elif not document.picture:
            yield _from_text(document)
        elif len(pictures) <= MAX_PICTURES:
            pictures.append(document)
    for document in pictures[:MAX_PICTURES]:
        evidence = _from_picture(document)
        if evidence.kind != "other" or not document.is_incidental:
            yield evidence
    if len(pictures) > MAX_PICTURES:
        yield Evidence(pictures[-1].name, unreadable=f"more than {MAX_PICTURES} pictures")


def read_path(path: Path) -> list[Evidence]:
    """A file or a folder, and the files beside it that it names."""
    if path.is_dir():
        return list(examine(documents_in(path, list_files(path).sizes))) or [
            Evidence(path.name, empty=True)
        ]
    found = list(examine(documents_of(path, path.name, Budget())))
    folder = path.absolute().parent.resolve()
    named = {n for item in found for p in item.paths for n in (p, PureWindowsPath(p).name)}
    beside = {Path(os.path.realpath(folder / name)) for name in named} - {path.resolve()}
    names = [
        str(p.relative_to(folder))
        for p in sorted(beside)
        if p.is_relative_to(folder) and os.path.isfile(p)
    ]
    return found + list(examine(documents_in(folder, names)))


def _from_text(document: Document) -> Evidence:
    text = plain_text(document.text)
    state = read_state(text) if document.name.endswith((".yaml", ".yml")) else None
    runs = [state] if state else find_runs(text)
    evidence = _stock(document.name, text, blocks=find_blocks(text), runs=runs)
    if evidence.kind != "other":
        return evidence
    if "\0" in text:
        return Evidence(document.name, unreadable="binary data, or text that is not saved as UTF-8")
    paths = _PATH.findall(text[:2000]) if document.is_answer else []
    return replace(evidence, paths=tuple(paths), empty=not text.strip())


def _from_picture(document: Document) -> Evidence:
    from labproof.proof.pictures.screenshot import Screenshot

    try:
        shot = Screenshot(document.picture)
    except LabproofError as error:
        return Evidence(document.name, unreadable=str(error))
    return replace(_stock(document.name, shot.text(), shot.blocks(), shot.runs()), by_ocr=True)


def _stock(
    name: str, text: str, blocks: Iterable[Proof | Verdict], runs: Iterable[Run]
) -> Evidence:
    return Evidence(
        name,
        blocks=tuple(blocks),
        runs=tuple(runs),
        jobs=tuple(find_jobs(text)),
        llama_timings=others.llama_timings(text),
        jax_devices=others.jax_devices(text),
        accelerator=others.other_accelerator(text),
    )
