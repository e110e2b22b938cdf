"""Labs that print a proof, and a grader that recomputes it."""
