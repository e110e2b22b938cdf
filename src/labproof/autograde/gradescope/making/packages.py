"""Which packages the assignment needs beside the light grader, and at which versions."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import Distribution, distribution, packages_distributions
from pathlib import Path
from typing import Self

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

import labproof
from labproof import kit
from labproof.autograde.gradescope.making.assignment import Assignment
from labproof.autograde.gradescope.making.config_file import GradingConfig
from labproof.autograde.gradescope.making.imports import (
    files_reached,
    imports_in,
    imports_of_files,
)
from labproof.errors import LabproofError
from labproof.labs import find_lab
from labproof.system.packages import KIT_ONLY, is_installed

REQUIREMENTS_FILE = "requirements.txt"

_FOR_A_MODEL = ("torch", "transformers", "huggingface_hub", "safetensors", "sentencepiece")
_FOR_PICTURES = ("rapidocr", "onnxruntime", "pypdfium2", "PIL")


@dataclass(frozen=True)
class Packages:
    requirements: list[str]  # the lines for pip to install
    constraints: list[str]  # and those that fix the versions
    not_found: list[str]  # imported modules that no package from an index provides here

    @classmethod
    def of(cls, assignment: Assignment, config: GradingConfig) -> Self:
        courses_lines = _courses_requirements(assignment)
        courses = {canonicalize_name(each.name): each for each in _parsed(courses_lines)}
        kit_pins = _parsed((kit.ENV / "kit.txt").read_text().splitlines())
        pins = {canonicalize_name(each.name): each for each in kit_pins}
        needed, not_found = set(), []
        providers = packages_distributions()
        for module in sorted(_imported_modules(assignment, config)):
            if module in KIT_ONLY:
                needed.add(canonicalize_name(Requirement(KIT_ONLY[module]).name))
                continue
            installed = [distribution(name) for name in providers.get(module, [])]
            from_an_index = [each for each in installed if _is_from_an_index(each)]
            if not from_an_index and canonicalize_name(module) not in courses:
                not_found.append(module)
            for each in from_an_index:
                needed.add(canonicalize_name(each.name))
                pins.setdefault(canonicalize_name(each.name), _pin_of(each))
        kept = [pin for name, pin in pins.items() if _allows(courses.get(name), pin)]
        return cls(
            requirements=[*sorted(needed - courses.keys()), *courses_lines],
            constraints=[str(pin) for pin in kept],
            not_found=not_found,
        )

    @property
    def has_kits_torch(self) -> bool:
        """Whether PyTorch is needed at the kit's version, whose CPU build `tools.sh` can find."""
        names = {canonicalize_name(each.name) for each in _parsed(self.requirements)}
        return "torch" in names and any(pin.startswith("torch==") for pin in self.constraints)


def _imported_modules(assignment: Assignment, config: GradingConfig) -> set[str]:
    """Return the top-level modules that are neither Python's, nor the course's, nor labproof."""
    names = {name for text in assignment.code for name in imports_in(text)}
    names |= imports_of_files(config.modules) | config.imports
    if any("%matplotlib" in text for text in assignment.code):
        names.add("matplotlib")
    for lab in (find_lab(name, assignment.source) for name in assignment.proof_labs):
        names.add(f"labproof.labs.{lab.name}")
        if lab.model:
            names.update(_FOR_A_MODEL)
        # Where this machine cannot read a screenshot either, that waits for a person in both.
        names.update(module for module in _FOR_PICTURES if is_installed(module))
    kits_folder = Path(labproof.__file__).parents[1]
    in_labs = imports_of_files(files_reached(names, kits_folder, within="labproof.labs."))
    modules = {name.partition(".")[0] for name in names}
    modules |= {name.partition(".")[0] for name in in_labs} & KIT_ONLY.keys()
    if "transformers" in modules:  # which does not bring PyTorch along
        modules.update(_FOR_A_MODEL)

    own_paths = [path.relative_to(assignment.source) for path in assignment.files]
    own_paths += [path.relative_to(assignment.layout.root) for path in config.modules]
    own = {Path(part).stem for path in own_paths if path.suffix == ".py" for part in path.parts}
    return modules - own - sys.stdlib_module_names - {"labproof", "nbgrader"}


def _courses_requirements(assignment: Assignment) -> list[str]:
    """Return the lines of the assignment's own file, or else of the course's."""
    for folder in (assignment.source, assignment.layout.root):
        if (folder / REQUIREMENTS_FILE).is_file():
            return list(_lines_to_install(folder / REQUIREMENTS_FILE))
    return []


def _lines_to_install(path: Path) -> Iterator[str]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise LabproofError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    for line in map(str.strip, lines):
        if not line or line.startswith("#"):
            continue
        # The zip brings labproof, and an index could only have a stranger's package of that name.
        if any(canonicalize_name(each.name) == "labproof" for each in _parsed([line])):
            continue
        if line.startswith(("-r", "--requirement", "-c", "--constraint", ".", "/")):
            raise LabproofError(
                f"{path} has the line {line!r}, and that file does not go to Gradescope. Name "
                "each package there itself."
            )
        yield line


def _parsed(lines: list[str]) -> list[Requirement]:
    """Leave out comments, and pip's own options."""
    requirements = []
    for line in lines:
        with suppress(InvalidRequirement):
            requirements.append(Requirement(line.partition(" #")[0]))
    return requirements


def _is_from_an_index(installed: Distribution) -> bool:
    """Conda's packages say that they come from a folder, and are on the index as a rule."""
    is_condas = (installed.read_text("INSTALLER") or "").strip() == "conda"
    return is_condas or installed.read_text("direct_url.json") is None


def _pin_of(installed: Distribution) -> Requirement:
    public_version, _, _ = installed.version.partition("+")
    return Requirement(f"{installed.name}=={public_version}")


def _allows(wanted: Requirement | None, pin: Requirement) -> bool:
    """Whether the course's own line for a package, if it has one, goes with our version."""
    if wanted is None:
        return True
    return not wanted.url and all(each.version in wanted.specifier for each in pin.specifier)
