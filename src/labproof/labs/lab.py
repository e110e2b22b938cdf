"""What every lab gives the rest of the kit."""

import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from numpy.typing import ArrayLike

from labproof.labs.shared.models import Model
from labproof.proof.block import render
from labproof.proof.digest import digest
from labproof.proof.identity import Identity
from labproof.proof.judge import Expected
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict
from labproof.settings import Course


@dataclass(frozen=True)
class Lab:
    name: str
    draw: Callable[[Identity], str]
    recompute: Callable[[Proof], Verdict]
    model: Model | None = None
    homework: str = ""
    groq_models: tuple[str, ...] = ()  # whose stock log counts, unless the course says otherwise

    def prove(
        self,
        who: Identity,
        inputs: Mapping[str, object],
        outputs: ArrayLike,
        *,
        backend: str,
        measured: Mapping[str, float],
    ) -> str:
        """The proof block for a run that has just ended."""
        proof = Proof(
            lab=self.name,
            who=who,
            model=self.model.repo if self.model else "none",
            revision=self.model.revision if self.model else "none",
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
        refusal = self.model.refuse(proof, self.name) if self.model else None
        return refusal or self.recompute(proof)
