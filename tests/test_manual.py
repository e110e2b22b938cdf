"""What the manual quotes is there. `scripts/manual` checks its links."""

import re

from labproof import kit


def test_troubleshooting_quotes_real_messages():
    sources = [
        *kit.ROOT.glob("src/**/*.py"),
        *kit.ROOT.glob("src/**/*.j2"),
        *kit.ENV.glob("*.sh"),
        kit.ROOT / "tests/support/pbs_stand_in.py",
    ]
    code = "".join(path.read_text() for path in sources)
    with_strings_joined = re.sub(r'"\n\s*f?"', "", code)
    rows = re.findall(r"(?m)^\| (`.*?`) \|", (kit.ROOT / "course/troubleshooting.md").read_text())
    quoted = [words for row in rows for words in re.findall("`(.*?)`", row)]
    assert len(quoted) > 25
    assert [words for words in quoted if words not in with_strings_joined] == []
