"""Stand-ins for what only a machine with a GPU has."""

import zipfile
from pathlib import Path

# What PyTorch 2.13.0+cu130 raises. The first two were seen with no driver, and with a libcuda that
# gave its version as 12.9. The third is CUDA's own text for cudaErrorNoKernelImageForDevice.
NO_DRIVER = "Found no NVIDIA driver on your system. Please check that you have an NVIDIA GPU"
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12090). Please update"
OLD_GPU = "CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors"

_TORCH = """
from types import SimpleNamespace
__version__ = {version!r}
version = SimpleNamespace(cuda={cuda!r}, hip=None)
def _fail(message):
    if message:
        raise RuntimeError(message)
cuda = SimpleNamespace(
    init=lambda: _fail({at_start!r}), device_count=lambda: {gpus}, get_device_name="GPU {{}}".format
)
class ones:
    def __init__(self, size, device): _fail({at_work!r})
    def __add__(self, other): return self
    def item(self): return 2
"""


def torch_source(version="2.13.0+cu130", cuda="13.0", gpus=0, at_start="", at_work=""):
    """Return a module that answers what labproof asks of PyTorch about GPUs."""
    return _TORCH.format(version=version, cuda=cuda, gpus=gpus, at_start=at_start, at_work=at_work)


def torch_wheel(folder, version, cuda):
    """Write a wheel of that module, for the real pip to choose and install."""
    about = f"torch-{version}.dist-info"
    files = {
        "torch.py": torch_source(version, cuda),
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{about}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{about}/RECORD"])
    with zipfile.ZipFile(Path(folder, f"torch-{version}-py3-none-any.whl"), "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)


def nvidia_smi(folder, driver, *capabilities):
    """Write an nvidia-smi for GPUs of these compute capabilities, and return its folder."""
    rows = "".join(f"{driver}, {capability}\\n" for capability in capabilities)
    listed = "".join(f"GPU {n}: Stand-in (UUID: GPU-{n})\\n" for n in range(len(capabilities)))
    return program_in(
        folder,
        "nvidia-smi",
        f"""case $1 in
--query-gpu=driver_version,compute_cap) printf '{rows}' ;;
--query-gpu=driver_version) printf '{rows}' | cut -d, -f1 ;;
-L) printf '{listed}' ;;
*) exit 2 ;;
esac""",
    )


def program_in(folder, name, script):
    """Write a shell script under a program's name, and return its folder."""
    folder = Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return folder
