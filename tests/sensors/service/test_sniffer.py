import os

import numpy as np
import pytest

from redshank_core.errors import InputError
from redshank_core.flows import SECOND
from redshank_core.service.stop import Stop
from sensors.service.sniffer import Sniffer, SnifferClock
from sensors.settings import SensorSettings


def corrected(clock, seconds, now):
    return (clock.correct((np.array(seconds) * SECOND).astype(int), int(now * SECOND)) / SECOND).tolist()


def test_a_right_clock_is_left_alone_even_in_a_backlog():
    clock = SnifferClock(1000 * SECOND)
    assert corrected(clock, [999.5, 999.75], now=1000) == [999.5, 999.75]
    assert corrected(clock, [1001, 1002], now=1030) == [1001, 1002]


def test_a_dongles_clock_is_moved_to_ours_and_again_when_it_starts_afresh():
    clock = SnifferClock(1000 * SECOND)
    assert corrected(clock, [7, 7.25], now=1000) == [999.75, 1000]
    assert corrected(clock, [9], now=1002) == [1001.75]
    assert corrected(clock, [0, 0.5], now=1003) == [1002.5, 1003]


def test_no_frame_is_dated_before_a_tick_or_in_the_future():
    clock = SnifferClock(1000 * SECOND)
    ticked = clock.tick(1010 * SECOND) / SECOND
    assert corrected(clock, [1001, 9999, 1010], now=1010) == [ticked, 1010, 1010]


def test_what_is_no_sniffers_pipe_is_refused(tmp_path):
    pipe = tmp_path / "radio"
    with pytest.raises(InputError, match="radio: not a named pipe"):
        Sniffer(str(pipe), SensorSettings(), Stop())
    os.mkfifo(pipe)
    with pytest.raises(InputError, match="filter does not apply"):
        Sniffer(str(pipe), SensorSettings(capture_filter="udp"), Stop())
    sniffer = Sniffer(str(pipe), SensorSettings(), Stop())
    pipe.write_text("Channel 11: listening\n")
    with pytest.raises(InputError, match="radio: not a pcap"):
        list(sniffer.batches())
    sniffer.close()
