"""This machine's size, and the form in which `labproof doctor` reports on a machine."""

import os
from dataclasses import dataclass
from pathlib import Path

_GROQ_PCI_VENDOR = "0x1de0"


@dataclass(frozen=True)
class Finding:
    """One line of the doctor's report, with the fix if something is wrong."""

    subject: str
    state: str
    fix: str = ""
    blocks_labs: bool = False

    def __str__(self) -> str:
        if self.blocks_labs:
            mark = "FAIL"
        elif self.fix:
            mark = "note"
        else:
            mark = "ok"
        line = f"{mark:5}{self.subject}: {self.state}"
        return f"{line}\n     -> {self.fix}" if self.fix else line


def usable_cores() -> int:
    """The cores that this process may use, which in a job are fewer than the machine's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def groq_cards() -> int:
    """Count the devices on the PCI bus that Groq has made."""
    vendor_files = Path("/sys/bus/pci/devices").glob("*/vendor")
    return sum(path.read_text().strip() == _GROQ_PCI_VENDOR for path in vendor_files)
