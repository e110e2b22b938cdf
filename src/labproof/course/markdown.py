"""Students' words in Markdown, where they must stay words."""

import re

# An underscore inside a word means nothing to Markdown, so it can stay.
_MARKUP = re.compile(r"[\\`*\[\]<>&$|~\n]|(?<!\w)_|_(?!\w)")


def escape_markdown(text: str) -> str:
    """Return `text` with each character that Markdown or HTML would act on as an entity."""
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", text)


def code_block(text: str) -> str:
    """Return `text` inside a fence that is longer than any run of backticks in it."""
    longest_run = max((len(run) for run in re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}text\n{text}\n{fence}"
