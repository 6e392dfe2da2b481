"""Test folders in memory, since a scratch store otherwise spends most of its time in fsync."""

import atexit
import os
import shutil
import tempfile

TMPFS = "/dev/shm"
ROOM = 4 << 30
ROOT = "PYTEST_DEBUG_TEMPROOT"


def move_to_memory():
    """Put pytest's folders on a tmpfs until this process ends, if there is one with room."""
    if ROOT in os.environ or not os.access(TMPFS, os.W_OK):
        return
    if shutil.disk_usage(TMPFS).free < ROOM or os.statvfs(TMPFS).f_flag & os.ST_NOEXEC:
        return
    os.environ[ROOT] = tempfile.mkdtemp(prefix="graphmem-", dir=TMPFS)
    atexit.register(shutil.rmtree, os.environ[ROOT], ignore_errors=True)


def scratch_folder(prefix):
    """Beside pytest's own folders."""
    return tempfile.TemporaryDirectory(prefix=prefix, dir=os.environ.get(ROOT))
