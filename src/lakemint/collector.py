"""Python's cycle collector, in a process that does one piece of work and ends."""

import gc

_NEW_OBJECTS = 200_000


def collect_seldom() -> None:
    """At its default of 700 new objects, it goes through the imported modules again and again, and finds nothing."""
    gc.set_threshold(_NEW_OBJECTS)
