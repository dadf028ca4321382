"""`RoundTripTracker`, with simulated times in seconds."""

import re

import pytest

from tui_trainer.terminal.round_trips import RoundTripTracker


def send_probe(tracker, now):
    """Create a probe at the time `now`, and return the cursor position that its reply would report."""
    row, column = re.findall(r"\d+", tracker.create_probe(now))[:2]
    return int(row), int(column)


@pytest.fixture
def tracker():
    """A tracker with five samples of 1 s, all taken before time 0."""
    tracker = RoundTripTracker()
    for send_time in range(-10, 0, 2):
        tracker.record_reply(send_probe(tracker, send_time), send_time + 1)
    return tracker


def test_stall_is_relative_to_median_round_trip_and_does_not_change_it(tracker):
    positions = [send_probe(tracker, index / 10) for index in range(15)]
    assert not tracker.is_stalled(1.5)
    assert tracker.is_stalled(1.8)
    for position in positions:
        tracker.record_reply(position, 9.0)
    assert not tracker.is_stalled(9.0)
    assert tracker.median_round_trip == 1


def test_lost_replies_cause_no_stall_and_do_not_change_the_round_trip(tracker):
    for send_time in range(0, 40, 4):
        send_probe(tracker, send_time)
        assert not tracker.is_stalled(send_time + 2)
        assert tracker.record_key(send_time + 2) == 1
        tracker.record_reply(send_probe(tracker, send_time + 2), send_time + 3)
    assert tracker.median_round_trip == 1
    assert not tracker.is_reply_pending(39.1)


def test_record_key_dates_a_stalled_key_between_the_adjacent_probes(tracker):
    positions = [send_probe(tracker, index / 2) for index in range(4)]
    tracker.record_reply(positions[0], 9.0)
    frame_time = 9.0 - tracker.record_key(9.0)
    assert 0 <= frame_time <= 0.5


def test_probe_retries_back_off_on_a_dead_link(tracker):
    send_probe(tracker, 0.0)
    send_probe(tracker, 0.1)
    retry_count = 0
    for tick in range(14_400):
        if tracker.should_retry_probe(tick / 4):
            send_probe(tracker, tick / 4)
            retry_count += 1
    assert 5 < retry_count < 50


def test_stall_ends_if_keys_keep_arriving_without_replies(tracker):
    send_probe(tracker, 0.0)
    send_probe(tracker, 0.1)
    tracker.record_key(3.0)
    assert tracker.is_stalled(6.0)
    tracker.record_key(6.0)
    assert not tracker.is_stalled(6.0)
