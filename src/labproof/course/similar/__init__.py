"""Finding answers that are alike. No student's code is run, and nothing is written."""
