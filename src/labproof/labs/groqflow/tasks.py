"""The lab's four models: how each is fed, and what of its output a proof records."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labproof.errors import unknown
from labproof.lesson.drawn_numbers import drawn_array
from labproof.lesson.models import Model
from labproof.lesson.pretrained import GPT2, MINILM, MODEL_FILES, load

BERT = Model(
    "google-bert/bert-base-uncased",
    "86b5e0934494bd15c9632b12f734a8a67f723594",
    MODEL_FILES,
    440,
)
RESNET = Model(
    "microsoft/resnet-50", "34c2154c194f829b11125337b98c8f5f9965ff19", MODEL_FILES[:2], 103
)
_AUTO_CLASSES = {
    "text": "AutoModelForCausalLM",
    "embedding": "AutoModel",
    "image": "AutoModelForImageClassification",
}
_SIDE = 224
_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
Batch = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Task:
    name: str
    model: Model
    kind: str

    @property
    def tokenizer(self) -> Any:
        return load(self.model, "AutoTokenizer")

    def batch(self, text: str, length: int) -> Batch:
        """One row of the fixed shape. For an image model, a pattern drawn from the text."""
        if self.kind == "image":
            pattern = drawn_array(text, 1, 3, 14, 14).repeat(_SIDE // 14, 2).repeat(_SIDE // 14, 3)
            return {"pixel_values": 2 * pattern}
        ids = self.tokenizer(text, truncation=True, max_length=length)["input_ids"]
        padded = {"input_ids": np.array([ids + [0] * (length - len(ids))], dtype=np.int64)}
        # GPT-2 needs no mask: no token sees those after it.
        mask = {"attention_mask": np.arange(length)[None] < len(ids)}
        return padded if self.kind == "text" else padded | mask

    def tokens_in(self, text: str, length: int) -> int:
        return len(self.tokenizer(text, truncation=True, max_length=length)["input_ids"])

    def summary(self, output: NDArray[Any], text: str, length: int) -> NDArray[Any]:
        """The vector that a proof records. A shift of all logits means nothing, and is removed."""
        row = output[0].astype(np.float64)
        if self.kind == "embedding":
            return np.asarray(row[: self.tokens_in(text, length)].mean(axis=0))
        logits = row[self.tokens_in(text, length) - 1] if self.kind == "text" else row
        return np.asarray(logits - logits.mean())

    def reference(self, text: str, length: int) -> NDArray[Any]:
        """`summary`, from PyTorch in fp32."""
        import torch

        batch = {name: torch.tensor(array) for name, array in self.batch(text, length).items()}
        with torch.inference_mode():
            output = load(self.model, _AUTO_CLASSES[self.kind])(**batch)[0].numpy()
        return self.summary(output, text, length)


TASKS = {
    "gpt2": Task("gpt2", GPT2, "text"),
    "minilm": Task("minilm", MINILM, "embedding"),
    "bert": Task("bert", BERT, "embedding"),
    "resnet50": Task("resnet50", RESNET, "image"),
}


def find_task(name: str) -> Task:
    plain = name.lower().strip().replace("-", "").replace("_", "").removesuffix("v2")
    if plain not in TASKS:
        raise unknown("model", name, TASKS)
    return TASKS[plain]


def picture_batch(path: str) -> Batch:
    """A picture file as ResNet-50 takes it. With no path, a photograph that matplotlib ships."""
    from matplotlib.cbook import get_sample_data
    from PIL import Image, ImageOps

    with Image.open(path or str(get_sample_data("grace_hopper.jpg", asfileobj=False))) as picture:
        pixels = np.asarray(ImageOps.fit(picture.convert("RGB"), (_SIDE, _SIDE))) / 255
    scaled = (pixels - _IMAGENET_MEAN) / _IMAGENET_SPREAD
    return {"pixel_values": scaled.transpose(2, 0, 1)[None].astype(np.float32)}
