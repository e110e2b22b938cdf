"""One student's work, in four steps. Each takes a frozen value of `values.py` and gives the next.

    submitted/ -prepare-> Prepared -execute-> Executed -score-> Scored -publish-> autograded/

An error in any step becomes a `Failed`, which has a cause and no score: see `failures.py`.
"""
