"""What every lab gives the rest of the kit."""

import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from numpy.typing import ArrayLike

from labproof.errors import LabproofError, unknown
from labproof.lesson.claims import BadClaim
from labproof.lesson.models import Model, is_repo
from labproof.proof.block import render
from labproof.proof.digest import digest
from labproof.proof.identity import Identity
from labproof.proof.judge import Expected
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict
from labproof.settings import Course


@dataclass(frozen=True)
class Speed:
    """Which of a proof's measured figures says how fast the lab ran, for the class report."""

    figure: str = "median_ms"  # its name in `measured`
    label: str = "time for one call (ms)"


@dataclass(frozen=True)
class Lab:
    """All that the rest of the kit knows of one lab.

    `draw` gives a student's own part of the problem, as the text that their proof shows.
    `recompute` runs in the grader, on a proof whose id, drawn text and model are already checked.
    It computes the outputs again and returns the verdict, usually by `compare`. If it raises
    `BadClaim`, as `within` and `some_text` do, the proof is rejected.
    """

    name: str
    draw: Callable[[Identity], str]
    recompute: Callable[[Proof], Verdict]
    model: Model | None = None  # the one that a proof is for by default
    homework: str = ""  # the id of the homework that asks for its proof
    groq_models: tuple[str, ...] = ()  # whose stock log counts, unless the course says otherwise
    other_models: tuple[Model, ...] = ()  # that a parameter can choose instead
    takes_any_model: bool = False  # of the hub, which a grader must then have in the cache
    week: int = 0  # its place in the kit's order
    side_models: tuple[Model, ...] = ()  # that the lesson uses, and the proof does not
    environments: tuple[str, ...] = ()  # what it needs from env/
    title: str = ""  # on the start page
    minutes: int = 0  # that a student needs, on the start page
    speed: Speed = Speed()

    @property
    def default_models(self) -> tuple[Model, ...]:
        return (*([self.model] if self.model else []), *self.side_models)

    def model_named(self, name: str) -> Model:
        """By its name on the hub, or the part of that after the slash."""
        known = {each.repo: each for each in (self.model, *self.other_models) if each}
        for repo, model in known.items():
            if name.strip().lower() in (repo.lower(), repo.lower().partition("/")[2]):
                return model
        if self.takes_any_model and is_repo(name):
            return Model(name, "main")
        raise unknown("model", name, known)

    def prove(
        self,
        who: Identity,
        inputs: Mapping[str, object],
        outputs: ArrayLike,
        *,
        backend: str,
        measured: Mapping[str, float],
        model: Model | None = None,
    ) -> str:
        """The proof block for a run that has just ended."""
        model = model or self.model
        proof = Proof(
            lab=self.name,
            who=who,
            model=model.repo if model else "none",
            revision=model.revision if model else "none",
            inputs={name: str(value) for name, value in inputs.items()},
            drawn=self.draw(who),
            backend=backend,
            host=socket.gethostname().partition(".")[0],
            made=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            measured={name: f"{value:.5g}" for name, value in measured.items()},
            digest=b"",
        )
        return render(replace(proof, digest=digest(proof, outputs)))

    def expected_of(self, student: str, course: Course = Course()) -> Expected:  # noqa: B008
        models = course.models.get(self.name, self.groq_models)
        return Expected(self.name, course.identity(student), self._verify, models)

    def _verify(self, proof: Proof) -> Verdict:
        drawn = self.draw(proof.who)
        if proof.drawn != drawn:
            return Verdict.rejected(
                "The drawn part is not the one for this student id.",
                expected=repr(drawn),
                found=repr(proof.drawn[:200]),
                next_step="run the lab under your own id, and hand in its proof unchanged",
            )
        model = self.model
        with suppress(LabproofError):  # the lab's own model then refuses it
            model = self.model_named(proof.model)
        if model and (refusal := model.refuse(proof, self.name)):
            return refusal
        try:
            return self.recompute(proof)
        except BadClaim as error:
            return Verdict.rejected(
                "The proof's inputs are not ones that the lab accepts.",
                expected="the inputs that the lab prints",
                found=str(error)[:200].rstrip("."),
                next_step="run the lab again, and hand in its proof unchanged",
            )
