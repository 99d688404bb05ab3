"""A segment's baselines as a file, so that yesterday's capture informs today's."""

from pathlib import Path

from detector.stage import Detector
from redshank_core.errors import InputError
from redshank_core.files import write_whole
from redshank_core.state import decode_state, encode_state


def save_baselines(detector: Detector, segment: str, path: Path) -> None:
    with write_whole(path) as stream:
        stream.write(encode_state({"baselines": detector.snapshot_segment(segment, learnt_only=True)}))


def load_baselines(detector: Detector, segment: str, path: Path) -> None:
    """Call it before the segment's first batch."""
    try:
        detector.restore_segment(segment, decode_state(path.read_bytes())["baselines"])
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{path}: not a file of Redshank baselines") from error
