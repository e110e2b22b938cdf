"""A site's profile, found by name and joined with the user's own settings."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from labproof import kit, places
from labproof.errors import LabproofError, unknown
from labproof.files import read_toml
from labproof.settings import find_course, find_course_file
from labproof.sites.profiles.personal import Personal, read_personal
from labproof.sites.profiles.resources import Resources
from labproof.sites.profiles.text_types import Line, Word
from labproof.system.allocation import PRACTICE
from labproof.system.checked import Checked

FORMAT = 1
# As a site's environment: the Python and the model cache of the labproof that submits the job.
SAME = "same"
# A {name} in a path, which labproof fills in. A ${NAME} is left to the site's shell.
_BLANK = re.compile(r"(?<!\$)\{(?P<name>\w+)\}")
_Need = Literal["user", "account", "group"]
_BLANKS = ("user", "account", "group", "cluster")


def _path(text: str) -> str:
    if set(_BLANK.findall(text)) - set(_BLANKS):
        raise ValueError("the blanks that can be filled are {user}, {account} and {group}")
    if text != SAME and not re.match(r"[/${]|~(/|$)", text):
        raise ValueError("start the path with /, ~/ or a $VARIABLE")
    return text


def _lower_case(value: object) -> str:
    return str(value).lower()


def _cuda(value: object) -> str:
    """Read a CUDA version, such as the 12.9 that nvidia-smi shows. Only its first number counts."""
    text = str(value).strip().lower()
    version = re.fullmatch(r"(?P<major>1[23])(?:\.\d+)*", text)
    if version:
        return version["major"]
    if text != "none":
        raise ValueError('give 12, 13 or "none"')
    return text


_Path = Annotated[Line, AfterValidator(_path)]
_Scheduler = Annotated[Literal["none", "slurm", "pbs"], BeforeValidator(_lower_case)]


class Profile(Checked):
    """A site's TOML file. course/sites.md explains each key."""

    scheduler: _Scheduler
    about: str = ""
    hops: tuple[Word, ...] = Field((), max_length=2)
    hostnames: tuple[str, ...] = ()  # what `hostname` prints on each hop, with * for any text
    nested: bool = False  # the second hop is reached only by an ssh run on the first
    ssh_config: _Path = ""
    needs: tuple[_Need, ...] = ()
    scratch: _Path = "~"
    environment: _Path = ""
    setup: tuple[Line, ...] = ()
    cuda: Annotated[str, BeforeValidator(_cuda)] = ""  # of its GPU nodes; without it, one is asked
    node_address: Word = ""
    poll_seconds: int = Field(20, ge=1, le=600)
    array_limit: int = Field(0, ge=0)
    nodes: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.hostnames and len(self.hostnames) != len(self.hops):
            raise ValueError("hostnames needs one pattern for each of hops")
        if self.scheduler == "none" and self.hops:
            raise ValueError('hops needs a scheduler, "slurm" or "pbs"')
        return self


