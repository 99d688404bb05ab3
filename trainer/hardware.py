"""Setting torch up for fast, repeatable training."""

import ctypes
import os
import platform

import torch

from redshank_core.errors import InputError
from trainer.settings import TrainerSettings

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def prepare_device(settings: TrainerSettings) -> torch.device:
    """Changes settings of the whole process."""
    torch.set_num_threads(settings.threads)
    if platform.libc_ver()[0] == "glibc":
        # Each step frees and takes again the same large buffers. Keeping them halves the LSTM's time.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**29)
    if settings.device == "cpu" or not torch.cuda.is_available():
        if settings.device == "cuda":
            raise InputError("setting trainer.device is cuda, but torch finds no GPU")
        return torch.device("cpu")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)
    return torch.device("cuda")
