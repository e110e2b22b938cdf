"""Grading in Gradescope's container. What is printed here, Gradescope shows only to staff."""
