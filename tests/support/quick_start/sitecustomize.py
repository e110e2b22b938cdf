"""Spares each Python that the tests start most of its garbage collection.

Nearly all that imports make stays alive until the process ends. Searching it, while it is made and
again at the exit, is a quarter of the time that it takes to start nbgrader or load transformers.
"""

import atexit
import gc

gc.set_threshold(100_000, 20, 100)
atexit.register(gc.freeze)
