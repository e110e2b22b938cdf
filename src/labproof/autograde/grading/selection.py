"""Which submissions to grade."""

import glob
import os
from typing import Any


def submission_folders(coursedir: Any) -> list[str]:
    pattern = coursedir.format_path(
        coursedir.submitted_directory, coursedir.student_id, coursedir.assignment_id
    )
    if pattern.startswith(coursedir.root):
        pattern = glob.escape(coursedir.root) + pattern.removeprefix(coursedir.root)
    return sorted(filter(os.path.isdir, glob.glob(pattern)))
