"""What the autograder must know that the course in the zip does not say."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from labproof.errors import LabproofError
from labproof.proof.identity import fold

FORMAT = 1
MANIFEST_FILE = "bundle.json"
COURSE_FOLDER = "course"


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    assignment: str
    minutes: int  # after which Gradescope stops the autograder, and gives a zero
    id_decides: bool  # whether a wrong id could give a wrong score
    ids_by_email: dict[str, str]  # each address is folded

    @classmethod
    def read(cls, folder: Path) -> Self:
        manifest = cls.model_validate_json((folder / MANIFEST_FILE).read_bytes())
        if manifest.format != FORMAT:
            raise LabproofError(f"{MANIFEST_FILE} is from another labproof. Make the zip again.")
        return manifest

    def id_of(self, email: str) -> str | None:
        return self.ids_by_email.get(fold(email))
