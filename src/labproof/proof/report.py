"""What `labproof inspect` says: everything found, with no verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from labproof.proof.block import render
from labproof.proof.evidence import Evidence
from labproof.proof.logs.groq_run import GroqRun
from labproof.proof.masking import mask
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict

_KINDS_MOST_TELLING_FIRST = ("proof", "groqflow", "llama.cpp", "jax", "pbs", "slurm", "other")


def report(evidence: Sequence[Evidence]) -> dict[str, object]:
    """Return the findings as `labproof inspect --json` prints them."""
    return {
        "kind": _kind(evidence),
        "groq_ips": [run.sure_figures.ips for run in _runs(evidence) if run.sure_figures],
        "last_run": _last_run(evidence),
        "handout_sample": _holds_handout(evidence),
        "proofs": [_proof_fields(proof) for proof in _distinct_proofs(evidence)],
        "groq_runs": [_run_fields(run, item.source) for item in evidence for run in item.runs],
        "jobs": [asdict(job) for item in evidence for job in item.jobs],
        "llama_tokens_per_second": [item.llama_timings for item in evidence if item.llama_timings],
        "jax_devices": [item.jax_devices for item in evidence if item.jax_devices],
        "problems": _problems(evidence),
    }


def describe(evidence: Sequence[Evidence]) -> str:
    """Return the findings as text for a person."""
    lines = [f"kind: {_kind(evidence)}; last run: {_last_run(evidence)}"]
    for item in evidence:
        lines += [_describe_run(run, item.source) for run in item.runs]
    if _holds_handout(evidence):
        lines.append("It holds the published sample output.")
    for item in evidence:
        for job in item.jobs:
            lines.append(f"{job.scheduler} job {job.id}: {job.ended or 'no ending shown'}")
    for item in evidence:
        if item.llama_timings:
            lines.append(f"llama.cpp tokens a second (quoted): {item.llama_timings}")
    for item in evidence:
        if item.jax_devices:
            lines.append(f"JAX devices: {item.jax_devices}")
    lines += [render(proof) for proof in _distinct_proofs(evidence)]
    lines += _problems(evidence)
    return "\n".join(lines)


def _kind(evidence: Sequence[Evidence]) -> str:
    return min((item.kind for item in evidence), key=_KINDS_MOST_TELLING_FIRST.index)


def _runs(evidence: Sequence[Evidence]) -> list[GroqRun]:
    return [run for item in evidence for run in item.runs]


def _holds_handout(evidence: Sequence[Evidence]) -> bool:
    return any(run.is_handout and not run.unsure for run in _runs(evidence))


def _distinct_proofs(evidence: Sequence[Evidence]) -> list[Proof]:
    proofs: list[Proof] = []
    for item in evidence:
        for found in item.blocks:
            if isinstance(found, Proof) and found not in proofs:
                proofs.append(found)
    return proofs


def _last_run(evidence: Sequence[Evidence]) -> str:
    if _distinct_proofs(evidence):
        return "succeeded"
    if runs := _runs(evidence):
        return runs[-1].outcome
    endings = [job.ended for item in evidence for job in item.jobs if job.ended]
    if endings:
        return "succeeded" if endings[-1] == "completed" else "failed"
    if any(item.llama_timings for item in evidence):
        return "succeeded"
    return "none"


def _problems(evidence: Sequence[Evidence]) -> list[str]:
    problems = [problem for item in evidence for problem in _problems_of(item)]
    if not problems and _kind(evidence) == "other":
        is_empty = all(item.empty for item in evidence)
        state = "is empty" if is_empty else "holds no proof and no run"
        problems.append(f"{evidence[0].source} {state}. A lab prints its proof in its last cell.")
    problems += [item.missing_package for item in evidence if item.missing_package]
    return list(dict.fromkeys(problems))  # each once, in order


def _problems_of(item: Evidence) -> Iterator[str]:
    for found in item.blocks:
        if isinstance(found, Verdict):
            yield " ".join(found.reasons)
    if item.unreadable:
        yield f"{item.source} could not be read: it is {item.unreadable}."
    if item.missing_package:
        yield f"{item.source} was not read, for want of a package."
    if any(run.unsure for run in item.runs):
        yield f"OCR is unsure of figures in {item.source}, so they are left out."
    if item.accelerator and not item.runs and not item.blocks:
        yield f"{item.source} names another accelerator: {item.accelerator}."


def _proof_fields(proof: Proof) -> dict[str, object]:
    """Return the proof as one flat object, with the student, course and term first."""
    fields = asdict(proof)
    identity = fields.pop("who")
    fields["digest"] = proof.digest.hex()
    return {**identity, **fields}


def _run_fields(run: GroqRun, source: str) -> dict[str, object]:
    return {
        "source": source,
        "build": run.name,
        "model": run.model,
        "outcome": run.outcome,
        "cause": mask(run.cause),
        "figures": asdict(run.sure_figures) if run.sure_figures else None,
    }


def _describe_run(run: GroqRun, source: str) -> str:
    name = run.model or run.name or "an unknown model"
    detail = f"{run.sure_figures.ips} IPS (quoted)" if run.sure_figures else mask(run.cause)
    return f"GroqFlow run of {name} in {source}: {run.outcome} {detail}"
