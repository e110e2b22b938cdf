"""Finding each GroqFlow run in a log or a cache folder, with its outcome and figures."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from labproof.proof.logs.groq_run import GroqRun, RunOutcome
from labproof.proof.logs.groq_table import Figures, read_row
from labproof.proof.logs.terminal import unwrapped

_MAX_EXCERPT = 1500
_MAX_CAUSE = 200
_MAX_ROW = 500
_MAX_TOP_OF_TABLE = 700
_MAX_TRACEBACK = 20_000

# Each branch has one named group, which says what kind of event it is. Each must start with a
# literal character, or a long log is slow to search. That is why most of the groups are empty.
_EVENT = re.compile(
    r"""Build(?:ing)?\ ?["“](?P<build>[\w.-]{1,100})["”]
    | Woohoo!(?P<built>)
    | Preprocessing\ data\.(?P<data>)
    | Running\ inference\ on\ GroqChip(?P<inference>)
    | Spearman(?P<spearman>)
    | groq(?P<lower_case_row>)(?=[\s|│*`:])
    | Groq(?P<title_case_row>)(?=[\s|│*`:])
    | GROQ(?P<upper_case_row>)(?=[\s|│*`:])
    | Traceback\ \(most\ recent(?P<traceback>)
    | ×\ (?P<failed_stage>Exporting|Optimizing|Checking|Converting|Compiling|Assembling)
    | PBS:\ job\ killed(?P<killed_by_pbs>)
    | CANCELLED\ AT(?P<killed_by_slurm>)
    """,
    re.VERBOSE,
)
# A table's border, a comment mark or a time stamp.
_BEFORE_ROW = re.compile(r"[\s\d|│¦#>*`\[\]:T.Z+-]*")
_EXCEPTION = re.compile(
    r"^[\s#>]*+((?:\w++\.)*+\w*(?:Error|Exception|Interrupt)\b.*)", re.MULTILINE
)
_OWN_OUTPUT = re.compile(r"tensor\(|array\(|[Ss]imilarity|[Pp]redict|[Ll]atency|logits|finished!")
_FINISHED_SCRIPT = re.compile(r"Proofpoint.*?([\w-]+)\.pyfinished")  # with its spaces removed
_TOP_OF_TABLE = re.compile(r"IPS.*cpu.*\d\.\d", re.IGNORECASE)  # with its spaces removed
_STATE_LINE = re.compile(
    r"^ {0,8}(build_name|build_status|measured_throughput): '?([\w.+-]{1,100})", re.MULTILINE
)
_THROUGHPUT = re.compile(r"[1-9]\d{0,8}(\.\d+)?")


def find_runs(text: str) -> Iterator[GroqRun]:
    """Yield the runs in a log, in order.

    A run is over at its table or its failure. "Woohoo!" shows only that a build ended.
    """
    reader = _LogReader(text)
    for event in _EVENT.finditer(text):
        reader.take(event)
    reader.abandon_run(end=len(text))
    yield from reader.runs


def read_state(text: str) -> GroqRun | None:
    """Return the run that a cache folder's `NAME_state.yaml` shows, or None for any other text."""
    # The file's Python tags make a YAML loader either unsafe or useless.
    state = dict(_STATE_LINE.findall(text))
    if "build_status" not in state or "build_name" not in state:
        return None
    excerpt = "\n".join(f"{key}: {value}" for key, value in state.items())
    run = GroqRun(RunOutcome.INCOMPLETE, name=state["build_name"], excerpt=excerpt)
    if state["build_status"] == "failed_build":
        return replace(run, outcome=RunOutcome.FAILED, cause="the build failed")
    throughput = state.get("measured_throughput", "")
    if _THROUGHPUT.fullmatch(throughput):  # only a benchmark on the chip sets it
        ips = float(throughput)
        figures = Figures(latency_ms=1000 / ips, ips=round(ips, 2))
        return replace(
            run,
            outcome=RunOutcome.SUCCEEDED,
            figures=figures,
            shows_build=state["build_status"] == "successful_build",
            shows_inference=True,
        )
    return run


@dataclass
class _LogReader:
    """Takes the events of a log in order, and collects each run as it ends."""

    text: str
    runs: list[GroqRun] = field(default_factory=list)
    run_start: int | None = None  # where the run in progress began, if there is one
    build_name: str = ""  # of the run in progress, or else of the last one unless that failed
    saw_spearman: bool = False
    saw_build_end: bool = False  # since the last table or failure
    saw_inference: bool = False  # in the run in progress

    def take(self, event: re.Match[str]) -> None:
        position = event.start()
        match event.lastgroup:
            case "build":
                self.abandon_run(end=position)
                self._begin_run(position, build_name=event["build"])
            case "built":
                self.saw_build_end = True
            case "data" | "inference":
                if not self._is_running:
                    self._begin_run(position, build_name="")
                if event.lastgroup == "inference":
                    self.saw_inference = True
            case "spearman":
                self.saw_spearman = "Correlation" in self.text[position : position + 40]
            case "lower_case_row" | "title_case_row" | "upper_case_row":
                self._take_row(event)
            case "traceback":
                if self._is_running or self._is_groqflow_traceback(position):
                    self._fail_run(position, cause=_exception_after(self.text, position))
            case "failed_stage" | "killed_by_pbs" | "killed_by_slurm":
                if self._is_running:
                    self._fail_run(position, cause=_rest_of_line(self.text, position))

    def abandon_run(self, end: int) -> None:
        """Record the run in progress, if there is one, as incomplete."""
        if not self._is_running:
            return
        output = self.text[self.run_start : end]
        run = GroqRun(
            RunOutcome.INCOMPLETE,
            name=self.build_name,
            printed_more=bool(_OWN_OUTPUT.search(output)),
            excerpt=output[:_MAX_EXCERPT].strip(),
        )
        self._end_run(run)

    @property
    def _is_running(self) -> bool:
        return self.run_start is not None

    def _begin_run(self, position: int, build_name: str) -> None:
        self.run_start = position
        self.build_name = build_name
        self.saw_spearman = False

    def _end_run(self, run: GroqRun) -> None:
        self.runs.append(run)
        self.run_start = None
        self.saw_inference = False

    def _take_row(self, word: re.Match[str]) -> None:
        """End the run if this word "groq" begins a row of the result table."""
        position = word.start()
        if not _starts_line(self.text, position):
            return
        figures = read_row(self.text[word.end() : word.end() + _MAX_ROW])
        if figures is None:
            return
        run = GroqRun(
            RunOutcome.SUCCEEDED,
            name=self.build_name if self._is_running else _script_after(self.text, position),
            figures=figures,
            shows_build=self.saw_build_end,
            shows_inference=self.saw_inference,
            shows_whole_table=_has_top_of_table(self.text, position),
            scored_by_spearman=self.saw_spearman,
            excerpt=_lines_around(self.text, position, before=700, after=400),
        )
        self._end_run(run)
        self.saw_spearman = False
        self.saw_build_end = False

    def _is_groqflow_traceback(self, position: int) -> bool:
        """Tell a script that failed before it built from some other command's error."""
        first_frames = self.text[position : position + 600]
        is_last_script = self.build_name != "" and f"{self.build_name}.py" in first_frames
        return is_last_script or "groqit" in first_frames

    def _fail_run(self, position: int, cause: str) -> None:
        run = GroqRun(
            RunOutcome.FAILED,
            name=self.build_name,
            cause=cause[:_MAX_CAUSE].strip(),
            excerpt=_lines_around(self.text, position, before=300, after=900),
        )
        self._end_run(run)
        self.build_name = ""
        self.saw_build_end = False


def _exception_after(text: str, position: int) -> str:
    """Return the line that names a traceback's exception, or its first line if it is cut off."""
    exception = _EXCEPTION.search(text, position, position + _MAX_TRACEBACK)
    return exception[1] if exception else _rest_of_line(text, position)


def _rest_of_line(text: str, position: int) -> str:
    return text[position : position + _MAX_CAUSE].split("\n")[0]


def _starts_line(text: str, position: int) -> bool:
    """Tell whether nothing but `_BEFORE_ROW` stands before this position on its line."""
    line_so_far = text[max(0, position - 60) : position].split("\n")[-1]
    return bool(_BEFORE_ROW.fullmatch(line_so_far))


def _has_top_of_table(text: str, position: int) -> bool:
    """Tell whether the table's heading and the CPU's row stand above the row at this position."""
    start = max(0, position - _MAX_TOP_OF_TABLE)
    return bool(_TOP_OF_TABLE.search(unwrapped(text, start, length=position - start)))


def _script_after(text: str, position: int) -> str:
    """Return NAME from a "Proof point NAME.py finished!" just below a table, or ""."""
    finished = _FINISHED_SCRIPT.search(unwrapped(text, position, length=900))
    return finished[1] if finished else ""


def _lines_around(text: str, position: int, before: int, after: int) -> str:
    """Return the whole lines within so many characters of a position, without progress bars."""
    start = max(0, position - before)
    end = position + after
    lines = text[start:end].split("\n")
    if start > 0:
        lines = lines[1:]
    if end < len(text):
        lines = lines[:-1]
    return "\n".join(line for line in lines if "%|" not in line)
