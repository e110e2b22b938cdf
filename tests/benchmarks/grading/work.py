"""Small homeworks, the answers that students take turns at, and courses made of them."""

from dataclasses import dataclass

from labproof.labs.minilm import MODEL
from support.courses import Course, answer, check, locked

LOAD = f"""
import torch, transformers
from transformers import AutoModel, AutoTokenizer
name, revision = {MODEL.repo!r}, {MODEL.revision!r}
tokenizer = AutoTokenizer.from_pretrained(name, revision=revision, local_files_only=True)
model = AutoModel.from_pretrained(name, revision=revision, local_files_only=True)
"""
POOL = """
def embed(text):
    with torch.no_grad():
        return model(**tokenizer(text, return_tensors="pt"))[0][0].{}(0)
"""
# Its row is longer than the model's 512 places. Like a student, it tries the function at once.
PADS_TOO_FAR = """
def embed(text):
    batch = tokenizer(text, padding="max_length", max_length=600, return_tensors="pt")
    with torch.no_grad():
        return model(**batch)[0][0].mean(0)

embed("Does it work?").shape
"""
# The numbers are the real model's, so the test fails unless its weights were loaded.
MEANING = """
found = embed("A cat sits.")
assert found.allclose(model(**tokenizer("A cat sits.", return_tensors="pt"))[0].mean(1)[0], atol=1e-4)
assert found[:5].allclose(torch.tensor([0.6707, -0.0715, 0.0622, 0.3549, -0.6384]), atol=1e-3)
"""
MINILM_CELLS = [
    locked("load", LOAD),
    answer("code", POOL.format("mean")),
    check("shape", "assert embed('Hello.').shape == (384,)", 1),
    check("meaning", MEANING.strip(), 2),
]


@dataclass(frozen=True)
class Work:
    cells: list
    answers: list[str]
    totals: tuple[int, ...] = (3, 3, 1)  # what each answer earns

    def answer_of(self, number):
        """No two students hand in the same text, so no result can serve for another."""
        return f"# By student {number}.\n{self.answers[number % len(self.answers)]}"

    def total_of(self, number):
        return self.totals[number % len(self.answers)]

    def course(self, root, size, **options):
        course = Course.make(root, self.cells, **options)
        for number in range(size):
            course.submit(f"s{number:04}", course.handout(code=self.answer_of(number)))
        return course

    def checked_scores(self, course, size):
        """Return each student's points by cell, once their totals are seen to be right."""
        scores = [cells for _, cells in sorted(course.rows().items())]
        totals = [sum(cells.values()) for cells in scores]
        assert totals == [self.total_of(number) for number in range(size)], totals
        return scores


WORK = {
    "minilm": Work(MINILM_CELLS, [POOL.format("mean"), POOL.format("mean"), POOL.format("amax")]),
    "trivial": Work(
        [
            answer("code", "def square(x): return x * x"),
            check("small", "assert square(2) == 4", 1),
            check("large", "assert square(9) == 81", 2),
        ],
        [
            "def square(x): return x * x",
            "def square(x): return x**2",
            "def square(x): return x + x",
        ],
    ),
    # The load is the student's own, so each kernel really does it.
    "loading": Work(
        [answer("code", LOAD + POOL.format("mean")), *MINILM_CELLS[2:]],
        [LOAD + POOL.format(pooling) for pooling in ("mean", "mean", "amax")],
    ),
    "raising": Work(
        MINILM_CELLS, [POOL.format("mean"), POOL.format("mean"), PADS_TOO_FAR], totals=(3, 3, 0)
    ),
}
