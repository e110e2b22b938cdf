"""Reading a job script by meaning. Slurm's side is compared with the real sbatch."""

import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.lesson.job_scripts import Refused, as_file, read_pbs, read_slurm

SLURM = [
    "-c 4 --mem=8G -t 90",
    "-c4 --mem 8192 --time 1:30:00 # a comment",
    "--cpus-per-t=4\n#SBATCH --mem-per-cpu=2gb\n#SBATCH --time=0-1:30",
    "--ntasks=4 --mem-per-cpu=2048M --time=1:30",
    "--mem=1G --time=5\n\n# why\n#SBATCH --mem=8388608K --time=1-2",
    "--mem=1G --time=5\n  #SBATCH --time=7\n# SBATCH -c 2\necho\n#SBATCH -c 3",
    "--gres=gpu --mem=1G -t 5",
    "-G 2 --mem-per-gpu=3G --cpus-per-gpu=2 -t 5",
    "--gpus-per-node=1 -C 'nomig&gpu40' --mem=\"1G\" -t 61:01",
    "--cpu-per-task=4",
    "--mem=1G --mem-per-cpu=1G",
    "--mem=1.5G",
    "--time=1h",
    "--time = 5",
    "-c four",
]


@pytest.mark.parametrize("directives", SLURM)
def test_slurm_reads_it_the_same(cluster, directives):
    text = f"#!/bin/bash\n#SBATCH {directives}\ntrue\n"
    Path("job.sh").write_text(text)
    sent = cluster.slurm("sbatch", "--parsable", "--hold", "job.sh", status=None)
    if sent.returncode:
        with pytest.raises(Refused):
            read_slurm(text)
        return
    shown = dict(
        re.findall(
            r"(\S+?)=(\S+)", cluster.slurm("scontrol", "show", "job", sent.stdout.strip()).stdout
        )
    )
    days, hours, minutes, _ = map(int, re.split("[-:]", f"0-{shown['TimeLimit']}")[-4:])
    ours = read_slurm(text)
    assert ours.seconds == 60 * (minutes + 60 * (hours + 24 * days))
    assert ours.devices.get("gpu", 0) == int(
        (re.findall(r"gpu:?(\d*)", shown.get("TresPerNode", shown.get("TresPerJob", ""))) or [0])[0]
        or "gpu" in directives
    )
    if "per-gpu" not in directives:  # Slurm works those out only when the job starts
        size, unit = re.search(r"mem=(\d+)(\w)", shown["TRES"]).groups()
        assert (ours.cores, ours.memory_mb) == (
            int(shown["CPUs/Task"]),
            int(size) * {"M": 1, "G": 1024}[unit],
        )


@pytest.mark.parametrize(
    "directives",
    [
        "-l select=1:ncpus=4:mem=8gb:groq_accelerator=1,walltime=1:30:00",
        "-lselect=ncpus=4:groq_accelerator=1:mem=8192MB\n   #PBS -l walltime=90:00",
        "-l ncpus=4,mem=8g -l groq_accelerator=1\n#PBS -l walltime=5400\ncd\n#PBS -l ncpus=9",
        "-l nodes=1:ppn=4,mem=8gb,groq_accelerator=1,walltime=01:30:00",
    ],
)
def test_pbs_spellings(directives):
    job = read_pbs(f"#PBS {directives}\n")
    assert (job.nodes, job.cores, job.memory_mb, job.seconds) == (1, 4, 8192, 5400)
    assert job.devices == {"groq_accelerator": 1}


@pytest.mark.parametrize(
    ("directives", "says"),
    [
        ("-l select=1 -l ncpus=2", "beside select"),
        ("-l place=excl", "needs a select"),
        ("-l select=1:cpus=2", "'cpus' is no resource"),
        ("-l select=1:walltime=5", "'walltime' is no resource in that place"),
        ("-l walltime=1:00:00 # an hour", "'#' is no option"),
        ("--time=5", "not recognized"),
    ],
)
def test_pbs_refusals(directives, says):
    with pytest.raises(Refused, match=says):
        read_pbs(f"#PBS {directives}\n")


@pytest.mark.parametrize(
    "text", ["\n    #!/bin/sh\n    #SBATCH -c 2\n    a\n  ", "#!/bin/sh\r\n  #SBATCH -c 2\r\n  a"]
)
def test_a_python_strings_indent_does_not_count(text):
    assert as_file(text) == "#!/bin/sh\n#SBATCH -c 2\na\n"


@pytest.mark.parametrize(
    "line", ["cd $PBS_O_WORKDIR; ./work.sh", 'cd "${PBS_O_WORKDIR}" && bash \\\n "work.sh" # go']
)
def test_commands(line):
    job = read_pbs(line)
    assert (job.first("cd", "$PBS_O_WORKDIR"), job.first("work.sh")) == (0, 1)


@given(
    st.lists(
        st.sampled_from(
            [
                *"-lcNnt=:,+ '\n10G²",
                "select",
                "nodes",
                "--mem",
                "--gres",
                "gpu",
                "walltime",
                "\n#PBS ",
                "\n#SBATCH ",
            ]
        )
    )
)
def test_any_script_is_read_or_refused(parts):
    for read, mark in ((read_pbs, "#PBS"), (read_slurm, "#SBATCH")):
        with suppress(Refused):
            assert read(f"#!/bin/sh\n{mark} {''.join(parts)}").seconds >= 0
