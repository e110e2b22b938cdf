"""One run of a GroqFlow script, and how to tell which model it ran."""

import re
from dataclasses import dataclass
from enum import StrEnum

from labproof.proof.logs.groq_table import Figures

# End-to-end IPS in the published lesson's own output: MiniLM, bert_tiny and ResNet-50.
HANDOUT_IPS = (2144.87, 17147.76, 2515.15)
# On-chip IPS is fixed by the compiler, so it names a model whatever the build is called.
_MODEL_BY_CHIP_IPS = {
    2620.58: "minilm",
    37576.72: "bert_tiny",
    23391.2: "bert_tiny",
    2985.4: "resnet50",
}
# The first that a build's name contains counts, so "bert" comes after the names that hold it.
_KNOWN_MODELS = (
    "minilm",
    "bert_tiny",
    "distilbert",
    "roberta",
    "bert",
    "resnet50",
    "gpt2",
    "electra",
    "deit",
    "googlenet",
    "mobilenet",
    "squeezenet",
    "yolo",
)


class RunOutcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    INCOMPLETE = "incomplete"


@dataclass(frozen=True)
class GroqRun:
    """What a log or a cache folder shows of one run."""

    outcome: RunOutcome
    name: str = ""  # of the build
    figures: Figures | None = None
    shows_build: bool = False  # that it ended well, or was found in the cache
    shows_inference: bool = False  # that it began on the chip
    shows_whole_table: bool = False  # the heading and the CPU's row, above the figures
    scored_by_spearman: bool = False  # as only the MiniLM script is
    printed_more: bool = False  # output of the student's own that may be an inference
    cause: str = ""  # of its failure
    excerpt: str = ""  # the lines that show the outcome
    unsure: bool = False  # OCR could not vouch for the figures

    @property
    def sure_figures(self) -> Figures | None:
        """The figures, unless OCR may have misread them."""
        return None if self.unsure else self.figures

    @property
    def is_handout(self) -> bool:
        return self.figures is not None and self.figures.ips in HANDOUT_IPS

    @property
    def model(self) -> str:
        """The model that ran, or "" if nothing tells. What it printed counts before its name."""
        if self.scored_by_spearman:
            return "minilm"
        if self.figures and self.figures.on_chip_ips in _MODEL_BY_CHIP_IPS:
            return _MODEL_BY_CHIP_IPS[self.figures.on_chip_ips]
        for model in _KNOWN_MODELS:
            if self.is_named_after(model):
                return model
        return ""

    def is_named_after(self, model: str) -> bool:
        """Tell whether the build's name contains the model's."""
        return fold_model_name(model) in fold_model_name(self.name)


def fold_model_name(name: str) -> str:
    """Return the form in which models' names are compared: "BERT-tiny" gives "berttiny"."""
    return re.sub(r"[\W_]", "", name.casefold())
