"""`labproof tpu`. No test reaches Google: gcloud is a stand-in, or has no network."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from labproof import kit
from labproof.errors import LabproofError
from labproof.labs.tpu.slice import Slice
from labproof.sites.tpu import Tpu
from labproof.system.worker_program import python_version
from support.commands import labproof, program, shell, wait_until

GCLOUD = """#!/bin/bash
printf '%s\\n' "$5 $4" >>calls
case $4 in
describe) echo '{"state": "READY", "networkEndpoints": [{"ipAddress": "10.1.0.2"}, {"ipAddress": "10.1.0.3"}]}' ;;
ssh) worker=${7#--worker=}; mkdir -p "w$worker"; HOME=$PWD/w$worker PATH=$PWD/bin:$PATH exec bash -c "${8#--command=}" ;;
esac
"""
# Each worker has an /etc and an /nfs_share of its own. What needs a real system is only noted.
SUDO = """#!/bin/bash
words=("${@/#\\/etc/$HOME/etc}")
case $1 in
env | systemctl | exportfs | mount) echo "$*" >>"$HOME/did" ;;
*) exec "${words[@]/#\\/nfs_share/$HOME/nfs_share}" ;;
esac
"""
PYTHON = """#!/bin/bash
echo "$*" >>"$HOME/did"
[ "$2" = venv ] && mkdir -p "$3/bin" && cp "$0" "$3/bin/python"
exit 0
"""
WHERE = ("mine", "--zone", "us-central2-b")


@pytest.fixture
def stand_ins(monkeypatch):
    Path("bin").mkdir()
    pythons = {f"python{version}": PYTHON for version in ("3.11", "3.13", python_version())}
    for name, script in {"gcloud": GCLOUD, "sudo": SUDO, **pythons}.items():
        Path("bin", name).write_text(script)
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)


def test_creating_warns_of_the_cost_and_does_nothing_without_a_yes(stand_ins):
    asked = labproof("tpu", "create", *WHERE)
    assert asked.exit_code == 1
    assert not Path("calls").exists()
    assert "billed for every chip and every hour" in asked.stderr
    assert "labproof tpu delete mine --zone us-central2-b" in asked.stderr


def test_with_a_yes_gcloud_is_called(stand_ins):
    for verb in ("create", "delete"):
        labproof("tpu", verb, *WHERE, "--yes")
    assert Path("calls").read_text() == "mine create\nmine delete\n"


def test_a_dry_run_only_shows_the_command(stand_ins):
    assert "--runtime-version=" in labproof("tpu", "create", *WHERE, "--queued", "--dry-run").stdout
    assert not Path("calls").exists()


@pytest.mark.parametrize(
    ("options", "runtime"),
    [
        ([], "tpu-ubuntu2204-base"),
        (["--type=v3-8"], "tpu-ubuntu2204-base"),
        (["--type=v5litepod-16"], "v2-alpha-tpuv5-lite"),
        (["--type=v5p-8"], "v2-alpha-tpuv5"),
        (["--type=v6e-4"], "v2-alpha-tpuv6e"),
        (["--type=v6e-4", "--version=my-own"], "my-own"),
        (["--type=v9-8", "--version=my-own"], "my-own"),
    ],
)
def test_the_runtime_follows_from_the_type_unless_one_is_given(options, runtime):
    create = ("tpu", "create", *WHERE, *options, "--dry-run")
    assert f"--version={runtime}" in labproof(*create).stdout.split()
    assert f"--runtime-version={runtime}" in labproof(*create, "--queued").stdout.split()


@pytest.mark.parametrize("kind", ["v5e-16", "v9-8", "v4", "v4-large"])
def test_nothing_is_billed_for_a_type_whose_runtime_is_unknown(stand_ins, kind):
    result = labproof("tpu", "create", *WHERE, "--type", kind, "--yes")
    assert result.exit_code == 2
    assert "v5litepod-N" in result.stderr
    assert "also give --version" in result.stderr
    assert not Path("calls").exists()


def test_a_name_that_is_no_word_is_refused(stand_ins):
    assert "is no name" in labproof("tpu", "delete", "a;b", "--zone", "z", "--yes").stderr
    assert labproof("tpu", "delete", "a-b", "--zone", "z", "--yes").exit_code == 0


def test_a_command_runs_on_all_at_once_and_any_failure_is_reported():
    together = "touch $TPU_WORKER_ID; until [ $(ls | wc -l) = 4 ]; do sleep 0.05; done; echo met; [ $TPU_WORKER_ID != 2 ]"
    result = labproof("tpu", "run", "local", "--", together)
    assert sorted(result.stdout.splitlines()) == [f"[worker {n}] met" for n in range(4)]
    assert result.exit_code == 1
    assert result.stderr.count("failed") == 1
    assert "worker 2 failed with exit status 1" in result.stderr


def test_words_reach_a_worker_unchanged(stand_ins):
    result = labproof("tpu", "run", *WHERE, "--", "echo", "a  'b' $(c)")
    assert "[worker 1] a  'b' $(c)" in result.stdout


def test_status_255_is_hidden_from_gcloud_which_would_retry(stand_ins):
    assert "exit status 254" in labproof("tpu", "run", *WHERE, "--", "exit 255").stderr


@pytest.fixture
def workers(stand_ins):
    for worker in ("w0", "w1"):
        Path(worker, "etc").mkdir(parents=True)
        Path(worker, "etc/fstab").write_text("/dev/root / ext4 defaults 0 1\n")


def set_up():
    """Run `labproof tpu setup`, and return the text of each file that the workers then have."""
    assert labproof("tpu", "setup", *WHERE, "--subnet", "10.1.0.2/20").exit_code == 0
    paths = [path for path in Path().glob("w?/**/*") if path.is_file() and path.name != "did"]
    return {str(path): path.read_text() for path in paths}


def test_setting_up_shares_a_folder_of_worker_0(workers):
    files = set_up()
    assert files["w0/etc/exports.d/labproof.exports"].startswith("/nfs_share 10.1.0.0/20(rw,")
    assert files["w1/etc/fstab"].splitlines()[1].startswith("10.1.0.2:/nfs_share /nfs_share nfs")
    assert Path("w0/nfs_share").stat().st_mode & 0o777 == 0o755


def test_setting_up_twice_changes_nothing_the_second_time(workers):
    once = set_up()
    assert set_up() == once
    assert once["w1/.bashrc"].count("activate") == 1
    assert Path("w1/did").read_text().count("pip install") == 2


def test_setting_up_gives_jax_the_same_python_as_here(workers, monkeypatch):
    monkeypatch.setattr("labproof.sites.tpu.python_version", lambda: "3.13")
    assert set_up()["w1/labproof-tpu/jax/installed"].startswith("python3.13 jax[tpu]")


@pytest.mark.parametrize(
    ("subnet", "says"),
    [("0.0.0.0/0", "open to the internet"), ("*", "no subnet"), ("10.9.0.0/24", "not in")],
)
def test_the_share_is_for_the_subnet_only(stand_ins, subnet, says):
    assert says in labproof("tpu", "setup", *WHERE, "--subnet", subnet).stderr
    assert not list(Path().glob("w?/did"))


@pytest.mark.parametrize(("subnet", "status"), [("0.0.0.0/0", 2), ("10.1.0.0/20", 0)])
def test_the_servers_own_script_refuses_the_whole_internet(workers, subnet, status):
    home = {"HOME": str(Path("w0").absolute())}
    shell("bash", kit.ENV / "tpu/nfs-server.sh", subnet, env=home, status=status)


def test_typing_in_tmux_goes_to_every_worker(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("TMUX_TMPDIR", str(tmp_path_factory.mktemp("t")))
    monkeypatch.delenv("TMUX", raising=False)
    tmux = program("tmux")
    try:
        for attempt in ("makes the session", "finds it"):
            assert labproof("tpu", "tmux", "local", "--detach").exit_code == 0, attempt
        shell(tmux, "send-keys", "-t", "tpu-local", "touch typed-$TPU_WORKER_ID", "Enter")
        wait_until(
            lambda: {path.name for path in Path().iterdir()} == {f"typed-{n}" for n in range(4)}
        )
    finally:
        shell(tmux, "kill-session", "-t", "tpu-local", status=None)


def test_the_lab_sends_its_program_to_each_workers_python(stand_ins):
    # In place of the workers' JAX, which would look for a TPU.
    for worker in ("w0", "w1"):
        python = Path(worker, "labproof-tpu/jax/bin/python")
        python.parent.mkdir(parents=True)
        python.write_text(
            '#!/bin/sh\necho "labproof: started"\necho "labproof: result \\"$JAX_PLATFORMS $1\\""\n'
        )
        python.chmod(0o755)
    assert Slice("auto", "mine", "us-central2-b").run(nothing_much) == ["tpu -c"] * 2


def test_the_lab_on_a_tpu_needs_its_name():
    with pytest.raises(LabproofError, match="Set tpu_name"):
        Slice("tpu")


def nothing_much():
    return 1


PARSE = """
import json, sys
sys.path[:0] = [sys.argv[1] + "/lib", sys.argv[1] + "/lib/third_party"]
from googlecloudsdk import gcloud_main
parser = gcloud_main.CreateCLI([])._CLI__parser
for words in json.loads(sys.argv[2]):
    try:
        parser.parse_args(words[1:])
        print("accepted")
    except BaseException:
        print("refused")
"""


@pytest.mark.slow
def test_the_real_gclouds_parser_accepts_every_command():
    if not (gcloud := shutil.which("gcloud")):
        pytest.skip("needs gcloud")
    vm = Tpu("mine", "us-central2-b", "a-project")
    good = [vm.describe(), vm.ssh(1), vm.ssh(2, "echo 'a b'")]
    for queued in (False, True):
        good += [vm.create("v4-32", "v", spot=True, queued=queued), vm.delete(queued=queued)]
    plain = vm.create("v4-32", "v", spot=False, queued=False)
    bad = [word.replace("--version", "--runtime-version") for word in plain]

    offline = [program("unshare"), "--map-root-user", "--net"]
    sdk = Path(gcloud).resolve().parents[1]
    parse = [sys.executable, "-S", "-c", PARSE, sdk, json.dumps([*good, bad])]
    env = {"CLOUDSDK_CONFIG": "config", "CLOUDSDK_CORE_CHECK_GCE_METADATA": "False"}
    result = shell(*offline, *parse, env=env)
    assert result.stdout.split() == ["accepted"] * len(good) + ["refused"], result.stderr
