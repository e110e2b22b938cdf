"""The instructor's files, in the form in which the judge gets them."""

import base64
import hashlib
from dataclasses import dataclass
from importlib.util import decode_source
from typing import Self

from labproof.autograde.grading.homework import Homework
from labproof.course.fingerprints import file_hash
from labproof.errors import LabproofError
from labproof.settings import PRIVATE_FOLDER

MOST_PRIVATE_MB = 100
MOST_PRIVATE_FILES = 500  # the judge holds each one open


@dataclass(frozen=True)
class GivenFiles:
    """Each is by its path in the working folder."""

    modules: dict[str, str]  # their text
    hashes: dict[str, str]  # of all files
    private_data: dict[str, str]  # in base64

    @classmethod
    def of(cls, homework: Homework) -> Self:
        _refuse_if_too_large(homework)
        modules = {}
        hashes = {}
        private_data = {}
        for name in [*homework.instructors_files, *homework.private_files]:
            path = homework.source_folder / name
            if name in homework.settings_files:
                hashes[name] = hashlib.sha256(homework.settings_files[name]).hexdigest()
            else:
                hashes[name] = file_hash(path)
            if path.suffix == ".py":
                try:
                    modules[name] = decode_source(path.read_bytes())
                except (SyntaxError, UnicodeDecodeError):
                    continue  # Python could not import it either
            elif name in homework.private_files:
                private_data[name] = base64.b64encode(path.read_bytes()).decode()
        return cls(modules, hashes, private_data)

    def without(self, names: set[str]) -> Self:
        modules = {name: text for name, text in self.modules.items() if name not in names}
        hashes = {name: digest for name, digest in self.hashes.items() if name not in names}
        return type(self)(modules, hashes, self.private_data)


def _refuse_if_too_large(homework: Homework) -> None:
    sizes = [(homework.source_folder / name).stat().st_size for name in homework.private_files]
    if sum(sizes) > MOST_PRIVATE_MB * 2**20 or len(sizes) > MOST_PRIVATE_FILES:
        raise LabproofError(
            f"Nothing was graded: {homework.source_folder / PRIVATE_FOLDER} holds over "
            f"{MOST_PRIVATE_MB} MB or {MOST_PRIVATE_FILES} files, and each student's judge gets a "
            "copy. Move what no test reads out of it."
        )
