"""`labproof pull` and `labproof push`: Canvas, both ways.

transport, client   requests to Canvas, and where the token may go
replies             what Canvas answers, as plain values
enrolments          which of our students each of Canvas's is
teams, due_dates    its groups, and each student's own due date
hand_ins, inbox     the latest attempts, and their way into `submitted/`
scoring, outbox     what may be posted, and posting it once
pages               current feedback pages
homework            all of those for one homework, which `labproof watch` uses too
pull, push          the two commands
"""
