"""Settings for a process that does one piece of work and ends: a command, or an Airflow task."""

import gc
import os


def tune_process() -> None:
    """Call it before the heavy imports."""
    # At its default of 700 new objects, the collector goes through the imported modules again and again in vain.
    gc.set_threshold(200_000)
    # Once NumPy is imported, a thread on every other core spins for work. This cuts that to 2**20 clock cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
