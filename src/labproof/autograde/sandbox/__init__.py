"""Keeping student code away from everything else, with Linux's namespaces.

`view` decides what the code may see, and `gpu` adds to that for a course that needs one. `jail`
builds that world with the calls in `linux`, and `call_filter` then shuts those listed in `calls`.
`watchdog` counts what the code uses, and `probe` finds out what this system allows. In a
container that has no namespaces, `account` runs the code as another user instead.

The system calls are made through ctypes, and not by bubblewrap or a container, because those can
only confine a program that they start. Our kernel is not started: it is forked from a process that
has already imported the homework's libraries, which is where the grader's speed comes from. So the
forked process has to confine itself.

Every kernel inherits what this package imports, so it imports nothing heavy.
"""
