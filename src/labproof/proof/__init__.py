"""The proof block, the readers that find it, and verdicts. No nbgrader, Jupyter or torch here."""
