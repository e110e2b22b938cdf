import csv
import json
import re
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof import kit
from labproof.proof.logs.groqflow import find_runs
from labproof.proof.masking import mask
from support import groq_logs as logs
from support.commands import labproof
from support.proofs import setup_proof

SAMPLES = kit.ROOT.parent / "shared/proof-samples"
EXPECTED = SAMPLES / "expected.csv"
ROWS = list(csv.DictReader(EXPECTED.read_text().splitlines())) if EXPECTED.exists() else []


def each_line(change):
    return lambda text: "\n".join(map(change, text.split("\n")))


def wrapped(width):
    return each_line(
        lambda line: "\n".join(line[i : i + width] for i in range(0, len(line), width))
    )


STATES = {
    "as it is": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "colour": each_line(
        lambda line: "\x1b]0;title\x07" + re.sub(r"\w+", "\x1b[1;32m\\g<0>\x1b[0m", line)
    ),
    "80 columns": wrapped(80),
    "80 columns, by word": each_line(lambda line: textwrap.fill(line, 80)),
    "commented": lambda text: each_line(lambda line: "# " + line)(wrapped(80)(text)),
}


def inspect(text):
    Path("log").write_bytes(text.encode())
    return json.loads(labproof("inspect", "log", "--json").stdout)


def check(text):
    Path("log").write_bytes(text.encode())
    result = json.loads(
        labproof("check", "log", "--assignment", "minilm", "--student", "ada", "--json").stdout
    )
    return result["verdict"], " ".join(result["reasons"])


@pytest.mark.skipif(not ROWS, reason="the students' samples are not in ../shared/proof-samples")
@pytest.mark.parametrize("row", ROWS or [{"file": "none"}], ids=lambda row: row["file"])
def test_real_samples_in_every_state(row):
    path = SAMPLES / row["file"]
    if path.suffix == ".png":
        reports = {"picture": json.loads(labproof("inspect", path, "--json").stdout)}
    else:
        reports = {
            name: inspect(state(path.read_bytes().decode())) for name, state in STATES.items()
        }
    for state, report in reports.items():
        assert report["kind"] in (row["kind"].split("|") if row["kind"] else ["slurm", "other"]), (
            state
        )
        assert report["groq_ips"] == list(map(float, row["groq_ips"].split())), state
        assert not row["last_run"] or report["last_run"] in row["last_run"].split("|"), state
        assert report["handout_sample"] == (row["handout_sample"] == "true"), state


@given(
    st.integers(50_00, 40_000_00),
    st.integers(30, 140),
    st.sampled_from([logs.SPEARMAN, "Accuracy"]),
)
def test_a_row_wrapped_anywhere_gives_its_own_figure(hundredths, width, metric):
    (run,) = find_runs(wrapped(width)(logs.run(hundredths / 100, metric=metric)))
    assert (run.figures.ips, run.figures.on_chip_ips) == (hundredths / 100, 2620.58)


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
    assert (
        inspect("On groq 0.05 and 18771.99 were seen.\ngroq is 2.5 to 3.5 times faster")["kind"]
        == "other"
    )


KILLED = "=>> PBS: job killed: walltime 3612 exceeded limit 3600\n"
FAILED_STAGE = 'Building "minilmv2"\n    ✓ Exporting PyTorch to ONNX\n    × Compiling model\n'


@pytest.mark.parametrize(
    ("text", "verdict", "says"),
    [
        (logs.run(2003.81), "evidenced", "2003.81 IPS"),
        (logs.run(2003.81, "my_test") + KILLED, "evidenced", "a run of minilm"),
        (logs.build() + logs.ERROR + logs.run(2003.81), "evidenced", "finished run"),
        (logs.run(2144.87) + logs.run(2003.81), "evidenced", "2003.81 IPS"),
        (
            logs.run(2003.81) + "$ pip list\n" + logs.ERROR.replace("minilmv2", "pip"),
            "evidenced",
            "finished",
        ),
        (logs.run(2144.87), "rejected", "published sample"),
        (logs.build() + "GroqChip: 1\n", "rejected", "compiled, but no inference"),
        (logs.build() + logs.ERROR, "rejected", "ValueError: bad shape"),
        (logs.ERROR.replace("<module>", "groqit"), "rejected", "The run failed"),
        (FAILED_STAGE, "rejected", "× Compiling model"),
        (
            logs.run(18000.5, "minilm_mine", "Accuracy", chip_ips=37576.72),
            "rejected",
            "a run of bert_tiny",
        ),
        ("[poptorch:cpp] [warning] slow\nAccuracy: 98%", "rejected", "output of Graphcore"),
        ("*** JOB 7 ON n1 CANCELLED AT 2027 DUE TO TIME LIMIT ***", "rejected", "time limit"),
        (logs.run(2003.81) + logs.build() + KILLED, "review", "last one did not"),
        (logs.run(2003.81) + logs.ERROR, "review", "ValueError"),
        (logs.run(2003.81).replace("2003.81", "9003.81"), "review", "contradict"),
        (logs.table(900.5, "Accuracy", chip_ips=1000), "review", "which model"),
        (logs.build() + "Similarity: tensor(0.61)", "review", "may show an inference"),
        (logs.run(2003.81) + setup_proof("bob"), "rejected", "another lab"),
        ("My log is at /home/ada/groqflow/run.log", "review", "hand in that file"),
    ],
    ids=range(20),
)
def test_verdicts(text, verdict, says):
    found, reasons = check(text)
    assert found == verdict
    assert says in reasons


