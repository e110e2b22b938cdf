"""A program that builds an empty sandbox in a given folder, and fails if the system forbids it."""

import os
import sys

from labproof.autograde.sandbox import jail

if __name__ == "__main__":
    jail.enter_namespaces(sys.argv[1], 2**20)
    if os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    jail.lock_in(sys.argv[1], readable=["/usr"], hidden=[], writable={})
