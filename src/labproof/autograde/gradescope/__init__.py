"""One assignment as an autograder for Gradescope.

    making/      the zip, on the instructor's machine
    running/     grading one submission, in Gradescope's container
    manifest     what the first tells the second

The zip holds a small course with that one assignment, so `nbgrader autograde` does the grading.
"""
