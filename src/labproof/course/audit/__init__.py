"""How each score came to be.

    tally        one student's scores in one assignment, with what they rest on
    causes       why two tallies differ, where no command says so
    recording    adding a tally to the history whenever it has changed
    events       the history of one student
    printing     that history, as `labproof history` shows it

Nothing that gives a grade reads a tally. They are only there to be looked at.
"""
