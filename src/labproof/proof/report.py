"""What `labproof inspect` says: everything found, with no verdict."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from labproof.proof.block import render
from labproof.proof.evidence import Evidence
from labproof.proof.masking import mask
from labproof.proof.record import Proof

_KINDS = ("proof", "groqflow", "llama.cpp", "jax", "pbs", "slurm", "other")


def report(evidence: Sequence[Evidence]) -> dict[str, Any]:
    proofs = _proofs(evidence)
    runs = [(item.source, run) for item in evidence for run in item.runs]
    sure = [run for _, run in runs if not run.unsure]
    return {
        "kind": min((item.kind for item in evidence), key=_KINDS.index),
        "groq_ips": [run.figures.ips for run in sure if run.figures],
        "last_run": _last_run(evidence),
        "handout_sample": any(run.is_handout for run in sure),
        "proofs": [_fields(proof) for proof in proofs],
        "groq_runs": [
            {
                "source": source,
                "build": run.name,
                "model": run.model,
                "outcome": run.outcome,
                "cause": mask(run.cause),
                "figures": asdict(run.figures) if run.figures and not run.unsure else None,
            }
            for source, run in runs
        ],
        "jobs": [asdict(job) for item in evidence for job in item.jobs],
        "llama_tokens_per_second": [item.llama_timings for item in evidence if item.llama_timings],
        "jax_devices": [item.jax_devices for item in evidence if item.jax_devices],
        "problems": _problems(evidence),
    }


def describe(evidence: Sequence[Evidence]) -> str:
    facts = report(evidence)
    lines = [f"kind: {facts['kind']}; last run: {facts['last_run']}"]
    for run in facts["groq_runs"]:
        detail = f"{run['figures']['ips']} IPS (quoted)" if run["figures"] else run["cause"]
        name = run["model"] or run["build"] or "an unknown model"
        lines.append(f"GroqFlow run of {name} in {run['source']}: {run['outcome']} {detail}")
    if facts["handout_sample"]:
        lines.append("It holds the published sample output.")
    lines += [
        f"{j['scheduler']} job {j['id']}: {j['ended'] or 'no ending shown'}" for j in facts["jobs"]
    ]
    lines += [
        f"llama.cpp tokens a second (quoted): {each}" for each in facts["llama_tokens_per_second"]
    ]
    lines += [f"JAX devices: {each}" for each in facts["jax_devices"]]
    return "\n".join([*lines, *map(render, _proofs(evidence)), *facts["problems"]])


def _proofs(evidence: Sequence[Evidence]) -> list[Proof]:
    proofs: list[Proof] = []
    for found in (found for item in evidence for found in item.blocks):
        if isinstance(found, Proof) and found not in proofs:
            proofs.append(found)
    return proofs


def _last_run(evidence: Sequence[Evidence]) -> str:
    if _proofs(evidence):
        return "succeeded"
    if runs := [run for item in evidence for run in item.runs]:
        return runs[-1].outcome
    if endings := [job.ended for item in evidence for job in item.jobs if job.ended]:
        return "succeeded" if endings[-1] == "completed" else "failed"
    return "succeeded" if any(item.llama_timings for item in evidence) else "none"


def _problems(evidence: Sequence[Evidence]) -> list[str]:
    problems = []
    for item in evidence:
        problems += [
            " ".join(found.reasons) for found in item.blocks if not isinstance(found, Proof)
        ]
        if item.unreadable:
            problems.append(f"{item.source} could not be read: it is {item.unreadable}.")
        if any(run.unsure for run in item.runs):
            problems.append(f"OCR is unsure of figures in {item.source}, so they are left out.")
        if item.accelerator and not item.runs and not item.blocks:
            problems.append(f"{item.source} names another accelerator: {item.accelerator}.")
    if not problems and all(item.kind == "other" for item in evidence):
        state = "is empty" if all(item.empty for item in evidence) else "holds no proof and no run"
        problems.append(f"{evidence[0].source} {state}. A lab prints its proof in its last cell.")
    return list(dict.fromkeys(problems))


def _fields(proof: Proof) -> dict[str, Any]:
    fields = asdict(proof)
    return {**fields.pop("who"), **fields, "digest": proof.digest.hex()}
