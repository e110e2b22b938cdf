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
    ticks = "".join(f"    ✓ {stage}\n" for stage in STAGES)
    return f'Building "{name}"\n{ticks}\nWoohoo! Saved to ~/.cache/groqflow/{name}\n'


def rows(ips, metric=SPEARMAN, cpu_ips=16.4, chip_ips=2620.58):
    score = "0.8203" if metric == SPEARMAN else "77.47%"
    return [
        ["cpu", score, f"{1000 / cpu_ips:.2f}", f"{cpu_ips:.2f}", "--", "--"],
        [
            "groq",
            score,
            f"{1000 / ips:.2f}",
            f"{ips:.2f}",
            f"{1000 / chip_ips:.2f}",
            f"{chip_ips:.2f}",
        ],
    ]


def table(ips, metric=SPEARMAN, **figures):
    heading = [
        "Source",
        metric,
        "end-to-end latency (ms)",
        "end-to-end IPS",
        "on-chip latency (ms)",
        "on-chip IPS",
    ]
    rule = "+" + "+".join("-" * (len(title) + 2) for title in heading) + "+"
    lines = [
        "| "
        + " | ".join(cell.center(len(title)) for cell, title in zip(row, heading, strict=True))
        + " |"
        for row in (heading, *rows(ips, metric, **figures))
    ]
    return "\n".join([rule, lines[0], rule, *lines[1:], rule, ""])


def run(ips, name="minilmv2", metric=SPEARMAN, **figures):
    return (
        f"$ python {name}.py\n{build(name)}Preprocessing data.\nRunning inference on GroqChip.\n"
        f"Running inference using PyTorch model (CPU).\n{table(ips, metric, **figures)}"
        f"Proof point proof_points/{name}.py finished!\n"
    )
