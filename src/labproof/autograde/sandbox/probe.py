"""A program that builds an empty sandbox in a given folder, and fails if the system forbids it."""

import os
import sys

from labproof.autograde.sandbox import jail


def main(folder: str) -> None:
    jail.enter_namespaces(folder, size=2**20)
    child = os.fork()
    if child == 0:
        # Only a child is in the new namespace of processes, so only it can finish the sandbox.
        jail.lock_in(folder, readable=["/usr"], hidden=[], writable={})
    else:
        _, status = os.waitpid(child, 0)
        sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main(folder=sys.argv[1])
