"""A student's side: their folder, the start page, and handing in.

A released notebook imports `first_cell` before labproof's own packages are installed, so nothing is
imported here.
"""
