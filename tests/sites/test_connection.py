"""ssh, against the practice cluster's real sshd."""

import os
import re
import shutil
import signal
import site
import subprocess
import sys
import sysconfig
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from labproof.sites.jobs.record import all_jobs, find_job
from labproof.sites.profiles.site import find_site
from labproof.sites.remote import Remote
from labproof.sites.ssh import Ssh
from labproof.system.ports import free_port
from support.commands import labproof, lacking, living, printed, program, shell, wait_until
from support.sites import (
    gated,
    notebook,
    open_gate,
    sleeper,
    states,
    submit,
    until_asleep,
    waiting_run,
)

SECRET = "3132333435363738393031323334353637383930"  # RFC 4226's example


def login_pids():
    """Return the process id of the ssh that holds each open login to the practice cluster."""
    ssh = Ssh(find_site("practice"))
    pids = []
    for hop in ssh.hops:
        check = shell("ssh", "-S", ssh.control_path(hop), "-O", "check", hop, status=None)
        pids += map(int, re.findall(r"pid=(\d+)", check.stderr))
    return pids


def write_passcode_settings(folder):
    """Write the settings of an sshd that asks for a passcode, and an ssh config that uses it."""
    (folder / "oath").write_text(f"HOTP {psutil.Process().username()} - {SECRET}\n")
    (folder / "pam").mkdir()
    (folder / "pam/other").touch()
    (folder / "pam/sshd").write_text(
        f"auth required pam_oath.so usersfile={folder}/oath digits=6 window=2\n"
        "account required pam_permit.so\n"
        "session required pam_permit.so\n"
    )
    port = free_port()
    server = re.sub(r":\d+", f":{port}", (folder / "sshd_login").read_text(), count=1)
    with_pam = "UsePAM yes\nKbdInteractiveAuthentication yes\nPermitRootLogin yes"
    server = server.replace("UsePAM no", with_pam).replace("publickey", "keyboard-interactive")
    (folder / "sshd_oath").write_text(server)
    client = (folder / "ssh_config").read_text()
    (folder / "ssh_oath").write_text(f"Host practice-login\nPort {port}\n{client}")


@pytest.fixture(scope="module")
def passcode_prompts(cluster):
    """Start a third sshd, with the real pam_oath. Yield the file in which each prompt is noted."""
    libraries = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")
    for name in ("libpam_wrapper.so", "security/pam_oath.so"):
        if not (libraries / name).exists():
            lacking("libpam-wrapper and libpam-oath")
    folder = cluster.folder
    write_passcode_settings(folder)
    prompts = folder / "prompts"
    prompts.touch()
    next_passcode = f'{program("oathtool")} -c "$(wc -l <{prompts})" {SECRET}'
    (folder / "token").write_text(f'#!/bin/sh\n{next_passcode}\necho "$1" >>{prompts}\n')
    (folder / "token").chmod(0o700)
    # pam_wrapper lets this sshd read PAM's settings from the cluster's folder.
    env = {
        "LD_PRELOAD": "libpam_wrapper.so",
        "PAM_WRAPPER": "1",
        "PAM_WRAPPER_SERVICE_DIR": f"{folder}/pam",
    }
    log = folder / "logs/oath"
    command = ["/usr/sbin/sshd", "-D", "-E", log, "-f", folder / "sshd_oath"]
    with subprocess.Popen(command, env=env) as sshd:
        try:
            wait_until(lambda: log.exists() and "listening" in log.read_text())
            yield prompts
        finally:
            sshd.terminate()


@pytest.mark.parametrize("nested", [False, True], ids=["jump", "nested"])
def test_a_passcode_is_asked_for_once(cluster, passcode_prompts, monkeypatch, nested):
    monkeypatch.setenv("SSH_ASKPASS", str(cluster.folder / "token"))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    guarded = cluster.variant("guarded.toml", ssh_config="{cluster}/ssh_oath", nested=nested)
    before = passcode_prompts.read_text().count("One-time password")

    assert labproof("connect", guarded).exit_code == 0
    job = submit(guarded, notebook("quick", "print(6 * 7)"), "--hold")
    labproof("jobs", "release", job)
    assert labproof("jobs", "fetch", "--wait").exit_code == 0
    # More at once than sshd allows on one login.
    remotes = [Remote(find_site(guarded)) for _ in range(14)]
    with ThreadPoolExecutor(len(remotes)) as threads:
        replies = threads.map(lambda each: each.run("sleep 1; echo $LABPROOF_HOSTNAME"), remotes)
    assert [reply.text for reply in replies] == ["practice-head"] * 14

    assert passcode_prompts.read_text().count("One-time password") == before + 1
    labproof("connect", guarded, "--close")


