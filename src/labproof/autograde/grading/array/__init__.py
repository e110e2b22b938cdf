"""Grading as a job array. Tasks write files, and the one grader writes the gradebook."""
