"""What the shipped profiles ask for. Nothing here logs in to a real site."""

import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labproof import kit
from labproof.sites.profiles.personal import personal_file, remember
from labproof.sites.profiles.site import find_site
from labproof.sites.shell import quote, remote_path
from labproof.sites.ssh_config import config_block
from support.commands import labproof, program, shell

EVERY_KIND = [
    f"{path.stem}:{kind}"
    for path in sorted(kit.SITES.glob("*.toml"))
    for kind in find_site(str(path)).kinds or [""]
]


@pytest.fixture(autouse=True)
def as_a_student(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    personal_file().unlink(missing_ok=True)
    remember("della", {"user": "ab1234", "account": "sponsor", "group": "SPONSOR"})


def script(site, *options):
    """Return the job script for lab minilm, and leave it in job.sh."""
    result = labproof("run", "minilm", "--site", site, "--dry-run", *options)
    assert result.exit_code == 0, result.stderr
    Path("job.sh").write_text(result.stdout)
    return result.stdout


AWKWARD = ["-p", "sentence_a", 'it’s $(a) `b` "c"\n~', "--sweep", "sentence_b", '["a, b", "$c"]']


@pytest.mark.parametrize("options", [[], AWKWARD], ids=["plain", "awkward"])
@pytest.mark.parametrize("site", EVERY_KIND)
def test_every_script_passes_shellcheck(site, options):
    script(site, *options)
    shell(program("shellcheck"), "job.sh")


@pytest.mark.parametrize(
    ("kind", "has", "lacks"),
    [
        ("cpu", ["--mem-per-cpu=10G"], ["--gres", "--partition"]),
        ("mig", ["--partition=mig", "--gres=gpu:1", "--cpus-per-task=1"], ["--mem"]),
        ("a100", ["--gres=gpu:1", "--constraint=gpu80"], ["--mem-per-cpu", "--partition"]),
    ],
)
def test_dellas_directives(kind, has, lacks):
    directives = re.findall(r"(?m)^#SBATCH (.*)", script(f"della:{kind}"))
    for wanted in (*has, "--account=sponsor", "--output=logs/%x_%j.out", "--error=logs/%x_%j.err"):
        assert wanted in directives
    assert [each for each in directives if each.startswith((*lacks, "--mail"))] == []


@pytest.mark.parametrize(
    "words",
    [
        'export HF_HOME="/scratch/gpfs/SPONSOR/$USER/',
        "export HF_HUB_OFFLINE=1",
        "module load anaconda3/2026.7\n",
        "mkdir -p logs && sbatch",
    ],
)
def test_dellas_script_holds(words):
    assert words in script("della")


@pytest.mark.parametrize("kind", ["cpu", "mig", "a100"])
def test_below_its_directives_one_script_serves_all_of_dellas_nodes(kind):
    _, _, body = script(f"della:{kind}").partition("\n\n")
    _, _, usual_body = script("della").partition("\n\n")
    assert body == usual_body


@pytest.mark.parametrize(("kind", "partition"), [("cpu", "cpu"), ("mig", "mig"), ("a100", "gpu")])
def test_slurm_accepts_dellas_script(cluster, kind, partition):
    script(f"della:{kind}")
    assert f"in partition {partition}" in cluster.slurm("sbatch", "--test-only", "job.sh").stderr


def test_the_practice_cluster_refuses_the_gpu_partition_by_name_as_della_does(cluster):
    script("della:a100")
    cluster.slurm("sbatch", "--test-only", "job.sh")
    refused = cluster.slurm("sbatch", "--test-only", "-p", "gpu", "job.sh", status=1)
    assert "Leave out" in refused.stderr


def test_the_practice_cluster_knows_dellas_other_constraints(cluster):
    della = (kit.SITES / "della.toml").read_text()
    Path("forty.toml").write_text(della.replace('= "gpu80"', '= "nomig&gpu40"'))
    assert "nomig&gpu40" in script("forty.toml:a100")
    assert "gpu1" in cluster.slurm("sbatch", "--test-only", "job.sh").stderr


def test_mail_goes_to_the_address_given():
    remember("della", {"email": "ab@example.org"})
    assert "--mail-user=ab@example.org" in script("della")


def test_typed_memory_replaces_the_profiles_memory_per_core():
    text = script("della", "--memory", "20 GB")
    assert "--mem=20G" in text
    assert "--mem-per-cpu" not in text


def test_only_a_mig_slice_has_fixed_cores():
    assert "--cpus-per-task=4" in script("della:a100", "--cores", "4")
    refused = labproof("run", "setup", "--site", "della:mig", "--cores", "4", "--dry-run")
    assert "fixed cores" in refused.stderr


def resources_in(text):
    return re.findall(r"(?m)^#PBS -l (.*)", text)


def test_alcf_is_asked_for_a_whole_node_as_its_guide_says(pbs):
    assert resources_in(script("alcf-groq")) == ["select=1", "walltime=01:00:00", "place=excl"]
    assert shell("qsub", "-h", "job.sh").stdout == "1.standin\n"
    assert find_site("alcf-groq").has_groq_cards


def test_typed_cores_go_inside_the_select():
    assert "select=1:ncpus=4" in resources_in(script("alcf-groq", "--cores", "4"))


def test_a_profile_that_names_the_groq_card_still_asks_for_it():
    profile = 'scheduler = "pbs"\n[nodes.groq]\ndevices = { groq_accelerator = 1 }'
    Path("older.toml").write_text(profile)
    assert "select=1:ncpus=1:groq_accelerator=1" in resources_in(script("older.toml"))
    assert find_site("older.toml").has_groq_cards


def test_a_pbs_array_needs_two_tasks():
    assert "#PBS -J" not in script("alcf-groq", "--sweep", "seq_len", "32")
    assert "#PBS -J 0-1" in script("alcf-groq", "--sweep", "seq_len", "32,64")


def test_missing_personal_settings_are_blanks_in_a_dry_run():
    personal_file().unlink()
    assert "--account=YOUR_ACCOUNT" in script("della")


def test_missing_personal_settings_stop_a_run_before_it_logs_in(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))  # with no ssh, no login can begin
    profile = 'scheduler = "slurm"\nhops = ["login.invalid"]\nscratch = "/x/{group}"'
    Path("ours.toml").write_text(profile)
    assert "--group GROUP" in labproof("run", "setup", "--site", "ours.toml").stderr
    remember("ours", {"group": "mine"})
    assert "There is no ssh here" in labproof("run", "setup", "--site", "ours.toml").stderr


