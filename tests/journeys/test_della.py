"""Lab `della`."""

import csv
import subprocess
from pathlib import Path

import pytest

from labproof.labs.della import LAB, find_language, prompting_for, proof_parts, scoring
from labproof.lesson.pretrained import load
from labproof.proof.identity import Identity
from support.commands import figures_after, printed, run_lab, wait_until
from support.proofs import altered, assert_forgeries_are_rejected, parsed, verdict_on


@pytest.fixture(autouse=True)
def with_no_earlier_work(monkeypatch, tmp_path):
    monkeypatch.setenv("LABPROOF_HOME", str(tmp_path / "home"))


@pytest.mark.slow
def test_a_run_cut_off_goes_on_where_it_stopped(tmp_path):
    command = ["labproof", "run", "della", "-p", "batch_size", "2"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as first:
        (journal,) = wait_until(
            lambda: [
                p for p in tmp_path.glob("home/della/*.jsonl") if p.read_text().count("\n") >= 3
            ]
        )
        first.terminate()  # as Slurm does at the time limit
    done = 2 * journal.read_text().count("\n")
    assert (first.returncode, "chrF" in printed("labproof-out/della.ipynb")) == (143, False)
    with journal.open("a") as file:
        file.write('{"format": 1, "pai')

    _, said = run_lab("della")
    assert f"{done} lines were done before, and {96 - done} are left" in said
    assert Path("labproof-out/translations.csv").read_text().count("\n") == 97
    assert figures_after("chrF", said)[0] > 80
    assert not journal.exists()


def test_the_lab():
    proof, said = run_lab("della")
    with open("labproof-out/translations.csv", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 96
    assert rows[0]["translation"] == rows[0]["reference"] == "Die Bibliothek öffnet um neun."
    assert figures_after("chrF", said)[0] > 80

    edits = [
        {"own_translation": "Etwas anderes."},
        {"sentence": "The shop opens at nine."},
        {"target": "fr"},
    ]
    cut = {"own_tokens": parsed(proof).inputs["own_tokens"].removesuffix(" 1")}
    assert_forgeries_are_rejected(proof, "della", *edits, cut, {"own_tokens": "9999999 1"})
    assert verdict_on(altered(proof, model="someone/else"), "della").outcome == "review"


def test_a_translation_is_judged_by_its_score():
    """A forger who runs the model on a text of their own has a good digest, and still fails."""
    who, languages = Identity("solution"), (find_language("en"), find_language("de"))
    model, tokenizer = load(LAB.model, "AutoModelForSeq2SeqLM"), load(LAB.model, "AutoTokenizer")
    prompting, sentence = prompting_for(model.config, tokenizer, *languages), "The dog sleeps."
    inputs, outputs = proof_parts(model, prompting, who, sentence, *languages)
    text = "Die Katze schläft."
    tokens = tokenizer(text)["input_ids"]
    inputs |= {"own_translation": text, "own_tokens": " ".join(map(str, tokens))}
    outputs[0] = scoring.summary(scoring.logits_for(model, prompting, sentence, tokens))
    forged = LAB.prove(who, inputs, outputs, backend="cpu", measured={})
    assert (
        verdict_on(forged, "della").summary
        == "The translation is not one that the model would choose."
    )

    rough = type(model).from_pretrained(LAB.model.fetch(), dtype="bfloat16")
    honest = LAB.prove(
        who, *proof_parts(rough, prompting, who, sentence, *languages), backend="cpu", measured={}
    )
    assert verdict_on(honest, "della").outcome == "verified"


@pytest.mark.slow
def test_a_real_chat_model_on_a_students_own_corpus():
    Path("mine.jsonl").write_text(
        '{"en": "Good morning."}\n{"en": "The old bridge is closed today."}\n'
    )
    proof, said = run_lab(
        "della", model_name="HuggingFaceTB/SmolLM2-135M-Instruct", corpus="mine.jsonl", target="fr"
    )
    assert "Translate the following segment into French" in said
    assert verdict_on(proof, "della").outcome == "verified"
