r"""Running notebooks in fresh kernels that are forked from a parent with the imports done.

    grader (pool) -> nursery -> supervisor -> client -> kernel
                                              \__ the sandbox __/

Each of those is a process, and has a module of that name. There is one nursery, which imports the
homework's libraries and never sees a submission. For each notebook it forks a supervisor, which
enforces the limits from outside the sandbox. The supervisor forks the client, which confines itself
(`confinement`), forks the kernel and sends it the cells (`channels`). In an IPython kernel,
`witness` reports on each test.

`forked_ipython`, `held_models`, `huge_pages` and `tracebacks` are there for speed alone.

Whatever comes back from the sandbox is JSON (`messages`), and untrusted.
"""
