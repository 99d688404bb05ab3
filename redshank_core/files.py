"""Writing a file so that an interruption leaves nothing that looks whole."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from redshank_core.errors import InputError


@contextmanager
def write_whole(path: Path) -> Iterator[BinaryIO]:
    """`path` gets its new content only when the block ends without an error."""
    if path.exists() and not path.is_file():
        # A pipe or a device such as /dev/null must be written to, not replaced.
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        stream = partial.open("wb")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
    try:
        with stream:
            # Before any content, so that a private file stays private.
            with suppress(FileNotFoundError, PermissionError):
                shutil.copymode(target, partial)
            yield stream
        partial.replace(target)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)
