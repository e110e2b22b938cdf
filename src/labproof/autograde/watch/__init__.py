"""`labproof watch`: each hand-in is collected, graded and answered as it arrives.

    watcher                          the loop, over every homework that is watched
    watched                          one homework's step: save, collect, queue and reply
    inbox, exchange_inbox, canvas_inbox   where work comes from, and replies go
    collecting, attempts             what is collected now; how many hand-ins count in a day
    warm_grader, job, lanes          kernels kept ready, one grading, and whose turn it is
    reply, replies                   what the student is told, and when
    troubles                         errors, which end nothing

What must outlast a kill is in `submitted/`, the records and the list of attempts. All else is
worked out from those at the next start.
"""
