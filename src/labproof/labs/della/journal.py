"""Finished batches, kept on disk, so that a run that is cut off loses none and repeats none."""

import hashlib
import itertools
import json
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from labproof import places
from labproof.errors import LabproofError
from labproof.labs.della.instructions import implied_instruction, instruction_for
from labproof.labs.della.languages import Language
from labproof.lesson.models import Model
from labproof.system.locks import FileLock, LockIsHeld, file_lock

FORMAT = 1
_LEAST_LINES_TIMED_AGAIN = 128
# By a work's key. A cell that is run again replaces its own journal, and must not find it locked.
_locks_of_this_process: dict[str, FileLock] = {}


@dataclass(frozen=True)
class _FinishedBatch:
    """One line of a journal."""

    format: int
    device: str
    seconds: float
    pairs: dict[str, str]  # each sentence's translation


class DeviceSpeed(NamedTuple):
    device: str
    lines_per_second: float


class Journal:
    """The translations so far, in `done`, and a file with one JSON line for each batch.

    `work` is all that decides the translations. A later run finds the file by its `repr`.
    """

    def __init__(self, work: object, device: str) -> None:
        key = _key_of(work)
        if instruction := _other_instruction(work):
            if _files_left(key):
                print("An earlier run used another prompt, so its translations are not used.")
            key = _key_of((work, instruction))
        self._device = device
        self._path = _claim_file(key)
        self._batches = _recover(self._path)
        self.done: dict[str, str] = {}
        for batch in self._batches:
            self.done.update(batch.pairs)
        self._earlier_batches = len(self._batches)
        self._unfinished: set[str] = set()

    def begin(self, sentences: Iterable[str], batch_size: int) -> list[str]:
        """Return the sentences that this run must translate, each once, and print why.

        If all were done before, a sample is done again, so that the run has a speed of its own.
        """
        distinct = list(dict.fromkeys(sentences))
        todo = [sentence for sentence in distinct if sentence not in self.done]
        print(f"{len(distinct) - len(todo)} lines were done before, and {len(todo)} are left")
        if not todo:
            count = min(
                len(distinct), batch_size * math.ceil(_LEAST_LINES_TIMED_AGAIN / batch_size)
            )
            todo = [distinct[number * len(distinct) // count] for number in range(count)]
            print(f"To measure this run's speed, {count} of them are translated again")
        if len(todo) < len(distinct):
            devices = ", ".join(sorted({batch.device for batch in self._batches}))
            print(f"{len(distinct) - len(todo)} translations are kept from runs on {devices}")
        self._unfinished = set(todo)
        return todo

    def record(
        self, sentences: Sequence[str], translate: Callable[[Sequence[str]], list[str]]
    ) -> None:
        """Translate one batch, and return once the result is safely on disk."""
        start = time.perf_counter()
        pairs = dict(zip(sentences, translate(sentences), strict=True))
        seconds = time.perf_counter() - start
        batch = _FinishedBatch(format=FORMAT, device=self._device, seconds=seconds, pairs=pairs)
        with self._path.open("a", encoding="ascii") as file:
            print(json.dumps(asdict(batch)), file=file, flush=True)
            os.fsync(file.fileno())
        self._batches.append(batch)
        self.done.update(pairs)
        self._unfinished.difference_update(pairs)

    def speed_of_this_run(self) -> DeviceSpeed:
        """Return the speed of this run's batches alone, or raise if it has not finished.

        Earlier batches never count: the file does not say with what settings they were made.
        """
        batches = self._batches[self._earlier_batches :]
        if self._unfinished or not batches:
            raise LabproofError(
                "The corpus is not finished. Run the cell that translates it again: it goes on "
                "from where it stopped."
            )
        return _speed_of(batches)

    def speed(self) -> DeviceSpeed:
        """Return the last device's speed over all its batches. Released notebooks call this."""
        device = self._batches[-1].device
        return _speed_of([batch for batch in self._batches if batch.device == device])

    def discard(self) -> None:
        """Delete the file once the results are saved, so that the next run is measured anew."""
        self._path.unlink(missing_ok=True)


def _key_of(work: object) -> str:
    return hashlib.sha256(repr((FORMAT, work)).encode()).hexdigest()[:24]


def _other_instruction(work: object) -> str:
    """Return the instruction for a chat model's work if it is not the implied one, or else "".

    It is worked out here because the copies of the lab that students have do not pass it.
    """
    match work:
        case (Model() as model, (Language() as source, Language() as target), _):
            from transformers import AutoConfig

            config = AutoConfig.from_pretrained(model.fetch(), trust_remote_code=False)
            if not config.is_encoder_decoder:
                instruction = instruction_for(config.model_type, source, target)
                if instruction != implied_instruction(target):
                    return instruction
    return ""


def _speed_of(batches: Sequence[_FinishedBatch]) -> DeviceSpeed:
    lines = sum(len(batch.pairs) for batch in batches)
    seconds = sum(batch.seconds for batch in batches)
    return DeviceSpeed(batches[-1].device, lines / seconds)


def _claim_file(key: str) -> Path:
    """Lock and return a file for this work. Runs at the same time get one each."""
    if key in _locks_of_this_process:
        _locks_of_this_process.pop(key).release()
    candidates = _candidate_files(key)
    while True:
        path = next(candidates)
        lock = file_lock(path.with_suffix(".lock"), wait_seconds=0)
        try:
            lock.acquire()
        except LockIsHeld:
            continue  # a living run has it
        _locks_of_this_process[key] = lock
        return path


def _folder() -> Path:
    return places.home() / "della"


def _files_left(key: str) -> list[Path]:
    return sorted(_folder().glob(f"{key}-*.jsonl"))


def _candidate_files(key: str) -> Iterator[Path]:
    """Yield the files that earlier runs left, and then new names without end."""
    folder = _folder()
    folder.mkdir(parents=True, exist_ok=True)
    yield from _files_left(key)
    for number in itertools.count():
        yield folder / f"{key}-{number}.jsonl"


def _recover(path: Path) -> list[_FinishedBatch]:
    """Return a file's batches, and cut off the line that a killed run left half written."""
    reader = TypeAdapter(_FinishedBatch)
    batches = []
    good_bytes = 0
    with path.open("a+b") as file:
        file.seek(0)
        for line in file:
            if not line.endswith(b"\n"):
                break
            try:
                batches.append(reader.validate_json(line))
            except ValidationError:
                break
            good_bytes += len(line)
        file.truncate(good_bytes)
    return batches