def test_ssh_killed_in_mid_job(cluster):
    lab = gated("gate")
    with waiting_run("practice", lab) as (run, job):
        until_asleep(job)
        before = cluster.logins("login")
        first_hop, _second_hop = login_pids()
        os.kill(first_hop, signal.SIGKILL)
        wait_until(lambda: cluster.logins("login") > before)
        open_gate(job)
        assert run.wait(120) == 0, run.stderr.read()
    assert printed("labproof-out/gate.ipynb") == "done\n"
    assert cluster.submissions(job) == 1


def test_a_connection_that_drops_just_after_sbatch_submits_once(cluster):
    labproof("connect", "practice")
    dropper = cluster.folder / "bin/sbatch"
    first_hop, _second_hop = login_pids()
    dropper.write_text(f'#!/bin/sh\n{shutil.which("sbatch")} "$@"\nkill -9 {first_hop}\nsleep 2\n')
    dropper.chmod(0o700)
    try:
        before = cluster.logins("login")
        job = submit("practice", sleeper("once"), "--hold")
    finally:
        dropper.unlink()
    assert cluster.logins("login") == before + 1
    assert cluster.submissions(job) == 1
    assert states(job) == ["held"]


@contextmanager
def head_known_by(cluster, key_file):
    """For a while, expect this key of the head host, or for None know no key of it."""
    known_hosts = cluster.folder / "known_hosts"
    original = known_hosts.read_text()
    login_line, _head_line = original.splitlines()
    head_line = f"practice-head {(cluster.folder / key_file).read_text()}" if key_file else ""
    labproof("connect", "practice", "--close")
    known_hosts.write_text(f"{login_line}\n{head_line}")
    try:
        yield
    finally:
        known_hosts.write_text(original)


WRONG_KEYS = [(None, "not known yet"), ("student_key.pub", "has changed")]


def test_the_right_host_key_is_accepted(cluster):
    with head_known_by(cluster, "head_key.pub"):
        assert labproof("connect", "practice").exit_code == 0


@pytest.mark.parametrize(("key_file", "says"), WRONG_KEYS)
def test_the_doctor_names_the_hop_with_a_wrong_host_key(cluster, key_file, says):
    with head_known_by(cluster, key_file):
        doctor = labproof("doctor", "--site", "practice")
    assert doctor.exit_code == 1
    assert doctor.stdout.startswith(
        "ok   ssh to practice-login: logged in\nFAIL ssh to practice-head"
    )
    assert says in doctor.stdout


@pytest.mark.parametrize(("key_file", "says"), WRONG_KEYS)
def test_a_wrong_host_key_stops_a_run_and_leaves_no_record(cluster, key_file, says):
    before = all_jobs()
    with head_known_by(cluster, key_file):
        run = labproof("run", "setup", "--site", "practice")
    assert run.exit_code == 2
    assert says in run.stderr
    assert all_jobs() == before


@pytest.mark.parametrize("host", ["login", "head"])
def test_it_works_for_someone_already_logged_in(cluster, host):
    lab = Path(notebook("there", "print('ran')")).absolute()
    out = Path("out").absolute()
    before = cluster.logins("login")
    command = f"bash -lc 'labproof run {lab} --site practice --out {out} && labproof connect practice --close'"
    shell("ssh", "-F", cluster.folder / "ssh_config", f"practice-{host}", command)
    assert printed(out / "there.ipynb") == "ran\n"
    assert cluster.logins("login") == before + 1


def test_the_written_config_shares_the_login_and_keeps_the_users_own(cluster):
    config = Path.home() / ".ssh/config"
    config.parent.mkdir(exist_ok=True)
    own = b"# caf\xe9\r\nHost mine\n    Port 5"
    config.write_bytes(own)
    for _ in range(2):
        assert labproof("connect", "practice", "--write-config").exit_code == 0
    assert config.read_bytes().startswith(own + b"\n# labproof practice begin")
    assert config.read_bytes().count(b"begin") == 1
    plain_ssh = shell("ssh", "-F", config, "practice-head", "echo $LABPROOF_HOSTNAME")
    assert plain_ssh.stdout == "practice-head\n"


def site_with_its_own_environment(cluster):
    here = Path.cwd()
    return cluster.variant("mine.toml", environment=f"{here}/the env", scratch=f"{here}/scratch")


def test_a_run_at_a_site_that_is_not_prepared_says_so(cluster):
    mine = site_with_its_own_environment(cluster)
    assert "labproof prepare" in labproof("run", "setup", "--site", mine).stderr


def test_the_doctor_finds_that_a_site_is_not_prepared(cluster):
    doctor = labproof("doctor", "--site", site_with_its_own_environment(cluster))
    assert "FAIL environment: labproof does not run there" in doctor.stdout


