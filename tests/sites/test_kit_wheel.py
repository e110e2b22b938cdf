"""The wheel that `labproof prepare` sends to a site."""

import zipfile
from importlib.metadata import Distribution
from pathlib import Path

from labproof.sites.kit_wheel import build_wheel, kit_files
from labproof.system.packages import KIT_ONLY


def installation(version, requirements):
    folder = Path("installed.dist-info")
    folder.mkdir()
    lines = ["Metadata-Version: 2.4", "Name: labproof", f"Version: {version}"]
    lines += [f"Requires-Dist: {requirement}" for requirement in requirements]
    (folder / "METADATA").write_text("\n".join([*lines, "", "A café's README.\n"]), "utf-8")
    (folder / "WHEEL").write_text("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    return Distribution.at(folder)


def as_the_site_sees_it(installed):
    wheel = build_wheel({"labproof/__init__.py": b""}, installed)
    assert wheel.file_name == "labproof-0.1.0-py3-none-any.whl"
    Path(wheel.file_name).write_bytes(wheel.content)
    with zipfile.ZipFile(wheel.file_name) as archive:
        archive.extractall("site")
    return Distribution.at("site/labproof-0.1.0.dist-info")


def test_the_light_grader_sends_the_whole_kit():
    own = ["click>=8.2", "rich; extra == 'dev'"]
    sent = as_the_site_sees_it(installation("0.1.0+grader", own))
    assert sent.version == "0.1.0"
    assert sent.requires == [*own, *KIT_ONLY.values()]


def test_a_requirement_that_is_there_is_kept_and_not_repeated():
    own = ["Huggingface_Hub>=9", "transformers<6,>=5.27"]
    sent = as_the_site_sees_it(installation("0.1.0", own))
    assert [
        line for line in sent.requires if "hub" in line.lower() or "transformers" in line
    ] == own


def test_the_files_hold_the_labs_and_no_solutions():
    names = list(kit_files())
    assert "labproof/material/notebooks/minilm.ipynb" in names
    assert "labproof/sites/templates/job.sh.j2" in names
    assert [name for name in names if "material/autograder" in name or "__pycache__" in name] == []
