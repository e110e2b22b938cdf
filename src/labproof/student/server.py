"""Starting JupyterLab on a student's folder or on a course."""

import os
import runpy
import sys
from pathlib import Path

# Tells a kernel that its page saves each open file before a button acts.
SAVES_VARIABLE = "LABPROOF_PAGE_SAVES"
# It turns on `large_messages`, and holds the extension that runs the start page and saves files.
_JUPYTER_FILES = Path(__file__).parent / "jupyter"


def serve(folder: Path, page: str, options: list[str]) -> None:
    """Be the server, until it is stopped. Windows cannot replace a process with another."""
    os.chdir(folder)
    os.environ[SAVES_VARIABLE] = "1"
    for variable in ("JUPYTER_PATH", "JUPYTER_CONFIG_PATH"):
        searched = [os.environ.get(variable, ""), str(_JUPYTER_FILES)]
        os.environ[variable] = os.pathsep.join(filter(None, searched))
    if "JUPYTERHUB_SERVICE_URL" in os.environ:  # a hub has started us
        os.environ["JUPYTERHUB_DEFAULT_URL"] = page
        module, own_options = "jupyterhub.singleuser", []
    else:
        module, own_options = "jupyterlab", [f"--LabApp.default_url={page}"]
    # On a shared machine, others could listen to a kernel.
    own_options.append("--MappingKernelManager.transport_encryption=auto")
    sys.argv = [module, *own_options, *options]
    runpy.run_module(module, run_name="__main__")
