"""How each family of models is told which languages to translate between."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from labproof.errors import LabproofError
from labproof.labs.della.instructions import instruction_for
from labproof.labs.della.languages import Language

if TYPE_CHECKING:
    from torch import Tensor
    from transformers import PreTrainedConfig, PreTrainedTokenizerBase

_T5_TARGETS = ("German", "French", "Romanian")
# Always the likeliest token, whatever the model's own settings say, so that it can be checked.
_GREEDY = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0}
_NLLB_CODE = re.compile("[a-z]{3}_[A-Z][a-z]{3}")
_TOKENIZED_AT_ONCE = 1000  # the tokens of a whole corpus might not fit in memory


@dataclass(frozen=True)
class Prompting:
    """How to ask one model for a translation, and how to read its answer."""

    family: Literal["t5", "nllb", "madlad", "chat"]
    tokenizer: "PreTrainedTokenizerBase"
    before: str = ""  # the text that goes before each sentence
    # Options of `generate`, each of which fixes one token at the start of the answer.
    forced: Mapping[str, int] = field(default_factory=dict)

    @property
    def instruction(self) -> str:
        """What a chat model is asked to do. It is empty for the other families."""
        return self.before.removesuffix("\n\n") if self.family == "chat" else ""

    @property
    def generate_options(self) -> dict[str, Any]:
        """The keyword arguments for `model.generate`."""
        return {**_GREEDY, **self.forced, "pad_token_id": self.tokenizer.pad_token_id}

    @property
    def tokenizer_options(self) -> dict[str, Any]:
        """The keyword arguments for the tokenizer."""
        is_chat = self.family == "chat"
        return {
            "padding": True,
            # A chat model goes on from the row's end, so no padding may stand there.
            "padding_side": "left" if is_chat else "right",
            "add_special_tokens": not is_chat,  # a chat template has them already
            "return_token_type_ids": False,
            "return_tensors": "pt",
        }

    def prompts(self, sentences: Sequence[str]) -> list[str]:
        """Return the text that the model is given for each sentence."""
        texts = [self.before + sentence for sentence in sentences]
        if self.family != "chat":
            return texts
        chats = [[{"role": "user", "content": text}] for text in texts]
        # HY-MT's example passes False, and the 1.8B model's template then ends the chat with
        # another token. True gives the token after which its training code puts the answer.
        return list(
            self.tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)
        )

    def lengths(self, sentences: Sequence[str]) -> list[int]:
        """Return how many tokens the prompt of each sentence has."""
        options = self.tokenizer_options | {"padding": False, "return_tensors": None}
        lengths: list[int] = []
        for start in range(0, len(sentences), _TOKENIZED_AT_ONCE):
            prompts = self.prompts(sentences[start : start + _TOKENIZED_AT_ONCE])
            lengths += [len(tokens) for tokens in self.tokenizer(prompts, **options)["input_ids"]]
        return lengths

    def answers(self, output: "Tensor", batch: Mapping[str, "Tensor"]) -> "Tensor":
        """Return the tokens that the model chose, from what `generate` returned for `batch`."""
        if self.family == "chat":  # its output begins with the prompt
            prompt_length = batch["input_ids"].shape[1]
            return output[:, prompt_length:]
        not_chosen = 1 + len(self.forced)  # the decoder's start token, and the forced ones
        return output[:, not_chosen:]

    def text_of(self, tokens: "Tensor | Sequence[int]") -> str:
        """Return the text of one answer, on one line."""
        text = self.tokenizer.decode(tokens, skip_special_tokens=True)
        return " ".join(text.split())


def auto_class(config: "PreTrainedConfig") -> str:
    """Return the name of the class of transformers that loads this model for translating."""
    return "AutoModelForSeq2SeqLM" if config.is_encoder_decoder else "AutoModelForCausalLM"


def prompting_for(
    config: "PreTrainedConfig",
    tokenizer: "PreTrainedTokenizerBase",
    source: Language,
    target: Language,
) -> Prompting:
    """Return the way to ask this model for these languages. It may set the tokenizer's options."""
    instruction = ""
    if not config.is_encoder_decoder:
        instruction = instruction_for(config.model_type, source, target)
    prompting = prompting_with(instruction, config, tokenizer, source, target)
    if prompting.family == "nllb":
        for language in (source, target):
            # Its vocabulary also holds "yo" and the like, but as pieces of words.
            if not _NLLB_CODE.fullmatch(language.flores):
                raise LabproofError(
                    f"NLLB has no language {language.flores}. Give one of its own codes, which "
                    "name the script too, as yor_Latn does."
                )
    return prompting


def prompting_with(
    instruction: str,
    config: "PreTrainedConfig",
    tokenizer: "PreTrainedTokenizerBase",
    source: Language,
    target: Language,
) -> Prompting:
    """Return the prompting of a run that gave a chat model this instruction, or used no chat model.

    It takes all that the lab has ever run with, so that a stored proof can be recomputed.
    """
    if not config.is_encoder_decoder:
        return _chat_prompting(tokenizer, instruction)
    vocabulary = tokenizer.get_vocab()
    if "eng_Latn" in vocabulary:
        _check_language_token(source.flores, vocabulary)
        _check_language_token(target.flores, vocabulary)
        tokenizer.src_lang = source.flores
        forced = {"forced_bos_token_id": vocabulary[target.flores]}
        return Prompting("nllb", tokenizer, forced=forced)
    if "<2en>" in vocabulary:
        tag = f"<2{target.code}>"
        _check_language_token(tag, vocabulary)
        return Prompting("madlad", tokenizer, before=f"{tag} ")
    if config.model_type == "t5":
        return _t5_prompting(tokenizer, source, target)
    raise LabproofError(
        f"The lab cannot name languages to a {config.model_type} model. Use T5, NLLB, MADLAD "
        "or a chat model."
    )


def _check_language_token(token: str, vocabulary: Mapping[str, int]) -> None:
    if token not in vocabulary:
        raise LabproofError(f"This model has no language {token}. Give one of its own codes.")


def _chat_prompting(tokenizer: "PreTrainedTokenizerBase", instruction: str) -> Prompting:
    if not tokenizer.chat_template:
        raise LabproofError("This model neither translates nor chats. Choose another.")
    if not tokenizer.pad_token:
        tokenizer.pad_token = tokenizer.eos_token
    return Prompting("chat", tokenizer, before=f"{instruction}\n\n")


def _t5_prompting(
    tokenizer: "PreTrainedTokenizerBase", source: Language, target: Language
) -> Prompting:
    if source.code != "en" or target.name not in _T5_TARGETS:
        raise LabproofError(
            f"T5 translates only from English to {', '.join(_T5_TARGETS)}. For other languages, "
            "set model_name to facebook/nllb-200-distilled-600M."
        )
    return Prompting("t5", tokenizer, before=f"translate English to {target.name}: ")
