"""What a stock log, with no proof block, earns."""

from collections.abc import Sequence
from dataclasses import replace

from labproof.proof.logs.groqflow import Run, bare
from labproof.proof.verdict import Outcome, Verdict

_RUN_THE_LAB = "run the lab and hand in the proof block that it prints"


def judge_runs(runs: Sequence[Run], models: Sequence[str]) -> Verdict:
    """`runs` are those of one log, in order. `models` are the ones that count."""
    judged = [(run, _judge_run(run, models)) for run in runs]
    good = [(run, verdict) for run, verdict in judged if verdict.accepted]
    if not good:
        # What a person should see comes first; then the last run that finished, or the last.
        run, verdict = max(
            reversed(judged),
            key=lambda pair: (pair[1].outcome is Outcome.REVIEW, pair[0].outcome == "succeeded"),
        )
        return replace(verdict, lines=run.excerpt)
    (run, verdict), last = good[-1], runs[-1]
    marks = tuple(f"Groq IPS {each.figures.ips:.2f}" for each, _ in good if each.figures)
    if last.outcome != "succeeded":
        verdict = Verdict.review(
            "One run finished, but the last one did not.",
            expected="that the run with your own input finished",
            found=f"a finished run, then {_ending(last)}",
            next_step="hand in a log that ends with the finished run",
        )
        return replace(verdict, lines=f"{run.excerpt}\n[...]\n{last.excerpt}")
    return replace(verdict, lines=run.excerpt, runs=marks)


def _judge_run(run: Run, models: Sequence[str]) -> Verdict:
    expected = f"a finished Groq run of {' or '.join(models)}" if models else "a proof block"

    def verdict(outcome: Outcome, summary: str, found: str, step: str = _RUN_THE_LAB) -> Verdict:
        return Verdict(outcome, summary, expected, found, step)

    if run.unsure:
        summary, found = (
            "The figures could not be read for certain.",
            "a table that OCR is unsure of",
        )
        return verdict(Outcome.REVIEW, summary, found, "hand in the log as text")
    if not run.figures:
        if run.outcome == "failed":
            step = "mend the cause, run it again and hand in the new log"
            return verdict(Outcome.REJECTED, "The run failed.", _ending(run), step)
        if run.printed_more:
            found = "a build, then output that is not the result table"
            return verdict(Outcome.REVIEW, "The log may show an inference.", found)
        summary = "The model was compiled, but no inference finished."
        return verdict(Outcome.REJECTED, summary, _ending(run), "let the run reach its table")
    figures = f"{run.figures.ips:.2f} IPS at {run.figures.latency_ms:.2f} ms (quoted from the log)"
    if run.is_handout:
        summary = "This is the published sample output."
        return verdict(Outcome.REJECTED, summary, f"the handout's own {figures}")
    if not run.figures.agree:
        found = f"{figures}, though latency is always 1000/IPS"
        return verdict(Outcome.REVIEW, "The figures contradict each other.", found)
    if not run.model and not any(bare(model) in bare(run.name) for model in models) and models:
        found = f"a finished run of a build called {run.name!r}" if run.name else "a table alone"
        return verdict(Outcome.REVIEW, "The log does not show which model ran.", found)
    if not any(bare(model) == bare(run.model) or not run.model for model in models):
        return verdict(
            Outcome.REJECTED, "The run is of another model.", f"a run of {run.model or run.name}"
        )
    found = f"a run of {run.model or run.name} with {figures}"
    step = "nothing, though only a proof block can show your own input"
    return verdict(Outcome.EVIDENCED, "The log shows a finished run.", found, step)


def _ending(run: Run) -> str:
    return f"one that ended with: {run.cause}" if run.cause else "one that stops before its table"
