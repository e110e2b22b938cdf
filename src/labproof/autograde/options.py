"""The settings under `c.LabProof` in `nbgrader_config.py`."""

from traitlets import Bool, Enum, Integer, List, Unicode
from traitlets.config import LoggingConfigurable


class LabProof(LoggingConfigurable):
    jobs = Integer(0, min=0, help="Notebooks to take at once; 0 is one for each core.", config=True)
    site = Unicode("", help="Grade as a job array at this site, such as della:cpu.", config=True)
    task_size = Integer(50, min=1, help="Submissions for one task of that array.", config=True)
    isolation = Enum(
        ["auto", "required", "off"],
        "auto",
        help="auto goes on without isolation where the system has none; required stops.",
        config=True,
    )
    seconds = Integer(1800, min=1, help="Time for one notebook.", config=True)
    memory_mb = Integer(4096, min=1, help="Memory for one notebook's processes.", config=True)
    processes = Integer(64, min=1, help="Processes that one notebook may have.", config=True)
    disk_mb = Integer(100, min=1, help="What one notebook may write.", config=True)
    output_mb = Integer(20, min=1, help="What one notebook may print or display.", config=True)
    submission_mb = Integer(500, min=1, help="The size of one submission.", config=True)
    readable = List(Unicode(), help="More paths that student code may read.", config=True)
    environment = List(Unicode(), help="More variables that student code may see.", config=True)
    gpu = Bool(False, help="Let student code use the GPUs of the machine.", config=True)
    check_source = Bool(True, help="Run the source notebook first, as a trial.", config=True)
    sealed = Bool(False, help="Run tests where student code cannot reach them.", config=True)
    hide_tests = Bool(False, help="Leave hidden tests out of feedback.", config=True)
