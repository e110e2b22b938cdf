import csv
import json
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof import kit
from labproof.labs import minilm
from labproof.proof.evidence import examine
from labproof.proof.files.document import Document
from labproof.proof.judge import judge
from labproof.proof.logs.groqflow import find_runs
from support import groq_logs as logs
from support.commands import labproof
from support.proofs import FIXTURES, check, inspect, setup_proof

OWN_LOGS = FIXTURES / "logs"
REAL_LOGS = kit.ROOT.parent / "shared/proof-samples"


def each_line(text, change):
    return "\n".join(change(line) for line in text.split("\n"))


def wrapped(text, width):
    """Break each line after `width` characters, as a terminal does."""

    def wrap(line):
        return "\n".join(line[start : start + width] for start in range(0, len(line), width))

    return each_line(text, wrap)


def coloured(line):
    window_title = "\x1b]0;title\x07"
    return window_title + re.sub(r"\w+", "\x1b[1;32m\\g<0>\x1b[0m", line)


HANDLING = {
    "as it is": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "colour": lambda text: each_line(text, coloured),
    "80 columns": lambda text: wrapped(text, 80),
    "80 columns, by word": lambda text: each_line(text, lambda line: textwrap.fill(line, 80)),
    "commented": lambda text: each_line(wrapped(text, 80), lambda line: "# " + line),
}


@dataclass(frozen=True)
class Sample:
    """A file, and what `labproof inspect` may say of it."""

    path: Path
    kinds: list[str]
    groq_ips: list[float]
    last_runs: list[str]  # empty if any will do
    is_handout: bool

    def assert_matches(self, report):
        assert report["kind"] in self.kinds
        assert report["groq_ips"] == self.groq_ips
        if self.last_runs:
            assert report["last_run"] in self.last_runs
        assert report["handout_sample"] == self.is_handout


def samples_in(folder):
    samples = []
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        sample = Sample(
            path=folder / row["file"],
            kinds=row["kind"].split("|") if row["kind"] else ["slurm", "other"],
            groq_ips=[float(ips) for ips in row["groq_ips"].split()],
            last_runs=row["last_run"].split("|") if row["last_run"] else [],
            is_handout=row["handout_sample"] == "true",
        )
        samples.append(sample)
    return samples


def file_name(sample):
    return sample.path.name


REAL_SAMPLES = samples_in(REAL_LOGS) if REAL_LOGS.exists() else []
REAL_PICTURES = [sample for sample in REAL_SAMPLES if sample.path.suffix == ".png"]
REAL_TEXTS = [sample for sample in REAL_SAMPLES if sample not in REAL_PICTURES]
needs_real_samples = pytest.mark.skipif(
    not REAL_SAMPLES, reason="the students' samples are not in ../shared/proof-samples"
)


@pytest.mark.parametrize("handling", HANDLING)
@pytest.mark.parametrize("sample", samples_in(OWN_LOGS), ids=file_name)
def test_a_log_of_each_shape(sample, handling):
    text = sample.path.read_bytes().decode()
    sample.assert_matches(inspect(HANDLING[handling](text)))


@needs_real_samples
@pytest.mark.parametrize("sample", REAL_TEXTS, ids=[file_name(each) for each in REAL_TEXTS])
@pytest.mark.parametrize("handling", HANDLING)
def test_a_real_log(sample, handling):
    text = sample.path.read_bytes().decode()
    sample.assert_matches(inspect(HANDLING[handling](text)))


@needs_real_samples
@pytest.mark.parametrize("sample", REAL_PICTURES, ids=[file_name(each) for each in REAL_PICTURES])
def test_a_real_screenshot(sample):
    sample.assert_matches(json.loads(labproof("inspect", sample.path, "--json").stdout))


@needs_real_samples
@pytest.mark.parametrize("handling", HANDLING)
@pytest.mark.parametrize(
    "name",
    ["two-runs.txt", "cached-twice.txt", "ansi-custom-text.log", "no-extension"],
)
def test_a_real_finished_log_is_evidence(name, handling):
    Path("labproof.toml").write_text('[models]\nminilm = ["bert_tiny"]')
    text = (REAL_LOGS / name).read_bytes().decode()
    assert check(HANDLING[handling](text), lab="minilm").verdict == "evidenced"


@needs_real_samples
def test_a_real_screenshot_of_the_end_of_a_run_is_evidence():
    Path("labproof.toml").write_text('[models]\nminilm = ["bert_tiny"]')
    picture = (REAL_LOGS / "table-cropped.png").read_bytes()
    assert check(picture, lab="minilm").verdict == "evidenced"


@given(
    st.integers(50_00, 40_000_00),
    st.integers(30, 140),
    st.sampled_from([logs.SPEARMAN, "Accuracy"]),
)
def test_a_row_wrapped_anywhere_gives_its_own_figure(hundredths, width, metric):
    (run,) = find_runs(wrapped(logs.run(hundredths / 100, metric=metric), width))
    assert run.figures.ips == hundredths / 100
    assert run.figures.on_chip_ips == 2620.58


