"""What the kit relies on in huggingface_hub, which reads its variables once, as it is imported."""

import os
import sys

import pytest

from support.commands import shell

VARIABLES = ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME", "XDG_CACHE_HOME")
PRINT_BOTH_FOLDERS = """
from huggingface_hub import constants
from labproof.system.model_cache import cache_folder
print(cache_folder())
print(constants.HF_HUB_CACHE)
"""


@pytest.mark.parametrize(
    "variables",
    [
        {},
        *({name: "/some/where"} for name in VARIABLES),
        *({name: "~/mine"} for name in VARIABLES),
        *({name: "$SCRATCH/mine", "SCRATCH": "/scratch"} for name in VARIABLES),
        {"HF_HUB_CACHE": "/first", "HUGGINGFACE_HUB_CACHE": "/second"},
        {"HUGGINGFACE_HUB_CACHE": "/first", "HF_HOME": "/second"},
        {"HF_HOME": "/first", "XDG_CACHE_HOME": "/second"},
    ],
    ids=str,
)
def test_the_cache_folder_is_the_hubs_own(variables, monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    ours, theirs = shell(
        sys.executable, "-c", PRINT_BOTH_FOLDERS, env=variables
    ).stdout.splitlines()
    assert ours == os.path.normpath(theirs)


@pytest.mark.parametrize(("value", "is_offline"), [("1", "True"), ("0", "False")])
def test_the_hub_has_a_constant_for_being_offline(value, is_offline):
    code = "from huggingface_hub import constants; print(constants.HF_HUB_OFFLINE)"
    assert (
        shell(sys.executable, "-c", code, env={"HF_HUB_OFFLINE": value}).stdout.strip()
        == is_offline
    )
