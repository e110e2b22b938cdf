"""Making the zip. `archive` puts together what the other modules give."""
