r"""Running notebooks in fresh kernels that are forked from a parent with the imports done.

    grader (pool) -> nursery -> supervisor -> client -> kernel
                                              \__ the sandbox __/

The nursery never sees a submission. Whatever comes back from the sandbox is JSON, and untrusted.
"""
