"""What users of the first release have: see tests/fixtures/release-1/README.md."""

import csv
import io
import json
import re
import shutil
from pathlib import Path

RELEASED = Path(__file__).parents[1] / "fixtures" / "release-1"


def copy_of_the_course(folder):
    root = shutil.copytree(RELEASED / "course", folder / "course", symlinks=True)
    (root / "exchange").mkdir()  # git keeps no empty folder
    return root


def stored_export(name):
    return (RELEASED / "exports" / f"{name}.txt").read_text()


def assert_as_released(printed, name):
    """Check that an export is the stored one, but for the verdict and reasons of one student.

    The first release exported same1's accepted proof as if it still waited for review.
    """

    def rows(text):
        is_json = name.startswith("json")
        found = json.loads(text) if is_json else list(csv.DictReader(io.StringIO(text)))
        for row in found:
            assert not row.pop("excused", False)  # a later field
            if (row.get("student"), row.get("assignment")) == ("same1", "minilm"):
                del row["verdict"], row["reasons"]
            # The third decimal of a recomputation differs between processors.
            if "reasons" in row:
                row["reasons"] = re.sub(r"distance of 0\.0\d\d", "", str(row["reasons"]))
        return [list(row.items()) for row in found]

    assert rows(printed) == rows(stored_export(name))
