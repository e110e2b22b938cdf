"""No module needs Unix to be imported."""

import sys

from support.commands import shell
from support.systems import without_unix_env

# A `__main__` would run, and the files in `inside/` are for groqflow's own Python.
IMPORT_ALL = """
import importlib, pkgutil, labproof
for module in pkgutil.walk_packages(labproof.__path__, "labproof.", onerror=print):
    if not module.name.endswith(".__main__"):
        try:
            importlib.import_module(module.name)
            print("imported", module.name)
        except Exception as error:
            print(module.name, repr(error))
"""


def test_every_module_is_imported():
    lines = shell(sys.executable, "-c", IMPORT_ALL, env=without_unix_env()).stdout.splitlines()
    assert [line for line in lines if not line.startswith("imported ")] == []
    assert "imported labproof.autograde.sandbox.linux" in lines
