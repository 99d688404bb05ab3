"""The folder that a training run writes to."""

import tempfile
from pathlib import Path

from redshank_core.errors import InputError
from redshank_core.model import manifest as layout
from redshank_core.model.bundle import Bundle

CHECKPOINT = "checkpoint.npz"
_OWN_FILES = (
    layout.MANIFEST,
    layout.TRAINING,
    layout.METRICS,
    layout.CARD,
    layout.WEIGHTS,
    *layout.REQUIRED_FILES,
)


def prepare_output(folder: Path) -> None:
    """Fail before the training, not after it. An earlier bundle may be replaced, but no other file."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, and a bundle is a folder")
    taken = [name for name in _OWN_FILES if (folder / name).exists()]
    if (
        taken
        and not (layout.HYBRID in taken and layout.PREPROCESSING in taken)
        and not (folder / CHECKPOINT).exists()
    ):
        raise InputError(f"{folder}: holds no bundle, and its {taken[0]} would be overwritten")
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()


def write_bundle(bundle: Bundle, folder: Path) -> None:
    """Every file is whole on disk before the first is moved into place, and the manifest moves last."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as staging:
        for name, content in bundle.files.items():
            Path(staging, name).write_bytes(content)
        for name in sorted(bundle.files, key=lambda name: name == layout.MANIFEST):
            Path(staging, name).replace(folder / name)
