"""Starting a new term's course from an old one, which is only read.

start        the steps, in order
old_course   what is read from the old course
dates        how far the due dates move
files        which files go along, and copying them
course_file  the new `labproof.toml`
config_file  keeping the copied `nbgrader_config.py` away from the old course
"""
