"""Languages, by each name that a model family has for them."""

import re
from dataclasses import dataclass

from labproof.errors import LabproofError, unknown


@dataclass(frozen=True)
class Language:
    """For a language that the table lacks, all three fields hold the code that was given."""

    code: str  # MADLAD's
    name: str  # T5's, and a chat model's
    flores: str  # NLLB's


_LANGUAGES = (
    Language("ar", "Arabic", "arb_Arab"),
    Language("bn", "Bengali", "ben_Beng"),
    Language("cs", "Czech", "ces_Latn"),
    Language("de", "German", "deu_Latn"),
    Language("el", "Greek", "ell_Grek"),
    Language("en", "English", "eng_Latn"),
    Language("es", "Spanish", "spa_Latn"),
    Language("fa", "Persian", "pes_Arab"),
    Language("fr", "French", "fra_Latn"),
    Language("he", "Hebrew", "heb_Hebr"),
    Language("hi", "Hindi", "hin_Deva"),
    Language("id", "Indonesian", "ind_Latn"),
    Language("it", "Italian", "ita_Latn"),
    Language("ja", "Japanese", "jpn_Jpan"),
    Language("ko", "Korean", "kor_Hang"),
    Language("nl", "Dutch", "nld_Latn"),
    Language("pl", "Polish", "pol_Latn"),
    Language("pt", "Portuguese", "por_Latn"),
    Language("ro", "Romanian", "ron_Latn"),
    Language("ru", "Russian", "rus_Cyrl"),
    Language("sv", "Swedish", "swe_Latn"),
    Language("sw", "Swahili", "swh_Latn"),
    Language("th", "Thai", "tha_Thai"),
    Language("tr", "Turkish", "tur_Latn"),
    Language("uk", "Ukrainian", "ukr_Cyrl"),
    Language("ur", "Urdu", "urd_Arab"),
    Language("vi", "Vietnamese", "vie_Latn"),
    Language("zh", "Chinese", "zho_Hans"),
)
# Where HY-MT's list of languages differs from the Unicode CLDR.
_HY_MT_NAMES = {"id": "印尼语"}


def find_language(name: str) -> Language:
    """Return the language with this name or code.

    One that the table lacks can be given as the model's own code, such as yor_Latn, yo or zh-Hant.
    """
    name = name.strip()
    for language in _LANGUAGES:
        if name.lower() in (language.code, language.name.lower(), language.flores.lower()):
            return language
    if re.fullmatch(r"[a-z]{2,3}([_-][A-Z][a-z]{3})?", name):
        code = name.replace("-", "_")
        return Language(code=code, name=code, flores=code)
    raise unknown("language", name, [language.name.lower() for language in _LANGUAGES])


def english_name(language: Language) -> str:
    """Return what English calls the language, which is never its code."""
    return language.name if language in _LANGUAGES else _name_in("en", language)


def chinese_name(language: Language) -> str:
    """Return what Chinese calls the language."""
    code, _script = _usual_code(language)
    return _HY_MT_NAMES.get(code) or _name_in("zh", language)


def is_chinese(language: Language) -> bool:
    """Say whether this is Chinese, in either script and by any of its codes."""
    code, _script = _usual_code(language)
    return code == "zh"


def _usual_code(language: Language) -> tuple[str, str]:
    """Return the CLDR's code for the language, such as yo for yor, and the script if it has one."""
    from babel.core import get_global

    code, _, script = language.code.partition("_")
    return str(get_global("language_aliases").get(code, code)), script


def _name_in(locale_code: str, language: Language) -> str:
    """Return the CLDR's name for the language, with its script if that is not the usual one."""
    from babel import Locale
    from babel.core import get_global

    locale = Locale(locale_code)
    code, script = _usual_code(language)
    if name := locale.languages.get(f"{code}_{script}"):  # such as Traditional Chinese
        return str(name)
    name = locale.languages.get(code) or locale.languages.get(language.code.partition("_")[0])
    if not name or (script and script not in locale.scripts):
        raise LabproofError(
            f"A chat model must be told a language's name, and the lab knows none for "
            f"{language.code!r}. Check the code, or use NLLB or MADLAD, which take codes."
        )
    without_a_region, _, _ = code.partition("_")
    usual_form = str(get_global("likely_subtags").get(without_a_region, ""))  # as in yo_Latn_NG
    if script and script not in usual_form.split("_"):
        return f"{name} ({locale.scripts[script]})"
    return str(name)
