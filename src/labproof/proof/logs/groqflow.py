"""Each GroqFlow run in a log or a cache folder, with its outcome and figures."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from labproof.proof.logs.groq_table import Figures, read_row
from labproof.proof.logs.terminal import unwrapped

# End-to-end IPS in the published lesson's own output: MiniLM, bert_tiny and ResNet-50.
HANDOUT_IPS = (2144.87, 17147.76, 2515.15)
# On-chip IPS is fixed by the compiler, so it names a model whatever the build is called.
_MODEL_BY_CHIP_IPS = {
    2620.58: "minilm",
    37576.72: "bert_tiny",
    23391.2: "bert_tiny",
    2985.4: "resnet50",
}
_KNOWN_MODELS = "minilm bert_tiny distilbert roberta bert resnet50 gpt2 electra deit googlenet"
_KNOWN_MODELS += " mobilenet squeezenet yolo"
_MAX_EXCERPT = 1500

# Without the literal at the start of each branch, a long log would be slow to search.
_EVENT = re.compile(
    r"""Build(?:ing)?\ ?["“](?P<build>[\w.-]{1,100})["”]
    | Preprocessing\ data\.(?P<data>)
    | Running\ inference\ on\ GroqChip(?P<inference>)
    | Spearman(?P<spearman>)
    | groq(?P<row>)(?=[\s|│*`:]) | Groq(?P<row2>)(?=[\s|│*`:]) | GROQ(?P<row3>)(?=[\s|│*`:])
    | Traceback\ \(most\ recent(?P<traceback>)
    | ×\ (?P<stage>Exporting|Optimizing|Checking|Converting|Compiling|Assembling)
    | PBS:\ job\ killed(?P<killed>) | CANCELLED\ AT(?P<killed2>)
    """,
    re.VERBOSE,
)
_BEFORE_ROW = re.compile(r"[\s\d|│¦#>*`\[\]:T.Z+-]*")
_RAISED = re.compile(r"^[\s#>]*+((?:\w++\.)*+\w*(?:Error|Exception|Interrupt)\b.*)", re.MULTILINE)
_OWN_OUTPUT = re.compile(r"tensor\(|array\(|[Ss]imilarity|[Pp]redict|[Ll]atency|logits|finished!")


@dataclass(frozen=True)
class Run:
    outcome: str = "incomplete"  # or succeeded, or failed
    name: str = ""
    figures: Figures | None = None
    scored_by_spearman: bool = False
    printed_more: bool = False  # output of the student's own that may be an inference
    cause: str = ""
    excerpt: str = ""
    unsure: bool = False  # OCR could not vouch for the figures

    @property
    def is_handout(self) -> bool:
        return bool(self.figures and self.figures.ips in HANDOUT_IPS)

    @property
    def model(self) -> str:
        """By what the run printed, before what the student called it. Empty if nothing tells."""
        if self.scored_by_spearman:
            return "minilm"
        if self.figures and self.figures.on_chip_ips in _MODEL_BY_CHIP_IPS:
            return _MODEL_BY_CHIP_IPS[self.figures.on_chip_ips]
        named = (model for model in _KNOWN_MODELS.split() if bare(model) in bare(self.name))
        return next(named, "")


def bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def find_runs(text: str) -> Iterator[Run]:
    """A run is over at its table or its failure. Stage names and "Woohoo!" show nothing."""
    run, start, spearman, script = None, 0, False, ""
    for event in _EVENT.finditer(text):
        kind, here = str(event.lastgroup).rstrip("23"), event.start()
        if kind in ("build", "data", "inference"):
            if run and kind == "build":
                yield _unfinished(run, text[start:here])
            if not run or kind == "build":
                run, start, spearman = Run(name=event["build"] or ""), here, False
                script = run.name
        elif kind == "spearman":
            spearman = "Correlation" in text[here : here + 40]
        elif kind == "row" and _starts_line(text, here):
            if figures := read_row(text[event.end() : event.end() + 500]):
                name = run.name if run else _script_after(text, here)
                excerpt = _lines(text, here - 700, here + 400)
                yield Run("succeeded", name, figures, spearman, excerpt=excerpt)
                run, spearman = None, False
        elif kind in ("traceback", "stage", "killed"):
            # A script can fail before it builds. Other commands' errors are no GroqFlow run.
            frames = text[here : here + 600] if kind == "traceback" else ""
            if run or "groqit" in frames or (script and f"{script}.py" in frames):
                yield _failed(run or Run(name=script), text, here, raised=bool(frames))
                run, script = None, ""
    if run:
        yield _unfinished(run, text[start:])


def read_state(text: str) -> Run | None:
    """A cache folder's `NAME_state.yaml`. Its Python tags make a YAML loader unsafe or useless."""
    keys = "build_name|build_status|measured_throughput"
    lines = re.findall(rf"^ {{0,8}}({keys}): '?([\w.+-]{{1,100}})", text, re.MULTILINE)
    state = dict(lines)
    if "build_status" not in state or "build_name" not in state:
        return None
    run = Run(name=state["build_name"], excerpt="\n".join(f"{k}: {v}" for k, v in state.items()))
    if state["build_status"] == "failed_build":
        return replace(run, outcome="failed", cause="the build failed")
    measured = state.get("measured_throughput", "")
    if re.fullmatch(r"[1-9]\d{0,8}(\.\d+)?", measured):  # only a benchmark on the chip sets it
        ips = float(measured)
        return replace(run, outcome="succeeded", figures=Figures(1000 / ips, round(ips, 2)))
    return run


def _unfinished(run: Run, output: str) -> Run:
    more = bool(_OWN_OUTPUT.search(output))
    return replace(run, printed_more=more, excerpt=output[:_MAX_EXCERPT].strip())


def _failed(run: Run, text: str, here: int, raised: bool) -> Run:
    error = _RAISED.search(text, here, here + 20_000) if raised else None
    cause = error[1] if error else text[here : here + 200].partition("\n")[0]
    excerpt = _lines(text, here - 300, here + 900)
    return replace(run, outcome="failed", cause=cause[:200].strip(), excerpt=excerpt)


def _starts_line(text: str, here: int) -> bool:
    return bool(_BEFORE_ROW.fullmatch(text[max(0, here - 60) : here].rpartition("\n")[2]))


def _script_after(text: str, here: int) -> str:
    finished = re.search(r"Proofpoint.*?([\w-]+)\.pyfinished", unwrapped(text, here, 900))
    return finished[1] if finished else ""


def _lines(text: str, start: int, end: int) -> str:
    """The whole lines between two places, without progress bars."""
    lines = text[max(0, start) : end].split("\n")
    whole = lines[start > 0 : len(lines) - (end < len(text))]
    return "\n".join(line for line in whole if "%|" not in line)
