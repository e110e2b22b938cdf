"""`labproof pull` and `labproof push`: Canvas, both ways.

transport, client   requests to Canvas, and where the token may go
tables              what Canvas answers, as plain values
enrolments          which of our students each of Canvas's is
teams, due_dates    its groups, and each student's own due date
hand_ins, intake    the latest attempts, and their way into `submitted/`
scoring, outbox     what may be posted, and posting it once
homework            all of those for one homework, which `labproof watch` uses too
pull, push          the two commands
"""
