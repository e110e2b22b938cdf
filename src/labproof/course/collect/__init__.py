"""`labproof collect`: from a learning system's download to `submitted/`.

downloads, download_names   its files, and whose each one is
attempts, time_sheet        a student's latest files, and when they were handed in
unpacking, staging          writing those to disk
submitted_folder            putting them in the place of earlier work
origins                     remembering where they came from, so that feedback can go back
collector, collected        the whole way, and what is printed about it
"""

from labproof.course.collect.collector import collect_download

__all__ = ["collect_download"]
