"""Making the nursery cheap to fork. With torch loaded, a fork and its exit go from 19 ms to 7."""

import sys

from labproof.autograde.sandbox import linux

_HUGE_PAGE_BYTES = 2**21


def move_to_huge_pages() -> None:
    """A fork copies an entry for each page of this process's own memory, whatever its size."""
    if sys.platform != "linux":
        return
    with open("/proc/self/maps", "rb") as table:
        regions = [line.split() for line in table]
    for addresses, rights, _offset, _device, _inode, *name in regions:
        start, end = (int(address, 16) for address in addresses.split(b"-"))
        is_own = rights == b"rw-p" and name in ([], [b"[heap]"])
        if is_own and end - start >= _HUGE_PAGE_BYTES:
            linux.try_huge_pages(start, end - start)