@pytest.mark.parametrize(
    "row",
    [
        "| **groq** | 77.47% | 0.05 | 18,771.99 | 0.03 | 37,576.72 |",
        "Groq\t0.8204\t0.05\t18771.99\t0.03\t37576.72",
        "│ groq │ 77.47% │ 0.05 │ 18771.99 │",
        "groq: 0.05 ms 18771.99",
        "2027-01-05T10:00:00Z | groq | 77.47% | 0.05 | 18771.99 | 0.03 | 37576.72 |",
    ],
)
def test_a_retyped_row(row):
    assert inspect(f"My results:\n{row}\nThanks.")["groq_ips"] == [18771.99]


def test_prose_about_groq_is_no_run():
    prose = "On groq 0.05 and 18771.99 were seen.\ngroq is 2.5 to 3.5 times faster"
    assert inspect(prose)["kind"] == "other"


KILLED = "=>> PBS: job killed: walltime 3612 exceeded limit 3600\n"
FAILED_STAGE = 'Building "minilmv2"\n    ✓ Exporting PyTorch to ONNX\n    × Compiling model\n'


FINISHED = logs.run(2003.81)
HANDOUT = logs.run(2144.87)
TABLE = logs.table(2003.81)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        pytest.param(FINISHED, "2003.81 IPS", id="one run"),
        pytest.param(
            logs.run(2003.81, "my_test") + KILLED, "a run of minilm", id="renamed, job killed later"
        ),
        pytest.param(logs.build() + logs.ERROR + FINISHED, "finished run", id="after a failure"),
        pytest.param(
            FINISHED.replace(logs.build(), 'Woohoo! Build "minilmv2" found in cache.\n'),
            "finished run",
            id="built before",
        ),
        pytest.param(HANDOUT + FINISHED, "2003.81 IPS", id="after the handout"),
        pytest.param(
            FINISHED + "$ pip list\n" + logs.ERROR.replace("minilmv2", "pip"),
            "finished",
            id="another command fails",
        ),
    ],
)
def test_a_log_that_is_evidence(text, says):
    result = check(text, lab="minilm")
    assert result.verdict == "evidenced"
    assert says in result.text


@pytest.mark.parametrize(
    ("text", "says"),
    [
        pytest.param(HANDOUT, "published sample", id="the handout"),
        pytest.param(
            logs.build() + "GroqChip: 1\n", "compiled, but no inference", id="only compiled"
        ),
        pytest.param(
            logs.build() + logs.ERROR, "ValueError: bad shape", id="raised after the build"
        ),
        pytest.param(
            logs.ERROR.replace("<module>", "groqit"), "The run failed", id="raised in groqit"
        ),
        pytest.param(FAILED_STAGE, "× Compiling model", id="failed stage"),
        pytest.param(
            logs.run(18000.5, "minilm_mine", "Accuracy", chip_ips=37576.72),
            "a run of bert_tiny",
            id="another model, renamed",
        ),
        pytest.param(
            "[poptorch:cpp] [warning] slow\nAccuracy: 98%",
            "output of Graphcore",
            id="another accelerator",
        ),
        pytest.param(
            "*** JOB 7 ON n1 CANCELLED AT 2027 DUE TO TIME LIMIT ***", "time limit", id="only a job"
        ),
        pytest.param(FINISHED + setup_proof("bob"), "another lab", id="around a wrong block"),
    ],
)
def test_a_log_that_is_rejected(text, says):
    result = check(text, lab="minilm")
    assert result.verdict == "rejected"
    assert says in result.text


@pytest.mark.parametrize(
    ("text", "says"),
    [
        pytest.param(FINISHED + logs.build() + KILLED, "last one did not", id="last run killed"),
        pytest.param(TABLE, "without a finished build or the start", id="a table alone"),
        pytest.param(logs.build() + TABLE, "without the start of an inference", id="never run"),
        pytest.param(FINISHED.replace(logs.build(), ""), "without a finished", id="never built"),
        pytest.param(FINISHED.replace("Woohoo!", ""), "without a finished", id="build only begun"),
        pytest.param(HANDOUT + TABLE, "not the run", id="a table below the handout"),
        pytest.param(
            logs.build() + logs.ERROR + "Running inference on GroqChip.\n" + TABLE,
            "without a finished build",
            id="a table below a failure",
        ),
        pytest.param(FINISHED + logs.ERROR, "ValueError", id="last run raised"),
        pytest.param(FINISHED.replace("2003.81", "9003.81"), "contradict", id="edited figure"),
        pytest.param(
            logs.table(900.5, "Accuracy", chip_ips=1000), "which model", id="unknown model"
        ),
        pytest.param(
            logs.build() + "Similarity: tensor(0.61)", "may show an inference", id="own output"
        ),
        pytest.param(
            "My log is at /home/ada/groqflow/run.log", "hand in that file", id="only a path"
        ),
    ],
)
def test_a_log_that_is_for_review(text, says):
    result = check(text, lab="minilm")
    assert result.verdict == "review"
    assert says in result.text


