"""Whether a local file is open for writing, which shows an upload that has only paused."""

import os
import signal
import sys

from lakemint.storage.disk import is_local_device


def is_open_for_writing(descriptor: int) -> bool:
    """Linux refuses a read lease on such a file. False where that cannot be told, as for another user's file."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        # A writer that comes during the lease sends a signal. The default one would end this process.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        # NFS and SMB refuse leases for reasons of their own, so there a refusal says nothing.
        return is_local_device(os.fstat(descriptor).st_dev)
    except OSError:
        return False
    return False
