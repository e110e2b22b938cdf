"""The verdict on each saved lab's proof. It is kept, because a recomputation loads a model."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from labproof.course.fingerprints import value_hash
from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.lesson.groups import GroupList
from labproof.proof.block import render
from labproof.proof.files.document import Document
from labproof.proof.verdict import Outcome
from labproof.student.fresh_process import in_a_fresh_process
from labproof.student.proofs import last_proofs_in, places_of_proofs
from labproof.student.verdicts import NotJudged, verdict_on

FORMAT = 1
_FILE = ".labproof-verdicts.json"  # deleting it loses nothing


class LabVerdict(BaseModel):
    outcome: Outcome | None  # None if this machine cannot tell
    reason: str


class _Kept(BaseModel):
    format: int = FORMAT
    verdicts: dict[str, LabVerdict] = {}  # by `SavedProof.key`


@dataclass(frozen=True)
class SavedProof:
    """The latest proof of a lab, from its saved notebook or a run, and whose it should be."""

    lab: str
    notebook: Path
    block: str
    student: str
    groups: GroupList  # of the homework that asks for it

    @property
    def key(self) -> str:
        who = self.groups.course.identity(self.groups.id_for(self.student))
        return value_hash([self.block, who.seed().hex()])


def saved_proof(lab: str, notebook: Path, student: str, groups: GroupList) -> SavedProof | None:
    workspace = notebook.parents[1]
    proofs = last_proofs_in([notebook, *places_of_proofs(workspace, lab)], lab)
    return SavedProof(lab, notebook, render(proofs[-1]), student, groups) if proofs else None


def known_verdicts(workspace: Path) -> dict[str, LabVerdict]:
    try:
        return _Kept.model_validate_json((workspace / _FILE).read_bytes()).verdicts
    except (OSError, ValueError):
        return {}


def judge_new_proofs(workspace: Path, proofs: list[SavedProof]) -> dict[str, LabVerdict]:
    """Return the verdict on each proof, by its key."""
    known = known_verdicts(workspace)
    verdicts = {proof.key: known[proof.key] for proof in proofs if proof.key in known}
    if new := [proof for proof in proofs if proof.key not in known]:
        verdicts |= in_a_fresh_process(_judge, new)
        # What could not be judged is tried again next time.
        judged = {key: verdict for key, verdict in verdicts.items() if verdict.outcome}
        write_atomically(workspace / _FILE, _Kept(verdicts=judged).model_dump_json())
    return verdicts


def _judge(proofs: list[SavedProof]) -> dict[str, LabVerdict]:
    return {proof.key: _verdict(proof) for proof in proofs}


def _verdict(proof: SavedProof) -> LabVerdict:
    document = Document(proof.notebook.name, proof.block)
    folder = proof.notebook.parent
    try:
        verdict = verdict_on([document], proof.lab, folder, proof.student, proof.groups)
    except LabproofError as error:
        verdict = NotJudged(str(error))
    if isinstance(verdict, NotJudged):
        return LabVerdict(outcome=None, reason=verdict.reason)
    summary, _expected, _found, next_step = verdict.reasons
    return LabVerdict(outcome=verdict.outcome, reason=f"{summary} {next_step}")
