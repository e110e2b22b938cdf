"""Students' words in Markdown, where they must stay words."""

import re


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>&$|~\n]|(?<!\w)_|_(?!\w)", lambda m: f"&#{ord(m[0])};", text)


def code_block(text: str) -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    return f"{fence}text\n{text}\n{fence}"
