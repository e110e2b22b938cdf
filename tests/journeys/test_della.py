"""Lab `della`."""

import csv
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from labproof.labs.della import LAB, find_language, prompting_for, proof_parts, scoring
from labproof.lesson.pretrained import load
from labproof.proof.identity import Identity
from support.commands import figures_after, printed, run_lab, wait_until
from support.proofs import altered, assert_forgeries_are_rejected, parsed, verdict_on

CORPUS_LINES = 96
LINES_IN_A_BATCH = 2  # of the run that is cut off, so that it has many batches to go
WHO = Identity("solution")
LANGUAGES = (find_language("en"), find_language("de"))


@dataclass(frozen=True)
class CutOffRun:
    home: Path
    exit_status: int
    output: str
    journal: Path
    lines_done: int


@dataclass(frozen=True)
class FinishedRun:
    proof: str
    output: str
    translations: list[dict[str, str]]


def batches_in(journal):
    return journal.read_text().count("\n")


@pytest.fixture(scope="module")
def cut_off(tmp_path_factory):
    """A run that is ended after three batches or so, as Slurm ends one at its time limit."""
    home = tmp_path_factory.mktemp("home")
    out = tmp_path_factory.mktemp("cut-off")
    command = ["labproof", "run", "della", "-p", "batch_size", str(LINES_IN_A_BATCH), "--out", out]

    def journals_under_way():
        return [path for path in home.glob("della/*.jsonl") if batches_in(path) >= 3]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LABPROOF_HOME", str(home))
        with subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL) as process:
            (journal,) = wait_until(journals_under_way)
            process.terminate()
    return CutOffRun(
        home=home,
        exit_status=process.returncode,
        output=printed(out / "della.ipynb"),
        journal=journal,
        lines_done=LINES_IN_A_BATCH * batches_in(journal),
    )


@pytest.fixture(scope="module")
def resumed(cut_off, tmp_path_factory):
    """The next run, with the default parameters."""
    with cut_off.journal.open("a") as file:
        file.write('{"format": 1, "pai')  # as a kill in the middle of a write leaves it
    out = tmp_path_factory.mktemp("resumed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LABPROOF_HOME", str(cut_off.home))
        patch.chdir(cut_off.home)
        proof, output = run_lab("della", out=out)
    with open(out / "translations.csv", encoding="utf-8-sig") as file:
        return FinishedRun(proof=proof, output=output, translations=list(csv.DictReader(file)))


def test_the_time_limit_ends_a_run_before_its_results(cut_off):
    assert cut_off.exit_status == 143
    assert "chrF" not in cut_off.output


def test_the_next_run_goes_on_where_it_stopped(cut_off, resumed):
    left = CORPUS_LINES - cut_off.lines_done
    assert left > 0
    assert f"{cut_off.lines_done} lines were done before, and {left} are left" in resumed.output


def test_a_finished_run_leaves_no_journal(cut_off, resumed):
    assert not cut_off.journal.exists()


def test_every_line_is_translated_once_and_in_order(resumed):
    assert len(resumed.translations) == CORPUS_LINES
    first = resumed.translations[0]
    assert first["translation"] == first["reference"] == "Die Bibliothek öffnet um neun."


def test_the_translations_are_good(resumed):
    assert figures_after("chrF", resumed.output)[0] > 80


def test_the_proof_is_verified_and_its_forgeries_are_not(resumed):
    without_its_end_token = parsed(resumed.proof).inputs["own_tokens"].removesuffix(" 1")
    assert_forgeries_are_rejected(
        resumed.proof,
        "della",
        {"own_translation": "Etwas anderes."},
        {"sentence": "The shop opens at nine."},
        {"target": "fr"},
        {"own_tokens": without_its_end_token},
        {"own_tokens": "9999999 1"},
    )


def test_a_model_that_the_grader_lacks_waits_for_a_person(resumed):
    assert verdict_on(altered(resumed.proof, model="someone/else"), "della").outcome == "review"


@pytest.fixture(scope="module")
def t5():
    return load(LAB.model, "AutoModelForSeq2SeqLM")


@pytest.fixture(scope="module")
def prompting(t5):
    return prompting_for(t5.config, load(LAB.model, "AutoTokenizer"), *LANGUAGES)


def test_a_translation_is_judged_by_its_score(t5, prompting, monkeypatch):
    """A forger who runs the model on a text of their own has a good digest, and still fails."""
    sentence = "The dog sleeps."
    forged_text = "Die Katze schläft."
    tokens = prompting.tokenizer(forged_text)["input_ids"]
    inputs, outputs = proof_parts(t5, prompting, WHO, sentence, *LANGUAGES)
    inputs["own_translation"] = forged_text
    inputs["own_tokens"] = " ".join(str(token) for token in tokens)
    outputs[0] = scoring.summary(scoring.logits_for(t5, prompting, sentence, tokens))
    forged = LAB.prove(WHO, inputs, outputs, backend="cpu", measured={})
    summary = verdict_on(forged, "della").summary
    assert summary == "The translation is not one that the model would choose."

    monkeypatch.setattr(scoring, "regret", lambda logits, tokens: 0.0)
    assert verdict_on(forged, "della").outcome == "verified", "only the score gives it away"


def test_an_honest_run_in_bf16_is_verified(t5, prompting):
    in_bf16 = type(t5).from_pretrained(LAB.model.fetch(), dtype="bfloat16")
    inputs, outputs = proof_parts(in_bf16, prompting, WHO, "The dog sleeps.", *LANGUAGES)
    proof = LAB.prove(WHO, inputs, outputs, backend="cpu", measured={})
    assert verdict_on(proof, "della").outcome == "verified"


@pytest.mark.slow
def test_a_real_chat_model_on_a_students_own_corpus(monkeypatch, tmp_path):
    monkeypatch.setenv("LABPROOF_HOME", str(tmp_path / "home"))
    Path("mine.jsonl").write_text(
        '{"en": "Good morning."}\n{"en": "The old bridge is closed today."}\n'
    )
    proof, output = run_lab(
        "della", model_name="HuggingFaceTB/SmolLM2-135M-Instruct", corpus="mine.jsonl", target="fr"
    )
    assert "Translate the following segment into French" in output
    assert verdict_on(proof, "della").outcome == "verified"
