"""The system calls that student code may not make, or only in part, and their numbers."""

from typing import NamedTuple


class Numbers(NamedTuple):
    """A call's number on each architecture, or None where there is no such call."""

    x86_64: int
    aarch64: int | None


SHUT = {
    # Keyrings belong to no namespace, and can hold the grader's Kerberos tickets.
    "add_key": Numbers(248, 217),
    "keyctl": Numbers(250, 219),
    "request_key": Numbers(249, 218),
    # Large parts of Linux that any user may reach, and that have often had holes.
    "bpf": Numbers(321, 280),
    "fanotify_init": Numbers(300, 262),
    "io_uring_enter": Numbers(426, 426),
    "io_uring_register": Numbers(427, 427),
    "io_uring_setup": Numbers(425, 425),
    "modify_ldt": Numbers(154, None),
    "perf_event_open": Numbers(298, 241),
    "userfaultfd": Numbers(323, 282),
    # Reaching into another process. The NUMA calls for a process's own memory stay open.
    "kcmp": Numbers(312, 272),
    "migrate_pages": Numbers(256, 238),
    "move_pages": Numbers(279, 239),
    "pidfd_getfd": Numbers(438, 438),
    "process_madvise": Numbers(440, 440),
    "process_vm_readv": Numbers(310, 270),
    "process_vm_writev": Numbers(311, 271),
    "ptrace": Numbers(101, 117),
    # Changing what the sandbox sees, or opening a file without a path.
    "chroot": Numbers(161, 51),
    "fsconfig": Numbers(431, 431),
    "fsmount": Numbers(432, 432),
    "fsopen": Numbers(430, 430),
    "fspick": Numbers(433, 433),
    "mount": Numbers(165, 40),
    "mount_setattr": Numbers(442, 442),
    "move_mount": Numbers(429, 429),
    "open_by_handle_at": Numbers(304, 265),
    "open_tree": Numbers(428, 428),
    "pivot_root": Numbers(155, 41),
    "setns": Numbers(308, 268),
    "umount2": Numbers(166, 39),
    # Running the machine.
    "acct": Numbers(163, 89),
    "clock_settime": Numbers(227, 112),
    "delete_module": Numbers(176, 106),
    "finit_module": Numbers(313, 273),
    "init_module": Numbers(175, 105),
    "ioperm": Numbers(173, None),
    "iopl": Numbers(172, None),
    "kexec_file_load": Numbers(320, 294),
    "kexec_load": Numbers(246, 104),
    "quotactl": Numbers(179, 60),
    "quotactl_fd": Numbers(443, 443),
    "reboot": Numbers(169, 142),
    "settimeofday": Numbers(164, 170),
    "swapoff": Numbers(168, 225),
    "swapon": Numbers(167, 224),
    "syslog": Numbers(103, 116),
    # Obsolete.
    "_sysctl": Numbers(156, None),
    "lookup_dcookie": Numbers(212, 18),
    "sysfs": Numbers(139, None),
    "uselib": Numbers(134, None),
    "ustat": Numbers(136, None),
}

# The first argument of these is a family of sockets.
MAKING_SOCKETS = {
    "socket": Numbers(41, 198),
    "socketpair": Numbers(53, 199),
}

# The last call of Linux 6.1, on both architectures. Later ones are shut until someone has read
# what they do, has added the risky ones to `SHUT`, and has raised this number.
LAST_REVIEWED = 450
