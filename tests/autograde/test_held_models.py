"""A kernel gets a model that is loaded already only where a real load would give the same."""

import json

import pytest
from nbformat.v4 import new_code_cell

from labproof.autograde.judge import preloaded
from labproof.labs.minilm import MODEL
from support.courses import Course, answer, check, locked
from support.sealed import SEALED

# A real load reads the model's settings, which Python's audit hook sees.
OPENING = """
import json, sys, torch, transformers
reads = []
sys.addaudithook(lambda event, given: event == 'open' and 'config.json' in str(given[0]) and reads.append(1))
path = {path!r}
def load_later():
    return transformers.BertModel.from_pretrained(path)
"""
LOAD = "model = transformers.BertModel.from_pretrained(path)"
REPORT = """
import builtins
print(json.dumps({
    'was_loaded': bool(reads),
    'weight': next(model.parameters()).flatten()[0].item(),
    'layer': type(model.base_model.pooler).__name__,
    'traces': [name for name in vars(builtins) if 'pretrained' in name] + get_ipython().ast_transformers,
}))
"""
OWN_LAYER = """
from transformers.models.bert import modeling_bert
class OwnPooler(modeling_bert.BertPooler): pass
modeling_bert.BertPooler = OwnPooler
"""
DRAWS_A_NUMBER = """
finish = transformers.BertModel.post_init
transformers.BertModel.post_init = lambda self: (torch.rand(1, device='cpu'), finish(self))
"""
SPOILS = "next(model.parameters()).data.fill_(7)"
OPENINGS = {
    "hw": LOAD,
    "patched": OWN_LAYER + LOAD,
    "drawn": "model = transformers.BertForSequenceClassification.from_pretrained(path)",
    "drawing": DRAWS_A_NUMBER + LOAD,
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The folder of a tiny BERT, and its first weight."""
    from transformers import BertConfig, BertModel

    sizes = {"hidden_size": 8, "intermediate_size": 8, "vocab_size": 9, "num_attention_heads": 1}
    model = BertModel(BertConfig(num_hidden_layers=1, pad_token_id=None, **sizes))
    folder = tmp_path_factory.mktemp("model")
    model.save_pretrained(folder)
    return str(folder), next(model.parameters()).flatten()[0].item()


@pytest.fixture(scope="module")
def course(tmp_path_factory, saved):
    path, _ = saved
    notebooks = {
        name: [
            locked("opening", OPENING.format(path=path)),
            locked("load", load),
            answer("code", "x = 1"),
            locked("report", REPORT),
            check("test", "assert x == 1", 1),
        ]
        for name, load in OPENINGS.items()
    }
    config = f"{SEALED}c.LabProof.readable = [{path!r}]\nc.LabProof.jobs = 1"
    course = Course.make(tmp_path_factory.mktemp("held"), notebooks.pop("hw"), config, **notebooks)
    course.submit("a-spoiler", course.handout(code=SPOILS))
    for name in OPENINGS:
        course.submit("plain", course.handout(name, code="x = 1"), f"{name}.ipynb")
    course.submit("again", course.handout(code=f"{SPOILS}\n{LOAD}"))
    course.submit("later", course.handout(code=f"{OWN_LAYER}\nmodel = load_later()"))
    first = course.handout(code="x = 1")
    first.cells.insert(0, new_code_cell(OWN_LAYER))
    course.submit("first", first)
    course.submit("module", course.handout(code="x = 1"))
    course.submit("module", "", "helper.py")
    course.autograde()
    return course


def report(course, student, notebook="hw"):
    return json.loads(Course(course.root, notebook=notebook).printed(student, "report"))


def test_an_opening_cell_gets_the_held_model_as_it_was_saved(course, saved):
    assert report(course, "a-spoiler")["weight"] == 7
    assert report(course, "plain") == {
        "was_loaded": False,
        "weight": saved[1],
        "layer": "BertPooler",
        "traces": [],
    }


def test_a_students_own_load_is_a_real_one(course, saved):
    seen = report(course, "again")
    assert (seen["was_loaded"], seen["weight"]) == (True, saved[1])


@pytest.mark.parametrize("student", ["first", "later"])
def test_a_load_after_a_students_code_shows_what_that_changed(course, student):
    assert report(course, student)["layer"] == "OwnPooler"


def test_a_module_that_the_student_brings_means_a_real_load(course):
    assert report(course, "module")["was_loaded"]


def test_a_load_that_the_instructors_code_has_changed_is_a_real_one(course):
    assert report(course, "plain", "patched")["layer"] == "OwnPooler"


@pytest.mark.parametrize("notebook", ["drawn", "drawing"])
def test_a_load_that_draws_weights_or_any_number_is_a_real_one(course, notebook):
    assert report(course, "plain", notebook)["was_loaded"]


def test_a_held_model_computes_what_a_real_load_does_to_the_last_bit():
    import torch
    from transformers import AutoModel

    path = str(MODEL.fetch())
    call = preloaded.described(AutoModel, (path,), {})
    preloaded.load_ahead(call)
    held, real = preloaded.take(call), AutoModel.from_pretrained(path)
    assert preloaded.fingerprint(held) == preloaded.fingerprint(real)
    for ours, theirs in zip(held.parameters(), real.parameters(), strict=True):
        assert ours.data_ptr() % 64 == theirs.data_ptr() % 64
    for length in (1, 3, 20):
        tokens = torch.arange(1000, 1000 + length)[None]
        assert all(map(torch.equal, held(tokens)[:2], real(tokens)[:2]))
