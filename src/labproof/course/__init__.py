"""A course folder: making it, its roster, its grading records and their export."""
