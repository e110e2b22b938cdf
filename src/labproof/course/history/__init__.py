"""What people have decided about grades, and how each score came to be.

It is one table in the gradebook, to which rows are only added. So a mark and its entry are saved
in one transaction, and a backup of the gradebook holds the history that goes with it.

    entries    the table
    rules      what its decisions add up to, such as which questions are voided
"""

from labproof.course.history.entries import Cause

__all__ = ["Cause"]
