"""Reading a job script by meaning. Slurm's side is compared with the real sbatch."""

import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.lesson.job_scripts import Refused, as_file, read_pbs, read_slurm

SLURM_TAKES = [
    "-c 4 --mem=8G -t 90",
    "-c4 --mem 8192 --time 1:30:00 # a comment",
    "--cpus-per-t=4\n#SBATCH --mem-per-cpu=2gb\n#SBATCH --time=0-1:30",
    "--ntasks=4 --mem-per-cpu=2048M --time=1:30",
    "--mem=1G --time=5\n\n# why\n#SBATCH --mem=8388608K --time=1-2",
    "--mem=1G --time=5\n  #SBATCH --time=7\n# SBATCH -c 2\necho\n#SBATCH -c 3",
    "--gres=gpu --mem=1G -t 5",
    "-G 2 --mem-per-gpu=3G --cpus-per-gpu=2 -t 5",
    "--gpus-per-node=1 -C 'nomig&gpu40' --mem=\"1G\" -t 61:01",
    "--gres=gpu:2 --gpu-bind=closest --mem=1G -t 5",
    "--tasks-per-node=2 --mem-per-cpu=1G -t 5 -m block --kill-on-invalid-dep=yes --wait-all-nodes=1",
]
SLURM_REFUSES = [
    "--cpu-per-task=4",
    "--mem=1G --mem-per-cpu=1G",
    "--mem=1.5G",
    "--time=1h",
    "--time = 5",
    "-c four",
]


def job_fields(cluster, job_id):
    """The fields that Slurm shows for a job, by name."""
    shown = cluster.slurm("scontrol", "show", "job", job_id).stdout
    return dict(re.findall(r"(\S+?)=(\S+)", shown))


def slurms_seconds(fields):
    limit = re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):\d+", fields["TimeLimit"])
    days, hours, minutes = (int(part) for part in limit.groups(default="0"))
    return 60 * (minutes + 60 * (hours + 24 * days))


def slurms_gpus(fields):
    resources = fields.get("TresPerNode") or fields.get("TresPerJob", "")
    gpus = re.search(r"gpu:?(\d+)?", resources)
    if not gpus:
        return 0
    return int(gpus[1] or 1)


def slurms_megabytes(fields):
    size, unit = re.search(r"mem=(\d+)(\w)", fields["TRES"]).groups()
    return int(size) * {"M": 1, "G": 1024}[unit]


def slurm_script(directives):
    path = Path("job.sh")
    path.write_text(f"#!/bin/bash\n#SBATCH {directives}\ntrue\n")
    return path


@pytest.mark.parametrize("directives", SLURM_TAKES)
def test_slurm_reads_it_the_same(cluster, directives):
    script = slurm_script(directives)
    job_id = cluster.slurm("sbatch", "--parsable", "--hold", script).stdout.strip()
    theirs = job_fields(cluster, job_id)
    ours = read_slurm(script.read_text())
    assert ours.seconds == slurms_seconds(theirs)
    assert ours.devices.get("gpu", 0) == slurms_gpus(theirs)
    if "per-gpu" not in directives:  # Slurm works those out only when the job starts
        assert ours.cores == int(theirs["CPUs/Task"])
        assert ours.memory_mb == slurms_megabytes(theirs)


@pytest.mark.parametrize("directives", SLURM_REFUSES)
def test_slurm_refuses_it_too(cluster, directives):
    script = slurm_script(directives)
    assert cluster.slurm("sbatch", "--hold", script, status=None).returncode != 0
    with pytest.raises(Refused):
        read_slurm(script.read_text())


@pytest.mark.parametrize(
    "directives",
    [
        "-N 3 --ntasks-per-node=2 --gres=gpu:2 -c 4 --mem=8G",
        "-N 3 -n 6 --gpus=6 --cpus-per-gpu=4 --mem-per-gpu=4G",
        "-N 3 -n 6 --gpus-per-node=a100:2 --cpus-per-gpu=4 --mem-per-cpu=1G",
        "-n 6 --ntasks-per-node=2 --gpus-per-task=1 -c 4 --mem=8G",
    ],
)
def test_slurm_spellings_for_several_nodes(directives):
    job = read_slurm(f"#!/bin/sh\n#SBATCH {directives}\n")
    assert (job.nodes, job.cores, job.memory_mb, job.devices) == (3, 4, 8192, {"gpu": 2})


@pytest.mark.parametrize(
    "directives",
    [
        "-W depend=afterok:7,afterany:8\n#PBS -W umask=022",
        "-W umask=022,depend=afterok:7,afterany:8",
    ],
)
def test_pbs_keeps_each_attribute(directives):
    job = read_pbs(f"#PBS {directives}\n")
    last = directives.rpartition("-W ")[2]
    assert job.options == {"depend": "afterok:7,afterany:8", "umask": "022", "W": last}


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
    ("directives", "nodes", "place"),
    [
        ("-l  select=1,place=excl", 1, "excl"),
        ("-IV -l walltime=24:00:00 -l select=1,place=excl", 1, "excl"),
        (
            "-l select=2:system=polaris\n#PBS -l place=scatter -l filesystems=home:eagle",
            2,
            "scatter",
        ),
    ],
)
def test_pbs_as_alcfs_guide_writes_it(directives, nodes, place):
    job = read_pbs(f"#PBS {directives}\n")
    assert (job.nodes, job.options["place"], job.devices) == (nodes, place, {})


@pytest.mark.parametrize(
    ("directives", "message"),
    [
        ("-l select=1 -l ncpus=2", "beside select"),
        ("-l place=excl", "needs a select"),
        ("-l select=1:cpus=2", "'cpus' is no resource"),
        ("-l select=1:walltime=5", "'walltime' is no resource in that place"),
        ("-l walltime=1:00:00 # an hour", "'#' is no option"),
        ("--time=5", "not recognized"),
    ],
)
def test_pbs_refusals(directives, message):
    with pytest.raises(Refused, match=message):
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


CHARACTERS = list("-lcNnt=:,+ '\n10G²")
WORDS = ["select", "nodes", "--mem", "--gres", "gpu", "walltime", "\n#PBS ", "\n#SBATCH "]


@pytest.mark.parametrize(("read", "marker"), [(read_pbs, "#PBS"), (read_slurm, "#SBATCH")])
@given(st.lists(st.sampled_from(CHARACTERS + WORDS)))
def test_no_script_raises_anything_but_refused(read, marker, parts):
    with suppress(Refused):
        read(f"#!/bin/sh\n{marker} {''.join(parts)}")
