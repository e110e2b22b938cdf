"""A class's way from `submitted/` to the gradebook.

`batch.grade_batch` drives it, for each assignment:

    selection      who needs grading
    homework       what is the same for all of them
    trial          the instructor's own notebook runs first, and gives a `runner` for each notebook
    local, array/  take each student through `submission/`, here or on a cluster's nodes
    marks          which of a person's marks still hold for a new result
    saving         the one writer of results: the gradebook, the records and `autograded/`
    progress       what the instructor sees, and whose score changed
"""
