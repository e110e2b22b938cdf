"""Builds the light grader from the files of the whole kit."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# As in the kit's own pyproject.toml.
MATERIAL = ("notebooks", "assignments", "autograder", "course", "env")
BUILD_FILES = ("autograder/pyproject.toml", "autograder/hatch_build.py")


class KitFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An sdist cannot reach above itself, so it carries its own copy of the kit.
        copy = Path(self.root, "kit")
        kit = copy if copy.is_dir() else Path(self.root).parent
        for name in kit_files(kit):
            place = f"kit/{name}" if self.target_name == "sdist" else place_in_wheel(name)
            build_data["force_include"][str(kit / name)] = place


def kit_files(kit: Path) -> list[str]:
    """Return the files to ship, without caches or what a build or a lab has left."""
    names = ["LICENSE"]
    for folder in ("src/labproof", *MATERIAL):
        for path in sorted((kit / folder).rglob("*")):
            name = path.relative_to(kit)
            is_left_over = any(
                part.startswith(".") or part in ("__pycache__", "dist", "labproof-out")
                for part in name.parts
            )
            is_left_over = is_left_over or path.name.endswith("-typed.json")
            if path.is_file() and not is_left_over and not is_left_out(name):
                names.append(name.as_posix())
    return names


def is_left_out(name: Path) -> bool:
    """To stay small it lacks what no command reads, and what `autograder/` also has."""
    is_manual = name.parts[0] == "course" and name.parts[1] != "sites"
    is_a_labs_text = name.parts[0] == "notebooks" and name.suffix == ".py"
    is_a_second_copy = name.parts[0] == "assignments" and name.suffix != ".ipynb"
    return is_manual or is_a_labs_text or is_a_second_copy or name.as_posix() in BUILD_FILES


def place_in_wheel(name: str) -> str:
    if name.startswith("src/"):
        return name.removeprefix("src/")
    return f"labproof/material/{name}"