@pytest.mark.parametrize(
    ("text", "by_default", "by_the_course"),
    [
        pytest.param(
            logs.run(18000.5, "test", "Accuracy", chip_ips=37576.72),
            "rejected",
            "evidenced",
            id="bert_tiny",
        ),
        pytest.param(
            logs.run(900.5, "my_whisper", "Accuracy", chip_ips=1000),
            "review",
            "evidenced",
            id="whisper",
        ),
        pytest.param(FINISHED, "evidenced", "rejected", id="minilm"),
    ],
)
def test_the_instructor_says_which_models_count(text, by_default, by_the_course):
    assert check(text, lab="minilm").verdict == by_default
    Path("labproof.toml").write_text('[models]\nminilm = ["BERT-tiny", "whisper"]')
    assert check(text, lab="minilm").verdict == by_the_course


def test_a_table_alone_has_the_mark_of_its_run():
    whole, table_alone = [
        judge(examine([Document("run.log", text)]), minilm.LAB.expected_of("ada"))
        for text in (FINISHED, TABLE)
    ]
    assert whole.runs == table_alone.runs == ("Groq IPS 2003.81",)


@pytest.mark.parametrize(
    ("status", "verdict"), [("successful_build", "evidenced"), ("build_running", "review")]
)
def test_a_cache_folder_must_show_a_finished_build(status, verdict):
    state = f"build_name: minilmv2\nbuild_status: {status}\nmeasured_throughput: 2003.81\n"
    assert check(state, "minilmv2_state.yaml", lab="minilm").verdict == verdict


def job(scheduler, job_id, ended):
    return {"scheduler": scheduler, "id": job_id, "ended": ended}


@pytest.mark.parametrize("handling", ["as it is", "80 columns"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "qsub: job 41.host ready\n" + KILLED + "qsub: job 41.host completed",
            job("pbs", "41", "time limit"),
        ),
        ("=>> PBS: job killed: mem 9000kb exceeded limit 1024kb", job("pbs", "", "out of memory")),
        (
            "Job Id: 42.host\n    job_state = F\n    Exit_status = 271",
            job("pbs", "42", "cancelled"),
        ),
        ("Job Id: 42.host\n    Exit_status = 0", job("pbs", "42", "completed")),
        ("Job Id: 42.host\n    Exit_status = 2", job("pbs", "42", "failed")),
        (
            "slurmstepd: error: *** JOB 5512 ON della-l01g15 CANCELLED AT 2027-02-01T09:30:00 DUE TO TIME LIMIT ***",
            job("slurm", "5512", "time limit"),
        ),
        (
            "slurmstepd: error: *** JOB 5 ON n CANCELLED AT 2027-02-01T09:30:00 ***",
            job("slurm", "5", "cancelled"),
        ),
        (
            "slurmstepd: error: Detected 1 oom_kill event in StepId=77.batch. Some tasks have been OOM Killed.",
            job("slurm", "77", "out of memory"),
        ),
        (
            "srun: job 9 queued and waiting\nsrun: error: n1: task 0: Exited with exit code 1",
            job("slurm", "9", "failed"),
        ),
        ("Submitted batch job 12", job("slurm", "12", "")),
    ],
)
def test_why_a_job_ended(text, expected, handling):
    report = inspect(HANDLING[handling](text))
    assert report["kind"] == expected["scheduler"]
    assert report["jobs"] == [expected]


@pytest.mark.parametrize("handling", ["as it is", "80 columns"])
@pytest.mark.parametrize(
    "text",
    [
        "llama_perf_context_print: prompt eval time =      45.87 ms /    10 tokens (    4.59 ms per token,   218.01 tokens per second)\n"
        "llama_perf_context_print:        eval time =     984.62 ms /    64 runs   (   15.38 ms per token,    65.00 tokens per second)",
        "| llama Q8_0 | CPU | 1 |   pp512 |  218.01 ± 1.20 |\n| llama Q8_0 | CPU | 1 |   tg128 |  65.00 ± 0.10 |",
    ],
)
def test_llama_timings(text, handling):
    report = inspect(HANDLING[handling](text))
    assert report["kind"] == "llama.cpp"
    assert report["llama_tokens_per_second"] == [{"prompt": [218.01], "generation": [65.0]}]


def test_jax_devices_are_counted_once_each():
    devices = ", ".join(
        f"TpuDevice(id={n}, process_index={n // 4}, coords=(0,0,0))" for n in range(16)
    )
    report = inspect(wrapped(f"[{devices}]\n[{devices}]\n[CpuDevice(id=0)]", 80))
    assert report["kind"] == "jax"
    assert report["jax_devices"] == [{"cpu": 1, "tpu": 16}]
