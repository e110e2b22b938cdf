"""Who you are at each site. Kept apart from the profiles, which a whole class shares."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from labproof import places
from labproof.files import read_toml, write_atomically
from labproof.sites.profiles.text_types import Word
from labproof.system.checked import Checked

FORMAT = 1


class Personal(Checked):
    """One user's settings for one site."""

    user: Word = ""
    account: Word = ""
    group: Word = ""
    email: Word = ""  # no mail is sent without it
    hops: tuple[Word, ...] = ()  # in place of the profile's


def personal_file() -> Path:
    return places.settings_folder() / "personal.toml"


def read_personal(site: str) -> Personal:
    """Return the user's settings for a site, which are empty if none were given."""

    def parse(table: dict[str, Any]) -> Personal:
        sections = {name.lower(): Personal.of(value, name) for name, value in table.items()}
        return sections.get(site.lower(), Personal())

    if not personal_file().exists():
        return Personal()
    return read_toml(personal_file(), FORMAT, parse)


def remember(site: str, values: Mapping[str, object]) -> None:
    """Store these settings for a site, keeping the rest of the file and its comments."""
    read_personal(site)  # a mistake in the file is reported, not written over
    checked = Personal.of(values).model_dump(mode="json", exclude_unset=True)
    path = personal_file()
    text = path.read_text(encoding="utf-8-sig") if path.exists() else f"format = {FORMAT}\n"
    document = tomlkit.parse(text)
    spellings = [name for name in document if name.lower() == site.lower()]
    section = spellings[0] if spellings else site
    document.setdefault(section, {}).update(checked)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, tomlkit.dumps(document))