def ssh_settings(site, host):
    """Return what ssh makes of the site's config block. With -G it connects to nothing."""
    Path("config").write_text(config_block(find_site(site)))
    lines = shell("ssh", "-G", "-F", "config", host).stdout.splitlines()
    return dict(line.split(" ", 1) for line in lines)


def test_the_config_block_for_one_hop():
    della = ssh_settings("della", "della")
    assert della["hostname"] == "della.princeton.edu"
    assert della["user"] == "ab1234"
    assert della["controlmaster"] == "auto"


def test_the_config_block_for_nested_hops():
    alcf = ssh_settings("alcf-groq", "alcf-groq")
    assert alcf["hostname"] == "groq.ai.alcf.anl.gov"
    assert alcf["remotecommand"] == "ssh groq-r01-gn-01.ai.alcf.anl.gov"
    assert alcf["controlpath"] == ssh_settings("alcf-groq", "groq.ai.alcf.anl.gov")["controlpath"]


def test_the_config_block_for_a_jump():
    remember("slurm", {"hops": ["one.invalid", "two.invalid"]})
    assert ssh_settings("slurm", "slurm")["proxyjump"] == "one.invalid"


def test_the_control_path_fits_a_socket_with_the_ending_that_ssh_adds():
    assert len(ssh_settings("alcf-groq", "alcf-groq")["controlpath"]) + 17 < 104


@settings(max_examples=30)
@given(
    st.lists(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"])), min_size=1)
)
def test_any_text_is_one_word_on_one_line(texts):
    line = " ".join(map(quote, texts))
    assert len(line.splitlines()) == 1
    done = subprocess.run(["bash"], input=f"printf '%s\\0' {line}".encode(), capture_output=True)
    assert done.stdout.decode() == "".join(f"{text}\0" for text in texts)


def as_bash_reads(word):
    return shell("bash", "-c", f"printf %s {word}", env={"HOME": "/h", "USER": "u"}).stdout


def test_a_path_has_its_variables_filled_and_nothing_run():
    path = remote_path('~/$USER/${USER}x/$(id) `id` "a\\')
    assert as_bash_reads(path) == '/h/u/ux/$(id) `id` "a\\'


def test_plain_double_quotes_would_run_what_a_path_holds():
    assert as_bash_reads('"$(echo ran)"') == "ran"
    assert as_bash_reads(remote_path("$(echo ran)")) == "$(echo ran)"
