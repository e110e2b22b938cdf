"""Import paths that released notebooks use. New code imports from `labproof.lesson`."""
