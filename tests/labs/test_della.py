"""The parts of lab `della`. NLLB and MADLAD are tiny models with random weights, from their configs."""

from contextlib import suppress
from pathlib import Path

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from labproof.errors import LabproofError
from labproof.labs.della import LAB, find_language, prompting_for, proof_parts, scoring
from labproof.labs.della.corpus import Line, read_corpus
from labproof.labs.della.journal import Journal, _held
from labproof.labs.della.runs import earlier_speeds
from labproof.lesson.pretrained import SMOLLM
from labproof.proof.identity import Identity

EN, DE = find_language("English"), find_language("deu_Latn")
LINES = [Line("Yes, please.", "Ja, bitte."), Line('A "cafe"', "Ein Café")]
SMALL = {"d_model": 16, "decoder_start_token_id": 2, "eos_token_id": 2, "pad_token_id": 1}


def corpus(content, name="c.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_corpus(name, EN, DE)


@pytest.mark.parametrize(
    "content",
    [
        'source,reference\n"Yes, please.","Ja, bitte."\n"A ""cafe""",Ein Café\n',
        '\ufeffMy corpus\r\n\r\nid;German;English \r\n1;Ja, bitte.;Yes,  please.\r\n;;\r\n2;Ein Cafe\u0301;"A ""cafe"""',
        '```csv\nen,de\n"\x1b[32mYes, please.\x1b[0m","Ja, bitte.\0"\n"A ""cafe""",Ein Café\n```\n',
        'EN\tDE\nYes, please.\tJa, bitte.\nA "cafe"\tEin Café\n',
        '{"text": "Yes, please.", "target": "Ja, bitte."}\n\n{"translation": {"de": "Ein Café", "en": "A \\"cafe\\""}}',
    ],
)
def test_a_corpus_as_people_save_it(content):
    assert corpus(content) == LINES


def test_one_column_keeps_its_commas():
    assert corpus('text\nYes, please; now\n"Quoted, this"\n"Go," he said\n') == [
        Line("Yes, please; now"),
        Line("Quoted, this"),
        Line('"Go," he said'),
    ]
    assert corpus('en\tde\n"Go," he said\t"Geh"!\n') == [Line('"Go," he said', '"Geh"!')]


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("a,b\n1,2", "nothing called en, english, source or text"),
        ("source,reference\nYes, please.,Ja", "line 2 has more cells"),
        ("source,reference\n,Ja", "line 2 has no sentence"),
        ("source\n", "no lines"),
        ("source\n" + "x" * 2001, "line 2 is over 2,000"),
        ('source,reference\n"Open quote,Ja\nNext,Nein\n', "quote"),
        ("source\ncafé".encode("cp1252"), "not UTF-8"),
        ('{"text": "a"}\n[1]', "line 2 is no JSON object"),
        ('{"text": 5}', "line 1 has no sentence"),
    ],
)
def test_a_bad_corpus_is_named(content, says):
    with pytest.raises(LabproofError, match=says):
        corpus(content)


@given(st.lists(st.sampled_from(["text", "de", *',;\t"\n\r{}:[] aé\0', '"text"', "\\ud800"])))
def test_any_corpus_is_read_or_refused(parts):
    for start in ("text\n", "en,de\n", '{"text":'):
        with suppress(LabproofError):
            assert all(line.source for line in corpus(start + "".join(parts)))


def test_runs_at_the_same_time_have_a_journal_each(monkeypatch, tmp_path):
    monkeypatch.setenv("LABPROOF_HOME", str(tmp_path))
    Journal("work", "cpu").record(["a"], lambda batch: ["A"])
    with next(tmp_path.glob("della/*.jsonl")).open("a") as file:
        file.write('{"format": 1, "pai')  # as a kill leaves it
    Journal("work", "cpu").record(["b"], lambda batch: ["B"])
    assert Journal("work", "gpu").done == {"a": "A", "b": "B"}, "the cell was run again"
    assert Journal("other work", "cpu").done == {}
    another_process = dict(_held)
    _held.clear()
    assert Journal("work", "cpu").done == {}
    assert another_process


def test_only_the_students_own_runs_of_the_same_work_are_compared():
    for name, student, sentence in [
        ("cpu", "me", "a"),
        ("theirs", "you", "a"),
        ("other", "me", "b"),
    ]:
        Path("runs", name).mkdir(parents=True)
        proof = LAB.prove(
            Identity(student),
            {"sentence": sentence},
            [1.0],
            backend="cpu fp32",
            measured={"lines_per_second": 2.5},
        )
        Path("runs", name, "proof.txt").write_text(proof)
    assert earlier_speeds("runs", Identity("ME"), {"sentence": "a"}) == {"cpu: cpu fp32": 2.5}


def nllb():
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *"abcdefghijklmnopqrstuvwxyzT."]
    tokenizer = transformers.NllbTokenizer(
        vocab={piece: n for n, piece in enumerate(pieces)}, merges=[]
    )
    sizes = {
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 8))
    }
    return tokenizer, transformers.M2M100Config(vocab_size=len(tokenizer), **SMALL, **sizes)


def madlad():
    tokenizer = transformers.AutoTokenizer.from_pretrained(LAB.model.fetch())
    tokenizer.add_tokens(["<2en>", "<2de>"])
    return tokenizer, transformers.T5Config(
        vocab_size=len(tokenizer), num_layers=1, d_ff=8, d_kv=4, **SMALL
    )


def chat():
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM.fetch())
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "head_dim": 8,
    }
    return tokenizer, transformers.HunYuanDenseV1Config(vocab_size=len(tokenizer), **sizes)


@pytest.mark.parametrize(
    ("family", "shows"), [(nllb, "eng_Latn"), (madlad, "<2de>"), (chat, "into German")]
)
def test_each_family_is_told_the_languages_and_scores_its_own_choice_best(family, shows):
    tokenizer, config = family()
    torch.manual_seed(0)
    loader = (
        transformers.AutoModelForSeq2SeqLM
        if config.is_encoder_decoder
        else transformers.AutoModelForCausalLM
    )
    model, prompting = loader.from_config(config).eval(), prompting_for(config, tokenizer, EN, DE)
    assert prompting.family == family.__name__

    def generate(*sentences):
        batch = tokenizer(prompting.prompts(sentences), **prompting.tokenizer_options)
        return batch, model.generate(**batch, **prompting.generate_options, max_new_tokens=5)

    batch, output = generate("a cat.", "a much longer sentence than that one.")
    assert shows in tokenizer.decode(batch["input_ids"][0])
    alone = prompting.answers(*generate("a cat.")[::-1])[0].tolist()
    assert prompting.answers(output, batch)[0].tolist()[: len(alone)] == alone, (
        "padding changes nothing"
    )
    if family is nllb:
        assert tokenizer.decode(output[0, 1]) == "deu_Latn"
    tokens = [
        int(word)
        for word in proof_parts(model, prompting, Identity("a"), "a cat.", EN, DE)[0][
            "own_tokens"
        ].split()
    ]
    assert scoring.regret(scoring.logits_for(model, prompting, "a cat.", tokens), tokens) < 1e-4


def test_a_language_that_the_model_lacks():
    tokenizer, config = madlad()
    with pytest.raises(LabproofError, match="no language <2yo>"):
        prompting_for(config, tokenizer, EN, find_language("yo"))
    with pytest.raises(LabproofError, match="T5 translates only from English"):
        prompting_for(config, transformers.AutoTokenizer.from_pretrained(LAB.model.fetch()), DE, EN)
    with pytest.raises(LabproofError, match="Did you mean 'german'"):
        find_language("Germna")
