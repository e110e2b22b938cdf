"""A class's way from `submitted/` to the gradebook.

`batch.grade_batch` drives it, for each assignment:

    selection      who needs grading
    homework       what is the same for all of them
    trial          the instructor's own notebook runs first, and gives a `runner` for each notebook
    local, array/  take each student through `submission/`, here or on a cluster's nodes
    saving         the one writer of the gradebook, the records and `autograded/`
    twins          proofs of one and the same run go to review
"""
