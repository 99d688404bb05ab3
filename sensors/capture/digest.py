"""A hash of each frame, which is the same in any file format."""

import numpy as np

from redshank_core.hashing import mix
from redshank_core.jit import kernel
from sensors.byte_layout import byte, le32


@kernel
def digest_frames(data: np.ndarray, frames: np.ndarray, digests: np.ndarray) -> None:
    for index in range(len(frames)):
        frame = frames[index]
        # In microseconds, as a conversion to pcap drops the rest.
        digest = mix(mix(frame["time"] // 1000, frame["wire"]), frame["link_type"])
        end = frame["offset"] + frame["captured"]
        whole_words = end - frame["captured"] % 4
        for at in range(frame["offset"], whole_words, 4):
            digest = mix(digest, le32(data, at))
        for at in range(whole_words, end):
            digest = mix(digest, byte(data, at))
        digests[index] = digest