@dataclass(frozen=True)
class Site:
    """A profile, joined with who the user is there and what a job will ask for."""

    name: str
    spec: str  # finds the profile again, from any folder
    profile: Profile
    personal: Personal
    kinds: dict[str, Resources]  # of node, by name
    resources: Resources  # of the chosen kind
    kind: str = ""  # the one that was named, if any

    @property
    def spec_with_kind(self) -> str:
        return f"{self.spec}:{self.kind}" if self.kind else self.spec

    @property
    def hops(self) -> tuple[str, ...]:
        return self.personal.hops or self.profile.hops

    @property
    def scratch(self) -> str:
        return self.filled(self.profile.scratch)

    @property
    def home(self) -> str:
        """The folder at the site that holds the user's jobs and environments."""
        return f"{self.scratch}/labproof"

    @property
    def environment(self) -> str:
        """The folder of the Python environment that jobs use, or `SAME`."""
        usual = f"{self.home}/env" if self.hops else SAME
        return self.filled(self.profile.environment) or usual

    @property
    def is_practice(self) -> bool:
        """Whether this is the practice cluster, whose GPUs are made up."""
        return self.name.lower() == PRACTICE and "{cluster}" in self.profile.ssh_config

    @property
    def real_gpus(self) -> int:
        """How many GPUs a job must be able to compute on."""
        return 0 if self.is_practice else self.resources.gpus

    @property
    def has_groq_cards(self) -> bool:
        return any(kind.has_groq_cards for kind in self.kinds.values())

    @property
    def missing(self) -> list[str]:
        """The personal settings that the profile uses and the user has not given."""
        paths = (self.profile.scratch, self.profile.environment, self.profile.ssh_config)
        wanted = dict.fromkeys([*self.profile.needs, *_BLANK.findall(" ".join(paths))])
        return [key for key in wanted if key != "cluster" and not getattr(self.personal, key)]

    def ask_for(self, keys: list[str]) -> str:
        """Return the message that tells the user how to give these personal settings."""
        flags = " ".join(f"--{key} {key.upper()}" for key in keys)
        return (
            f"Site {self.name} needs your {' and '.join(keys)}. "
            f"Say it once with `labproof connect {self.spec} {flags}`."
        )

    def filled(self, path: str) -> str:
        """Return a path of the profile with its blanks, such as {user}, filled in."""
        values = self.personal.model_dump() | {"cluster": str(places.practice_cluster())}
        return _BLANK.sub(lambda blank: values[blank["name"]], path)

    def with_blanks(self) -> Self:
        """Return a copy with words such as YOUR_ACCOUNT for missing settings, for a dry run."""
        blanks = {key: f"YOUR_{key.upper()}" for key in self.missing}
        return replace(self, personal=self.personal.model_copy(update=blanks))

    def on(self, kind: str) -> Self:
        """Return a copy whose jobs go to this kind of node."""
        return replace(self, kind=kind, resources=_resources_of(kind, self.kinds, self.name))

    def with_cuda(self, version: str) -> Self:
        """Return a copy whose profile gives this CUDA version."""
        typed = Profile.of({"scheduler": self.profile.scheduler, "cuda": version})
        return replace(self, profile=self.profile.model_copy(update={"cuda": typed.cuda}))

    def asking(self, **given: object) -> Self:
        """Return a copy whose jobs ask for these resources, such as time="5m"."""
        return replace(self, resources=self.resources.changed(**given))


def find_site(spec: str) -> Site:
    """Return the site for a name or a profile's path, which :KIND may follow to choose nodes."""
    name, _, kind = spec.strip().partition(":")
    if name.lower() == "course":
        name, _, course_kind = _site_of_the_course().partition(":")
        kind = kind or course_kind
    path = _profile_path(name)
    profile, kinds = read_toml(path, FORMAT, _parse)
    resources = _resources_of(kind, kinds, path.stem)
    return Site(
        name=path.stem,
        spec=path.stem if path.parent == kit.SITES else str(path),
        profile=profile,
        personal=read_personal(path.stem),
        kinds=kinds,
        resources=resources,
        kind=kind.lower(),
    )


def _site_of_the_course() -> str:
    spec = find_course(Path.cwd()).site
    if not spec:
        raise LabproofError("The course file here names no site. Give a site's own name.")
    return spec


def _profile_path(name: str) -> Path:
    path = Path(name).expanduser().absolute()
    if path.suffix.lower() == ".toml":
        return path
    known = _known_profiles()
    if name.lower() not in known:
        raise unknown("site", name, known)
    return known[name.lower()]


def _known_profiles() -> dict[str, Path]:
    """Return the profiles by name. The course's hide the user's, and those hide the kit's."""
    course_file = find_course_file(Path.cwd())
    course_folder = course_file.parent if course_file else Path.cwd()
    folders = [kit.SITES, places.settings_folder() / "sites", course_folder / "sites"]
    return {path.stem.lower(): path for folder in folders for path in folder.glob("*.toml")}


def _resources_of(kind: str, kinds: dict[str, Resources], site_name: str) -> Resources:
    """Return what this kind of node asks for. No kind means the profile's first."""
    if not kind:
        return next(iter(kinds.values()), Resources())
    if kind.lower() not in kinds:
        raise unknown(f"{site_name} node kind", kind, kinds)
    return kinds[kind.lower()]


def _parse(table: dict[str, Any]) -> tuple[Profile, dict[str, Resources]]:
    """Return the profile, and its kinds of node by name."""
    profile = Profile.of(table)
    kinds = {}
    for kind, settings in profile.nodes.items():
        if not isinstance(settings, dict):
            raise LabproofError(f"nodes.{kind} belongs under a heading such as [nodes.cpu].")
        resources = Resources.of(settings, f"nodes.{kind}")
        if resources.constraint and profile.scheduler == "pbs":
            raise LabproofError(f"nodes.{kind}.constraint is Slurm's. For PBS, use options.")
        kinds[kind.lower()] = resources
    return profile, kinds
