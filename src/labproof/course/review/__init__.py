"""The review page: the class at a glance, and all that needs a person, one question at a time.

    server, handler         the Tornado application, and who may ask it
    pages, actions          what a browser opens, and what the marking screen asks for
    open_course             the threads that keep each homework up to date
    homework, claims        handing out answers, and marking them; who is looking at which
    board, overview         each question's pile of answers; each student's row
    work, notebooks         what a marker judges, read from the student's folders
    answer_view, rendering  that as HTML, in which a student's words stay words
    anonymity               hiding a student's name in it
    proof_cases             doubtful proofs
    alike, comparing        answers that are alike, and the process that finds them

Marks are stored by `course/marking`. Nothing here is kept when the command ends.
"""
