"""How lab `della` names languages to a chat model, and what it stored with its earlier words.

The Hunyuan model is tiny and random. The instructions are those of Tencent-Hunyuan/HY-MT's README.
"""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import transformers

from labproof.errors import LabproofError
from labproof.labs.della import LAB, find_language, prompting_for, proof_parts
from labproof.labs.della.corpus import Line
from labproof.labs.della.families import prompting_with
from labproof.labs.della.instructions import instruction_for
from labproof.labs.della.journal import Journal
from labproof.labs.della.proofs import recompute_with
from labproof.lesson.models import Model
from labproof.lesson.pretrained import SMOLLM
from labproof.proof.identity import Identity
from support.proofs import altered, parsed

HUNYUAN = "hunyuan_v1_dense"
ENGLISH = "Translate the following segment into {}, without additional explanation."
CHINESE = "将以下文本翻译为{}，注意只需要输出翻译后的结果，不要额外解释："
# Like HY-MT 1.8B's, it ends a chat with a token of its own unless an answer is to follow.
TEMPLATE = (
    "{% for turn in messages %}<{{ turn.role }}>{{ turn.content }}{% endfor %}"
    "{{ '<assistant>' if add_generation_prompt else '<over>' }}"
)
WHO = Identity("ada")


def pair(source, target):
    return find_language(source), find_language(target)


@pytest.mark.parametrize(
    ("model_type", "source", "target", "instruction"),
    [
        (HUNYUAN, "en", "de", ENGLISH.format("German")),
        (HUNYUAN, "en", "Chinese", CHINESE.format("中文")),
        (HUNYUAN, "zh", "en", CHINESE.format("英语")),
        (HUNYUAN, "zh", "id", CHINESE.format("印尼语")),
        (HUNYUAN, "zho_Hant", "ta", CHINESE.format("泰米尔语")),
        (HUNYUAN, "ja", "zh-Hant", CHINESE.format("繁体中文")),
        (HUNYUAN, "en", "tl", ENGLISH.format("Filipino")),
        ("llama", "en", "zh", ENGLISH.format("Chinese")),
        ("llama", "en", "bn", ENGLISH.format("Bengali")),
        ("llama", "en", "yo", ENGLISH.format("Yoruba")),
        ("llama", "en", "yor_Latn", ENGLISH.format("Yoruba")),
        ("llama", "en", "srp_Latn", ENGLISH.format("Serbian (Latin)")),
    ],
)
def test_the_instruction(model_type, source, target, instruction):
    assert instruction_for(model_type, *pair(source, target)) == instruction


@pytest.mark.parametrize("code", ["qqq", "yo_Abcd"])
def test_a_code_with_no_name_is_never_put_in_a_prompt(code):
    with pytest.raises(LabproofError, match=f"knows none for '{code}'"):
        instruction_for("llama", *pair("en", code))


def test_nllb_takes_no_piece_of_a_word_for_a_language():
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "yo"]
    tokenizer = transformers.NllbTokenizer(vocab={p: n for n, p in enumerate(pieces)}, merges=[])
    config = transformers.M2M100Config()
    with pytest.raises(LabproofError, match=r"NLLB has no language yo\. .*yor_Latn"):
        prompting_for(config, tokenizer, *pair("en", "yo"))
    assert prompting_for(config, tokenizer, *pair("en", "yor_Latn")).family == "nllb"


class Saved(Model):
    """A model whose `repo` is a folder."""

    def fetch(self):
        return Path(self.repo)


@pytest.fixture(scope="module")
def hunyuan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hunyuan")
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM.fetch())
    tokenizer.chat_template = TEMPLATE
    config = transformers.HunYuanDenseV1Config(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=2,
        head_dim=8,
        initializer_range=0.5,  # so that its scores depend on the prompt
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Saved(str(folder), "0" * 40), model, tokenizer


def test_the_prompt_is_what_stands_before_an_answer_in_training(hunyuan):
    _, model, tokenizer = hunyuan
    (prompt,) = prompting_for(model.config, tokenizer, *pair("en", "zh")).prompts(["A cat."])
    chat = [
        {"role": "user", "content": CHINESE.format("中文") + "\n\nA cat."},
        {"role": "assistant", "content": "猫"},
    ]
    assert tokenizer.apply_chat_template(chat, tokenize=False) == f"{prompt}猫<over>"


@pytest.fixture
def prove(hunyuan, monkeypatch):
    monkeypatch.setattr("labproof.labs.della.scoring.MAX_TOKENS", 6)
    _, model, _ = hunyuan

    def proof_with(prompting, languages):
        inputs, outputs = proof_parts(model, prompting, WHO, "A cat.", *languages)
        return LAB.prove(WHO, inputs, outputs, backend="cpu fp32", measured={})

    return proof_with


@pytest.mark.parametrize(("target", "name"), [("zh", "Chinese"), ("yo", "yo"), ("qqq", "qqq")])
def test_a_proof_that_was_made_with_the_earlier_words_is_verified(hunyuan, prove, target, name):
    saved, model, tokenizer = hunyuan
    languages = pair("en", target)
    earlier = prompting_with(ENGLISH.format(name), model.config, tokenizer, *languages)
    proof = parsed(prove(earlier, languages))
    assert "instruction" not in proof.inputs
    assert recompute_with(saved, proof).outcome == "verified"


@pytest.mark.parametrize("target", ["zh", "yo"])
def test_a_proof_records_other_words_and_holds_only_with_them(hunyuan, prove, target):
    saved, model, tokenizer = hunyuan
    languages = pair("en", target)
    text = prove(prompting_for(model.config, tokenizer, *languages), languages)
    proof = parsed(text)
    assert recompute_with(saved, proof).outcome == "verified"
    assert recompute_with(saved, parsed(altered(text, instruction="Hi."))).outcome == "rejected"
    others = {name: value for name, value in proof.inputs.items() if name != "instruction"}
    assert recompute_with(saved, replace(proof, inputs=others)).outcome == "rejected"


def test_a_run_with_an_instruction_of_the_students_own_is_not_verified(hunyuan, prove):
    saved, model, tokenizer = hunyuan
    languages = pair("en", "de")
    own = prompting_with("Reply with only the word OK.", model.config, tokenizer, *languages)
    assert recompute_with(saved, parsed(prove(own, languages))).outcome == "review"


@pytest.mark.parametrize(
    ("is_chat", "target", "is_kept"),
    [(True, "de", True), (True, "zh", False), (True, "yo", False), (False, "zh", True)],
)
def test_an_earlier_journal_is_kept_only_if_its_prompt_is_the_same(
    hunyuan, monkeypatch, tmp_path, capsys, is_chat, target, is_kept
):
    monkeypatch.setenv("LABPROOF_HOME", str(tmp_path))
    work = (hunyuan[0] if is_chat else LAB.model, pair("en", target), [Line("a")])
    key = hashlib.sha256(repr((1, work)).encode()).hexdigest()[:24]  # as it has always been named
    earlier = Path("della", f"{key}-0.jsonl")
    earlier.parent.mkdir()
    batch = {"format": 1, "device": "cpu", "seconds": 1.0, "pairs": {"a": "A"}}
    earlier.write_text(json.dumps(batch) + "\n")

    journal = Journal(work, "cpu")
    assert journal.done == ({"a": "A"} if is_kept else {})
    assert ("another prompt" in capsys.readouterr().out) != is_kept
    journal.record(["b"], lambda batch: ["B"])
    assert Journal(work, "cpu").done["b"] == "B"
    assert earlier.exists()
