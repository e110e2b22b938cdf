"""This keeps working the import in the start pages that students already have."""
