"""How calls and values cross between the judge and a student's kernel. Both sides run this code.

    kernel_side    the kernel's end of the conversation; the judge's is `judge.link`
    peer           one end of it: asking, answering, and lending objects
    twins          keeping both copies of a list or an array alike
    snapshots      telling whether one of them has changed
    encoding       from a value to JSON and bytes
    decoding       and back, trusting nothing
    stand_ins      what takes the place of an object that stays on the other side
    errors         exceptions, which keep their type
    kinds/         the types that cross as copies
    numeric        a short way for the commonest of them, NumPy's numbers
    wire           messages on a socket, and their limits

The kernel may belong to another environment, with Python 3.10 and without labproof. So this package
can be loaded by its path, and imports only itself and the standard library.
"""

from .kernel_side import SERVE, install

__all__ = ["SERVE", "install"]
