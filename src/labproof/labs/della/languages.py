"""Languages, by each name that a model family has for them."""

import re
from dataclasses import dataclass

from labproof.errors import unknown


@dataclass(frozen=True)
class Language:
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


def find_language(name: str) -> Language:
    """Return the language with this name or code.

    One that the table lacks can be given as the model's own code, such as yor_Latn or yo.
    """
    name = name.strip()
    for language in _LANGUAGES:
        if name.lower() in (language.code, language.name.lower(), language.flores.lower()):
            return language
    if re.fullmatch(r"[a-z]{2,3}(_[A-Z][a-z]{3})?", name):
        return Language(code=name, name=name, flores=name)
    raise unknown("language", name, [language.name.lower() for language in _LANGUAGES])
