"""Hides a package that jsonschema imports if it can, for a format that no notebook uses.

Its import takes over 2 s, in each of the hundreds of processes that the tests start. A test that
needs the real package sets PYTHONPATH to `support.commands.users_python_path()`.
"""

raise ImportError("hidden by the tests")
