"""The words that ask a chat model for a translation.

They are HY-MT's, from the README of Tencent-Hunyuan/HY-MT. Other chat models follow the English
ones too.
"""

from labproof.labs.della.languages import Language, chinese_name, english_name, is_chinese

_IN_ENGLISH = "Translate the following segment into {}, without additional explanation."
_IN_CHINESE = "将以下文本翻译为{}，注意只需要输出翻译后的结果，不要额外解释："


def instruction_for(model_type: str, source: Language, target: Language) -> str:
    """Return the instruction for this kind of model. HY-MT has its own for a pair with Chinese."""
    if model_type.startswith("hunyuan") and (is_chinese(source) or is_chinese(target)):
        return _IN_CHINESE.format(chinese_name(target))
    return _IN_ENGLISH.format(english_name(target))


def implied_instruction(target: Language) -> str:
    """Return the instruction of a proof or a journal that records none. It must never change."""
    return _IN_ENGLISH.format(target.name)
