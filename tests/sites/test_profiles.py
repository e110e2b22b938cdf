"""Site profiles, personal settings, and the times and sizes that people type."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.errors import LabproofError
from labproof.sites.jobs.sweep import parse_sweep
from labproof.sites.profiles.personal import personal_file, read_personal, remember
from labproof.sites.profiles.resources import Resources
from labproof.sites.profiles.site import find_site
from support.commands import labproof

SLURM = 'scheduler = "slurm"\n'


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "scheduler is missing"),
        ('sheduler = "slurm"', "sheduler: There is no key 'sheduler'. Did you mean 'scheduler'"),
        ('scheduler = "lsf"', "scheduler is 'lsf'"),
        (SLURM + 'hops = "a"', "hops is 'a'"),
        (SLURM + 'hops = ["-oProxyCommand=x"]', "hops is '-oProxyCommand=x': use one word"),
        (SLURM + 'scratch = "/s/{netid}"', "scratch is .* blanks"),
        (SLURM + 'scratch = "scratch"', "scratch is .* start the path"),
        (SLURM + "[nodes.big]\ntime = 30", "nodes.big.time is 30: give a time with its unit"),
        (SLURM + '[nodes.big]\nmemory = "8"', "nodes.big.memory is '8'"),
        (SLURM + "[nodes.big]\ngpu = 1", "nodes.big.gpu: .* Did you mean 'gpus'"),
        (SLURM + '[nodes.big]\nmemory = "1G"\nmemory_per_core = "1G"', "nodes.big: give memory or"),
        (SLURM + "[nodes]\ncores = 1", r"nodes.cores belongs under"),
        (SLURM + '[nodes.a]\noptions = ["a\\nb"]', "nodes.a.options is .* one line"),
        (SLURM + "format = 2", "Upgrade labproof"),
        ("scheduler = slurm", "line 1"),
    ],
)
def test_a_mistake_in_a_profile_is_named_with_its_key(text, says):
    Path("ours.toml").write_text(text + "\n")
    with pytest.raises(LabproofError, match=f"ours.toml and try again: .*{says}"):
        find_site("ours.toml")


def test_a_profile_without_those_mistakes_is_read():
    nodes = '[nodes.big]\ntime = "30m"\nmemory = "8G"\ngpus = 1\noptions = ["a"]\n'
    Path("ours.toml").write_text(SLURM + 'hops = ["a.invalid"]\nscratch = "/s/{user}"\n' + nodes)
    assert find_site("ours.toml").resources.memory == 8192


def test_a_courses_profile_is_found_by_name_from_a_folder_inside(monkeypatch):
    Path("sites").mkdir()
    Path("labproof.toml").touch()
    Path("sites/Ours.toml").write_bytes(
        b'\xef\xbb\xbfscheduler = "Slurm"\r\n[nodes.a]\r\n[nodes.Big]\r\ncores = 9\r\n'
    )
    monkeypatch.chdir("sites")
    assert find_site("ours:big").resources.cores == 9
    assert find_site("ours").resources.cores == 1


def test_a_mistyped_kind_of_node_gets_a_suggestion():
    Path("ours.toml").write_text(SLURM + "[nodes.a]\n[nodes.Big]\n")
    with pytest.raises(LabproofError, match="Did you mean 'big'"):
        find_site("ours.toml:bigg")


def test_personal_settings_keep_comments_and_other_sites():
    personal_file().parent.mkdir(parents=True, exist_ok=True)
    personal_file().write_text('# mine\n[Della]\nuser = "ab"\n')
    remember("della", {"account": "x"})
    remember("other", {"user": "cd"})
    assert (read_personal("della").user, read_personal("della").account) == ("ab", "x")
    assert personal_file().read_text().startswith("# mine")


def test_a_user_name_must_be_one_word():
    assert "user is 'a b'" in labproof("connect", "local", "--user", "a b").stderr
    assert labproof("connect", "local", "--user", "ab").exit_code == 0


@pytest.mark.parametrize(
    "text", ["90m", "1h30m", "1.5 hours", "1 h 30 min", "01:30:00", "0-1:30:00", "5400S"]
)
def test_times(text):
    assert Resources.of({"time": text}).clock == "01:30:00"


@pytest.mark.parametrize("text", ["1536M", "1.5G", "1.5 gb", "1.5GiB"])
def test_sizes(text):
    assert Resources.of({"memory": text}).memory == 1536


@given(st.text('0123456789:-. dhmsgb[],"²', max_size=12))
def test_typed_values_are_read_or_refused(text):
    for key in ("time", "memory"):
        with suppress(LabproofError):
            assert getattr(Resources.of({key: text}), key) > 0
    with suppress(LabproofError):
        assert all(isinstance(value, str) for value in parse_sweep("x", text).values)
