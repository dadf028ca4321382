"""Measurements of the app in a pseudo-terminal that several benchmarks share."""

import os
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from core import load_mission
from devtools.commands import COMMAND
from devtools.terminal import CURSOR_POSITION_QUERY, Terminal


class KeyResponse(NamedTuple):
    """The time from a key press to the end of its frame, and the output in that time."""

    latency_ms: float
    byte_count: int


def start_app(*arguments, ready_text="q quit", **options):
    """Start the command with `arguments` in a `Terminal` with `options`, and return that once it shows `ready_text`."""
    terminal = Terminal(COMMAND, *arguments, **options)
    terminal.wait_for_text(ready_text)
    return terminal


def measure_key_response(terminal, key, marker=CURSOR_POSITION_QUERY, timeout=0.5):
    """Send `key`, and return the `KeyResponse` of the first frame with `marker`; None after `timeout` s of silence."""
    while terminal.read(0):
        pass
    output_offset, start_time = len(terminal.output), time.perf_counter()
    terminal.send_keys(key)
    while CURSOR_POSITION_QUERY not in b"".join((output := terminal.output[output_offset:]).partition(marker)[1:]):
        if not terminal.read(timeout):
            return None
    return KeyResponse((time.perf_counter() - start_time) * 1000, len(output))


def summarise_key_responses(terminal, keys, press_count=150, interval=0.04):
    """Cycle through `keys` for `press_count` presses, `interval` seconds apart. Return latency and size as text."""
    responses = []
    for index in range(press_count):
        responses.append(measure_key_response(terminal, keys[index % len(keys)]))
        terminal.capture_output(interval)
    latencies, byte_counts = np.transpose([response for response in responses if response])
    size = f"mean {byte_counts.mean():5.0f} B, p95 {np.percentile(byte_counts, 95):5.0f} B"
    return f"p95 {np.percentile(latencies, 95):5.1f} ms, worst {latencies.max():5.1f}; {size}"


def write_large_layout():
    """Write a 100x100 Pac-Man layout with eight ghosts to the saves directory, and return its path as a string."""
    rows = ["".join("%" if row % 2 and column % 4 else "." for column in range(100)) for row in range(100)]
    rows[0] = "P" + rows[0][1:]
    rows[50] = "G" * 8 + rows[50][8:]
    path = Path(os.environ["TUI_TRAINER_SAVES"]) / "100x100.lay"
    path.write_text("\n".join(rows))
    return str(path)


def measure_exam_seconds(mission_name):
    """Return the duration of the exam of `mission_name` for an untaught agent, whose episodes are the longest."""
    with start_app("missions", "play", mission_name, "--seed", 1) as terminal:
        terminal.send_keys("\r")
        terminal.wait_for_text("Enter again")
        start_time = time.perf_counter()
        terminal.send_keys("\r\r\r" if load_mission(mission_name).lamps else "\r ")
        terminal.wait_for_text("kept the goal;")
        return time.perf_counter() - start_time
