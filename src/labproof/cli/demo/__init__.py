"""`labproof demo`, and its sample class."""
