"""What users of the first release have: see tests/fixtures/release-1/README.md."""

import shutil
from pathlib import Path

RELEASED = Path(__file__).parents[1] / "fixtures" / "release-1"


def copy_of_the_course(folder):
    root = shutil.copytree(RELEASED / "course", folder / "course", symlinks=True)
    (root / "exchange").mkdir()  # git keeps no empty folder
    return root


def stored_export(name):
    return (RELEASED / "exports" / f"{name}.txt").read_text()
