"""A wheel of labproof, made from what is installed, since there may be no checkout."""

import hashlib
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from email.parser import HeaderParser
from importlib.metadata import Distribution
from pathlib import Path

import labproof
from labproof import kit
from labproof.system.packages import KIT_ONLY

_FINGERPRINT_LENGTH = 16


@dataclass(frozen=True)
class Wheel:
    file_name: str
    content: bytes


def kit_files() -> dict[str, bytes]:
    """Return the kit's files by their paths in a wheel, less the solutions, which no job needs."""
    package = Path(labproof.__file__).parent
    paths_in_wheel = {}
    for path in package.rglob("*"):
        in_wheel = path.relative_to(package.parent)
        if "material" not in in_wheel.parts:
            paths_in_wheel[path] = in_wheel
    for folder in (kit.NOTEBOOKS, kit.ASSIGNMENTS, kit.SITES, kit.ENV):
        for path in folder.rglob("*"):
            paths_in_wheel[path] = "labproof/material" / path.relative_to(kit.ROOT)
    return {
        str(in_wheel): path.read_bytes()
        for path, in_wheel in paths_in_wheel.items()
        if path.is_file() and not _is_hidden_or_cached(in_wheel)
    }


def fingerprint(files: Mapping[str, bytes]) -> str:
    """Return a short digest, by which a site's kit is compared with this one."""
    digest = hashlib.sha256(repr(sorted(files.items())).encode())
    return digest.hexdigest()[:_FINGERPRINT_LENGTH]


def build_wheel(files: Mapping[str, bytes], installed: Distribution) -> Wheel:
    """Pack the files with the installed metadata, widened to the whole kit's."""
    return _packed(files, installed, _whole_kit_metadata(installed))


def build_light_wheel(files: Mapping[str, bytes], installed: Distribution) -> Wheel:
    """Pack the files with the installed metadata, narrowed to the light grader's."""
    return _packed(files, installed, _light_grader_metadata(installed))


def _packed(files: Mapping[str, bytes], installed: Distribution, metadata: Message) -> Wheel:
    from wheel.wheelfile import WheelFile

    stem = f"labproof-{metadata['Version']}"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{stem}-py3-none-any.whl")
        with WheelFile(path, "w") as wheel:
            for name, content in files.items():
                wheel.writestr(name, content)
            wheel.writestr(f"{stem}.dist-info/METADATA", metadata.as_string())
            for name in ("WHEEL", "entry_points.txt"):
                wheel.writestr(f"{stem}.dist-info/{name}", installed.read_text(name) or "")
        return Wheel(path.name, path.read_bytes())


def _whole_kit_metadata(installed: Distribution) -> Message:
    """Return the metadata with what the light grader leaves out, and without its "+grader"."""
    metadata = HeaderParser().parsestr(installed.read_text("METADATA") or "")
    public_version, _, _ = installed.version.partition("+")
    metadata.replace_header("Version", public_version)
    # A requirement with a marker after a semicolon, such as an extra's, may not apply.
    required = {_project(line) for line in installed.requires or [] if ";" not in line}
    for requirement in KIT_ONLY.values():
        if _project(requirement) not in required:
            metadata.add_header("Requires-Dist", requirement)
    return metadata


def _light_grader_metadata(installed: Distribution) -> Message:
    """Return the metadata without what only the whole kit needs, and with "+grader"."""
    metadata = HeaderParser().parsestr(installed.read_text("METADATA") or "")
    public_version, _, _ = installed.version.partition("+")
    metadata.replace_header("Version", f"{public_version}+grader")
    left_out = {_project(requirement) for requirement in KIT_ONLY.values()}
    del metadata["Requires-Dist"]
    for requirement in installed.requires or []:
        if _project(requirement) not in left_out:
            metadata.add_header("Requires-Dist", requirement)
    return metadata


def _project(requirement: str) -> str:
    """Return the name that a requirement starts with, spelled as pip compares names."""
    name = re.split(r"[^\w.-]", requirement)[0]
    return re.sub(r"[-_.]+", "-", name).lower()


def _is_hidden_or_cached(path: Path) -> bool:
    return any(part.startswith((".", "__pycache__")) for part in path.parts)
