"""A program that builds an empty sandbox in a given folder, and fails if the system forbids it.

If all that it lacks is the filter of system calls, it prints why, and succeeds.
"""

import os
import sys

from labproof.autograde.sandbox import jail
from labproof.autograde.sandbox.call_filter import FilterUnavailable


def main(folder: str) -> None:
    jail.enter_namespaces(folder, size=2**20)
    child = os.fork()
    if child == 0:
        # Only a child is in the new namespace of processes, so only it can finish the sandbox.
        try:
            jail.lock_in(folder, readable=["/usr"], hidden=[], writable={})
        except FilterUnavailable as problem:
            print(problem)
    else:
        _, status = os.waitpid(child, 0)
        sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main(folder=sys.argv[1])
