"""A student's side: their folder, the start page, and handing in."""