def test_the_instructor_says_which_models_count():
    Path("labproof.toml").write_text('[models]\nminilm = ["BERT-tiny", "whisper"]')
    assert check(logs.run(18000.5, "test", "Accuracy", chip_ips=37576.72))[0] == "evidenced"
    assert check(logs.run(900.5, "my_whisper", "Accuracy", chip_ips=1000))[0] == "evidenced"
    assert check(logs.run(2003.81))[0] == "rejected"


@pytest.mark.parametrize("state", ["as it is", "80 columns"])
@pytest.mark.parametrize(
    ("text", "job"),
    [
        (
            "qsub: job 41.host ready\n" + KILLED + "qsub: job 41.host completed",
            ("pbs", "41", "time limit"),
        ),
        ("=>> PBS: job killed: mem 9000kb exceeded limit 1024kb", ("pbs", "", "out of memory")),
        ("Job Id: 42.host\n    job_state = F\n    Exit_status = 271", ("pbs", "42", "cancelled")),
        ("Job Id: 42.host\n    Exit_status = 0", ("pbs", "42", "completed")),
        ("Job Id: 42.host\n    Exit_status = 2", ("pbs", "42", "failed")),
        (
            "slurmstepd: error: *** JOB 5512 ON della-l01g15 CANCELLED AT 2027-02-01T09:30:00 DUE TO TIME LIMIT ***",
            ("slurm", "5512", "time limit"),
        ),
        (
            "slurmstepd: error: *** JOB 5 ON n CANCELLED AT 2027-02-01T09:30:00 ***",
            ("slurm", "5", "cancelled"),
        ),
        (
            "slurmstepd: error: Detected 1 oom_kill event in StepId=77.batch. Some tasks have been OOM Killed.",
            ("slurm", "77", "out of memory"),
        ),
        (
            "srun: job 9 queued and waiting\nsrun: error: n1: task 0: Exited with exit code 1",
            ("slurm", "9", "failed"),
        ),
        ("Submitted batch job 12", ("slurm", "12", "")),
    ],
)
def test_why_a_job_ended(text, job, state):
    report = inspect(STATES[state](text))
    assert report["kind"] == job[0]
    assert [tuple(each.values()) for each in report["jobs"]] == [job]


@pytest.mark.parametrize("state", ["as it is", "80 columns"])
@pytest.mark.parametrize(
    "text",
    [
        "llama_perf_context_print: prompt eval time =      45.87 ms /    10 tokens (    4.59 ms per token,   218.01 tokens per second)\n"
        "llama_perf_context_print:        eval time =     984.62 ms /    64 runs   (   15.38 ms per token,    65.00 tokens per second)",
        "| llama Q8_0 | CPU | 1 |   pp512 |  218.01 ± 1.20 |\n| llama Q8_0 | CPU | 1 |   tg128 |  65.00 ± 0.10 |",
    ],
)
def test_llama_timings(text, state):
    report = inspect(STATES[state](text))
    assert report["kind"] == "llama.cpp"
    assert report["llama_tokens_per_second"] == [{"prompt": [218.01], "generation": [65.0]}]


def test_jax_devices_are_counted_once_each():
    devices = ", ".join(
        f"TpuDevice(id={n}, process_index={n // 4}, coords=(0,0,0))" for n in range(16)
    )
    report = inspect(wrapped(80)(f"[{devices}]\n[{devices}]\n[CpuDevice(id=0)]"))
    assert (report["kind"], report["jax_devices"]) == ("jax", [{"cpu": 1, "tpu": 16}])


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("Last login from 192.0.2.17.", "192.0.2"),
        ("from 2001:db8:85a3::8a2e:370 port 22", "db8"),
        ("git config user.email a.b+c@example.org", "example"),
        ("export HF_TOKEN=hf_" + "a1" * 17, "a1a1"),
        ("http://localhost:8888/lab?token=" + "0f" * 24, "0f0f"),
        ("git clone https://me:hunter22@example.org/x", "hunter22"),
        ("ssh-ed25519 AAAA" + "Cx" * 30 + " me@laptop", "CxCx"),
        (
            "-----BEGIN OPENSSH PRIVATE KEY-----\n"
            + "Zq" * 35
            + "\nZq==\n-----END OPENSSH PRIVATE KEY-----",
            "Zq",
        ),
    ],
)
def test_masks(line, secret):
    assert secret not in mask(line)


def test_masking_leaves_proofs_logs_and_code_alone():
    text = (
        logs.run(2003.81)
        + setup_proof("ada")
        + "x[::2] at 12:30:45; pad_token = tokenizer.eos_token"
    )
    assert mask(text) == text
