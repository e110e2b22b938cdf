"""Installing this very labproof at a site, with the models that its labs need."""

import hashlib
import tempfile
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path

from wheel.wheelfile import WheelFile

import labproof
from labproof import kit
from labproof.errors import LabproofError
from labproof.lesson import Lab
from labproof.sites.remote import Remote, script_for, unpacking


def prepare(remote: Remote, labs: Sequence[Lab], model: str) -> None:
    site, files = remote.site, _kit_files()
    name, wheel = _wheel(files)
    upload = {name: wheel} | {
        each: (kit.ENV / each).read_bytes() for each in ("kit.txt", "tools.sh")
    }
    script = script_for(
        site,
        "prepare.sh.j2",
        unpacking=unpacking(upload),
        wheel=name,
        fingerprint=kit_fingerprint(),
        has_gpus=any(kind.gpus for kind in site.kinds.values()),
        has_groq=any("groq_accelerator" in kind.devices for kind in site.kinds.values()),
        labs=labs,
        model=model,
    )
    if remote.watch(script):
        raise LabproofError(
            f"Setting up {site.name} stopped at the message above. Correct that and run this "
            "again: what is done is kept."
        )


def kit_fingerprint() -> str:
    return hashlib.sha256(repr(sorted(_kit_files().items())).encode()).hexdigest()[:16]


def _kit_files() -> dict[str, bytes]:
    """As the wheel has them, except the solutions, which no job needs."""
    package = Path(labproof.__file__).parent
    material = (kit.NOTEBOOKS, kit.ASSIGNMENTS, kit.SITES, kit.ENV)
    places = {path: path.relative_to(package.parent) for path in package.rglob("*")}
    places = {path: place for path, place in places.items() if "material" not in place.parts}
    for path in (path for folder in material for path in folder.rglob("*")):
        places[path] = "labproof/material" / path.relative_to(kit.ROOT)
    return {
        str(place): path.read_bytes()
        for path, place in places.items()
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in place.parts)
    }


def _wheel(files: dict[str, bytes]) -> tuple[str, bytes]:
    """Made from what is installed, since there may be no checkout to build from."""
    installed = distribution("labproof")
    stem = f"labproof-{installed.version}"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{stem}-py3-none-any.whl")
        with WheelFile(path, "w") as wheel:
            for name, content in files.items():
                wheel.writestr(name, content)
            for name in ("METADATA", "WHEEL", "entry_points.txt"):
                wheel.writestr(f"{stem}.dist-info/{name}", installed.read_text(name) or "")
        return path.name, path.read_bytes()
