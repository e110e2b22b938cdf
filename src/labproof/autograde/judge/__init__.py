"""The trusted process that runs a notebook's sealed tests. The student's kernel runs the rest.

    program        the process itself, which the kernel's client forks and sends each test to
    session        running one test: its setup, its statements, and its report
    planning       which of the instructor's statements the judge must run itself
    statements     what a statement reads and binds
    plan           what `planning` and the trial found, and what the judge reports
    namespace      a test's variables: the judge's own, or else the kernel's
    link           the judge's end of `crossing`, and what may be sent over it
    handover       what a test defines for the cells after it
    solution       the source notebook's own functions, for generated cases
    mirror         mocks and seeds that a test sets for the code that it calls
    given_data     the instructor's constants, of which the kernel has a copy too
    imports        the instructor's modules, and the student's
    guard          keeping the student's code and files from taking the place of the instructor's
    code           compiling the instructor's code, and knowing which piece of it is running
    outputs        what a test prints, shows and raises, in a notebook's form
    preloaded      models that are loaded once for all judges

The judge lives in the kernel's sandbox and under its limits, but the kernel can neither trace it
nor read its memory. It is forked after the kernel, which therefore inherits no test.
"""