def test_the_doctor_names_each_fault_of_a_profile(cluster):
    broken = cluster.variant(
        "broken.toml", hops=["practice-login"], scratch="/dev/null/x", setup=["false"]
    )
    doctor = labproof("doctor", "--site", broken)
    for subject in ("Slurm", "scratch", "setup lines"):
        assert f"FAIL {subject}" in doctor.stdout


@dataclass(frozen=True)
class Prepared:
    site: str
    environment: Path


@pytest.fixture(scope="module")
def prepared(cluster, tmp_path_factory):
    """A site at which `labproof prepare` has installed the kit and lab minilm's model."""
    with chdir(tmp_path_factory.mktemp("prepared")):
        mine = site_with_its_own_environment(cluster)
        environment = Path("the env").absolute()
        # pip finds the dependencies in place, and the hub's cache is borrowed too.
        shell(sys.executable, "-m", "venv", "--without-pip", environment)
        (packages,) = environment.glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
        shell("labproof", "prepare", mine, "minilm")
    return Prepared(mine, environment)


def test_prepare_installs_the_labs_and_no_solutions(prepared):
    (material,) = prepared.environment.glob("lib/*/site-packages/labproof/material")
    assert (material / "notebooks/minilm.ipynb").exists()
    assert not (material / "autograder").exists()


def test_the_doctor_passes_a_prepared_site(prepared):
    doctor = labproof("doctor", "--site", prepared.site)
    assert doctor.exit_code == 0
    assert "ok   environment" in doctor.stdout
    assert "ok   model of minilm" in doctor.stdout


def test_a_job_runs_in_the_prepared_environment(prepared):
    lab = notebook("where", "import labproof; print(labproof.__file__)")
    assert labproof("run", lab, "--site", prepared.site).exit_code == 0
    assert printed("labproof-out/where.ipynb").startswith(str(prepared.environment))


def test_jupyterlab_on_a_node_is_forwarded_and_ends_with_the_command(cluster):
    command = ["labproof", "connect", "practice", "--lab", "--no-browser"]
    Path("work").mkdir()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"LABPROOF_HOME": "work"}
    ) as lab:
        try:
            announcement = next(line for line in lab.stdout if "http" in line)
            server, _, token = announcement.split()[-1].partition("/lab?")
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"connect.ipynb" in direct.open(f"{server}/api/contents/labs?{token}").read()
            with pytest.raises(urllib.error.HTTPError, match="403"):
                direct.open(f"{server}/api/contents")
        finally:
            lab.terminate()
    wait_until(lambda: states(find_job(None).name) == ["cancelled"])


@pytest.fixture(scope="module")
def busy_cluster_processes(cluster, tmp_path_factory):
    """The cluster's daemons, the logins to it, and the processes of a job that is running."""
    job = submit("practice", sleeper(tmp_path_factory.mktemp("busy") / "left"))
    until_asleep(job)
    daemons = [psutil.Process(int(path.read_text())) for path in cluster.folder.glob("pids/*")]
    folders = (find_job(job).folder, str(cluster.folder))
    of_the_job = [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] in folders]
    assert {"slurmstepd", "labproof"} <= {process.name() for process in of_the_job}
    return [*daemons, *of_the_job, *map(psutil.Process, login_pids())]


def test_the_cluster_listens_on_loopback_only(busy_cluster_processes):
    addresses = set()
    for process in busy_cluster_processes:
        for connection in process.net_connections():
            if connection.status == psutil.CONN_LISTEN:
                addresses.add(connection.laddr.ip)
    assert addresses == {"127.0.0.1"}


def test_a_cluster_that_is_up_is_not_started_again(cluster):
    assert "already up" in labproof("cluster", "up").stdout


def test_down_leaves_nothing(cluster, busy_cluster_processes):
    """This ends the cluster, so no test after it in this file can use one."""
    labproof("connect", "practice", "--write-config")
    assert labproof("cluster", "down").exit_code == 0
    wait_until(lambda: not living(busy_cluster_processes), seconds=10)
    assert not cluster.folder.exists()
    assert [job.name for job in all_jobs() if job.folder.startswith(str(cluster.folder))] == []
    for path in Path.home().glob(".ssh/*"):
        assert b"labproof" not in path.read_bytes(), path
    assert "labproof cluster up" in labproof("run", "setup", "--site", "practice").stderr


def test_missing_programs_get_their_install_command(monkeypatch):
    monkeypatch.setenv("LABPROOF_CLUSTER", "/tmp/labproof-never-made")
    monkeypatch.setattr(shutil, "which", lambda name, **_: None if "slurm" in name else name)
    result = labproof("cluster", "up")
    assert "apt-get install --no-install-recommends slurmctld slurmd" in result.stderr
