"""Reading, matching, repairing and scoring one notebook. Nothing here runs its code."""
