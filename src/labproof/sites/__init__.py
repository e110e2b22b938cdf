"""Running a lab: the papermill runner."""
