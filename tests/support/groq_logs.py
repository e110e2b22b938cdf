"""Logs in the shape that GroqFlow's proof points print. The figures are test data, not results."""

STAGES = (
    "Exporting PyTorch to ONNX",
    "Optimizing ONNX file",
    "Checking for Op support",
    "Converting to FP16",
    "Compiling model",
    "Assembling model",
)
SPEARMAN = "Spearman Rank Correlation Coefficient"
ERROR = 'Traceback (most recent call last):\n  File "minilmv2.py", line 9, in <module>\nValueError: bad shape\n'


def build(name="minilmv2"):
    """Return what a build prints when all its stages pass."""
    ticks = "".join(f"    ✓ {stage}\n" for stage in STAGES)
    return f'Building "{name}"\n{ticks}\nWoohoo! Saved to ~/.cache/groqflow/{name}\n'


def table(ips, metric=SPEARMAN, cpu_ips=16.4, chip_ips=2620.58):
    """Return the result table. The default `chip_ips` is the one that marks MiniLM."""
    heading = [
        "Source",
        metric,
        "end-to-end latency (ms)",
        "end-to-end IPS",
        "on-chip latency (ms)",
        "on-chip IPS",
    ]
    score = "0.8203" if metric == SPEARMAN else "77.47%"
    cpu_row = ["cpu", score, *_latency_and_ips(cpu_ips), "--", "--"]
    groq_row = ["groq", score, *_latency_and_ips(ips), *_latency_and_ips(chip_ips)]

    def line(row):
        cells = [cell.center(len(title)) for cell, title in zip(row, heading, strict=True)]
        return f"| {' | '.join(cells)} |"

    rule = "+" + "+".join("-" * (len(title) + 2) for title in heading) + "+"
    return "\n".join([rule, line(heading), rule, line(cpu_row), line(groq_row), rule, ""])


def _latency_and_ips(ips):
    return [f"{1000 / ips:.2f}", f"{ips:.2f}"]


def run(ips, name="minilmv2", metric=SPEARMAN, **figures):
    """Return a whole run, from its command to its last line. `figures` go to `table`."""
    return (
        f"$ python {name}.py\n{build(name)}Preprocessing data.\nRunning inference on GroqChip.\n"
        f"Running inference using PyTorch model (CPU).\n{table(ips, metric, **figures)}"
        f"Proof point proof_points/{name}.py finished!\n"
    )
