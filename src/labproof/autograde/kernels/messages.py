"""What the grader asks of a sandbox, and what it gets back. Both travel as JSON."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any, Self

# The two requests that the nursery takes.
RUN = b"r"
PRELOAD = b"p"

HISTORY_IN_MEMORY = "--HistoryManager.hist_file=:memory:"  # which nbclient also gives a kernel

# A module, followed by any names taken from it: `from a.b import c, d` is ["a.b", "c", "d"].
Import = list[str]


@dataclass(frozen=True)
class Sandbox:
    """What one notebook may see and use. The limits are those of `c.LabProof`."""

    isolated: bool
    filtered: bool  # whether its system calls are, which some machines cannot do
    gpu: bool
    readable: list[str]
    hidden: list[str]
    seconds: int
    memory_mb: int
    processes: int
    disk_mb: int
    output_mb: int

    @property
    def disk_bytes(self) -> int:
        return self.disk_mb * 2**20

    @property
    def output_bytes(self) -> int:
        return self.output_mb * 2**20


@dataclass(frozen=True)
class Kernel:
    """How to start a kernel, and how long to wait for it."""

    argv: list[str]
    env: dict[str, str]
    forked: bool  # whether it may be a fork of the nursery, rather than the program in `argv`
    cell_seconds: int | None  # None is no limit
    startup_seconds: int = 60


@dataclass(frozen=True)
class OpeningLoads:
    """The models that the instructor's first cells load. See `held_models`."""

    cells: list[str]  # the code that runs, from the first cell to the last that loads any
    fingerprints: dict[str, str]  # of what each call gave in the trial
    is_trial: bool = False


@dataclass(frozen=True)
class RunRequest:
    """One notebook to run. `folder` holds its files, which the code sees at `workdir`."""

    folder: str
    workdir: str
    file_name: str  # of the notebook's copy in that folder
    sandbox: Sandbox
    kernel: Kernel
    cell_roles: list[str]  # one for each cell: see `witness`
    file_authors: dict[str, str]  # of the modules in the folder
    # If so, the judge's plan follows the notebook. The kernel inherits this request, but not those.
    has_judge: bool = False
    opening_loads: OpeningLoads | None = None

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        """Rebuild a request from what `dataclasses.asdict` made of it."""
        loads = fields["opening_loads"]
        return cls(
            folder=fields["folder"],
            workdir=fields["workdir"],
            file_name=fields["file_name"],
            sandbox=Sandbox(**fields["sandbox"]),
            kernel=Kernel(**fields["kernel"]),
            cell_roles=fields["cell_roles"],
            file_authors=fields["file_authors"],
            has_judge=fields["has_judge"],
            opening_loads=OpeningLoads(**loads) if loads else None,
        )


@dataclass(frozen=True)
class RunResult:
    """What came of running a notebook. If there is a `failure`, it has no cells."""

    cells: list[dict[str, Any]] = field(default_factory=list)  # outputs and execution_count
    metadata: dict[str, Any] = field(default_factory=dict)  # to add to the notebook's
    reports: list[Any] = field(default_factory=list)  # the witness's for each cell, or None
    findings: dict[str, Any] = field(default_factory=dict)  # the judge's, by sealed test
    fingerprints: dict[str, str] = field(default_factory=dict)  # for `OpeningLoads`
    seconds: list[float] = field(default_factory=list)  # that each cell took
    timed_out: list[int] = field(default_factory=list)  # the indexes of interrupted cells
    output_cut: bool = False
    disk_full: bool = False
    failure: str = ""  # the rest of a sentence that starts with the notebook's name


def is_run(cell: Mapping[str, Any]) -> bool:
    """Whether nbclient would run this cell."""
    is_skipped = "skip-execution" in cell["metadata"].get("tags", [])
    return cell["cell_type"] == "code" and bool(cell["source"].strip()) and not is_skipped


def package_of(module: str) -> str:
    """Return the top-level package, such as `torch` for `torch.nn.functional`."""
    package, _, _ = module.partition(".")
    return package


def without_packages(imports: list[Import], packages: Iterable[str]) -> list[Import]:
    """Leave out the imports from these top-level packages."""
    unwanted = set(packages)
    return [[module, *names] for module, *names in imports if package_of(module) not in unwanted]


def send(connection: Connection, value: object) -> None:
    """Send a value as JSON. `Connection.send` would pickle it, and unpickling can run code."""
    connection.send_bytes(json.dumps(value).encode())


def receive(connection: Connection) -> Any:
    """Wait for the next value. Raises `EOFError` if the other side has gone."""
    return json.loads(connection.recv_bytes())
