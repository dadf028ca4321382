"""Credit assignment and session takeover over a slow link: the app in a pseudo-terminal behind a delay line.

A simulated person reads the step counter from the screen, and presses a key one reaction time after a step appears.

python -m benchmarks.link [SECTION ...]
"""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.sections import run_sections
from devtools.commands import COMMAND
from devtools.slow_link import run_latency_trial
from devtools.terminal import DelayedTerminal, Terminal

LINKS = [(0.0, 0.0), (0.1, 0.02), (0.4, 0.0), (0.4, 0.1), (1.0, 0.0), (1.0, 0.1), (1.0, 0.2)]
"""Pairs of the mean round-trip time and the maximum jitter, in seconds."""


def report_credit_assignment():
    """Print how many presses are credited to the intended step, by pace, reaction time and link."""
    conditions = {
        "play, 0.5 s after": ("play", (0.5, 0.5)),
        "play, 0.2-0.8 s after": ("play", (0.2, 0.8)),
        "ask": ("ask", (0.5, 0.8)),
    }
    with ProcessPoolExecutor(len(LINKS)) as pool:  # The trials mostly sleep, so they can outnumber the cores.
        for title, (pace, reaction_range) in conditions.items():
            futures = [pool.submit(run_latency_trial, pace, *link, 45, reaction_range) for link in LINKS]
            for (round_trip, jitter), future in zip(LINKS, futures, strict=True):
                match_count, press_count, step_rate = future.result()
                print(
                    f"{title:22} {round_trip:.1f} ± {jitter:.2f} s: {match_count} of {press_count};"
                    f" {step_rate:.2f} moves a second",
                    flush=True,
                )


def measure_takeover_seconds(round_trip):
    """Return the time until `resume` shows every label, while the old terminal, `round_trip` s away, is stalled."""
    with (
        tempfile.TemporaryDirectory() as directory,
        DelayedTerminal(COMMAND, "play", "pacman", "--saves", directory, delay=lambda: round_trip / 2) as old_terminal,
    ):
        old_terminal.wait_for_text("Right? y/n")
        old_terminal.send_keys("ynys")
        old_terminal.wait_for_text("Saved as")
        start_time = time.monotonic()
        with Terminal(COMMAND, "resume", "--saves", directory) as new_terminal:
            new_terminal.wait_for_text("labels 3")
            return time.monotonic() - start_time


def report_takeover():
    """Print the range of five takeover times, on a fast and a slow link."""
    for round_trip in (0.0, 1.0):
        durations = [measure_takeover_seconds(round_trip) for _ in range(5)]
        print(f"takeover from a link of {round_trip:.0f} s: {min(durations):.1f} to {max(durations):.1f} s")


SECTIONS = {"presses": report_credit_assignment, "takeover": report_takeover}

if __name__ == "__main__":
    run_sections(SECTIONS)
