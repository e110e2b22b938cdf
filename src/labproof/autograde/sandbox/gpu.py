"""What a sandbox needs in order to use this machine's GPUs."""

import glob
import os
import subprocess
import sys

from labproof.errors import LabproofError

# A scheduler names a job's GPUs in these.
VARIABLES = (
    "CUDA_*",
    "NVIDIA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
)

# Neither list has the devices that drive a screen. /proc/driver is in every /proc already.
_NVIDIA_PATHS = (
    "/dev/nvidia[0-9]*",
    "/dev/nvidiactl",
    "/dev/nvidia-uvm*",
    "/dev/nvidia-caps",  # for the slices of a GPU (MIG)
    "/sys/module/nvidia*",
    "/sys/bus/pci",  # only links, of which the next line makes the GPUs' own lead somewhere
    "/sys/bus/pci/drivers/nvidia/*:*",
    "/sys/devices/system/memory",
)
_AMD_DEVICE = "/dev/kfd"
_AMD_PATHS = (
    _AMD_DEVICE,
    "/dev/dri/renderD*",
    "/sys/module/amdgpu",
    "/sys/bus/pci",
    "/sys/bus/pci/drivers/amdgpu/*:*",
    "/sys/class/drm",
    "/sys/class/kfd",
    "/sys/dev/char",
    "/sys/devices/virtual/kfd",
    "/opt/rocm*",
)

_START_CUDA = """
import ctypes, sys
if status := ctypes.CDLL("libcuda.so.1").cuInit(0):
    sys.exit(f"cuInit gave error {status}")
"""


def needed_paths() -> list[str]:
    """List the GPUs' devices and what their driver reads. Raise if there is no GPU to use."""
    problem = _start_cuda()
    patterns: tuple[str, ...]
    if not problem:
        patterns = _NVIDIA_PATHS
    elif os.access(_AMD_DEVICE, os.R_OK | os.W_OK):
        patterns = _AMD_PATHS
    else:
        raise LabproofError(
            f"Nothing was graded: c.LabProof.gpu is set, but {os.uname().nodename} has no GPU that "
            f"you can use. CUDA does not start ({problem}), and AMD's {_AMD_DEVICE} is missing or "
            "closed to you. Grade on a machine with a GPU, or set c.LabProof.site to a kind of "
            "node that has one."
        )
    return [path for pattern in patterns for path in glob.glob(pattern)]


def _start_cuda() -> str:
    """Start CUDA once, in a process of its own. Say why that failed, or return "".

    Some devices, such as /dev/nvidia-uvm, are made on first use, by a setuid program that would
    have no power in the sandbox. This also fails in a job that was allotted none of a node's GPUs.
    """
    command = [sys.executable, "-I", "-c", _START_CUDA]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return ""
    _, _, last_line = result.stderr.strip().rpartition("\n")
    return last_line or f"exit status {result.returncode}"
