"""The latency and memory of simulated guests teaching through a real sshd on loopback; the report's speed. Linux only.

python -m benchmarks.classroom [teaching] [report] [--guests 30] [--seconds 30]

Each guest presses y or n every 0.5 to 1.5 s. The ssh clients and the simulated terminals share the server's cores.
"""

import argparse
import getpass
import json
import os
import random
import re
import selectors
import shutil
import statistics
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from core import Person, Saves, Session, load_mission
from devtools.commands import run_command
from devtools.sshd import generate_key_pair, make_strict_directory, run_ssh_server
from devtools.terminal import CURSOR_POSITION_QUERY, Terminal

_FRAME_TIMEOUT_SECONDS = 5.0


class SimulatedGuest:
    """The guest `name`, who presses keys in `terminal` and has at most one press outstanding."""

    def __init__(self, name, terminal):
        self.name = name
        self.terminal = terminal
        self.press_count = 0
        self.next_press_time = 0.0
        self.pending_press_time = None
        self._output_offset = 0

    def send_label(self, rng):
        """Press y or n, and schedule the next press, both sampled from `rng`."""
        self.pending_press_time = time.perf_counter()
        self._output_offset = len(self.terminal.output)
        self.terminal.send_keys(rng.choice("yyn"))
        self.press_count += 1
        self.next_press_time = self.pending_press_time + rng.uniform(0.5, 1.5)

    @property
    def has_frame(self):
        """Whether a non-empty frame has arrived since the last press. A cursor position query ends each frame."""
        frames = self.terminal.output[self._output_offset :].rpartition(CURSOR_POSITION_QUERY)[0]
        return bool(re.sub(rb"\x1b\[[0-9;?]*[A-Za-z]", b"", frames))


def measure_latencies(guests, passive_guests, seconds):
    """Return the milliseconds from each press to its frame, while `guests` teach for `seconds`.

    The terminals of `passive_guests` are read, but receive no keys.
    """
    rng, latencies = random.Random(0), []
    deadline = time.perf_counter() + seconds
    with selectors.DefaultSelector() as selector:
        for guest in *guests, *passive_guests:
            selector.register(guest.terminal.master, selectors.EVENT_READ, guest)
            guest.next_press_time = time.perf_counter() + rng.random()
        while time.perf_counter() < deadline or any(guest.pending_press_time for guest in guests):
            for selector_key, _ in selector.select(0.002):
                selector_key.data.terminal.read(0)
            for guest in guests:
                now = time.perf_counter()
                if guest.pending_press_time is None:
                    if guest.next_press_time <= now < deadline:
                        guest.send_label(rng)
                elif guest.has_frame or now > guest.pending_press_time + _FRAME_TIMEOUT_SECONDS:
                    latencies.append((now - guest.pending_press_time) * 1000)
                    guest.pending_press_time = None
    return latencies


def read_resource_usage(class_directory):
    """Return the PSS in MB and the CPU seconds of each app of `class_directory`, by start time: shape (app, 2)."""
    usage = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"enter\0{class_directory}\0".encode() in (process / "cmdline").read_bytes():
                pss_mb = int(re.search(r"Pss:\s+(\d+)", (process / "smaps_rollup").read_text())[1]) / 1024
                stat = (process / "stat").read_text().rpartition(")")[2].split()
                start_ticks, cpu_ticks = int(stat[19]), int(stat[11]) + int(stat[12])
                usage.append((start_ticks, pss_mb, cpu_ticks / os.sysconf("SC_CLK_TCK")))
    return np.array(sorted(usage))[:, 1:]


def report_load(title, class_directory, guests, turbo_guests, seconds):
    """Print CPU time, latency and memory while `guests` teach. `turbo_guests` must have logged in first."""
    usage_before = read_resource_usage(class_directory)
    latencies = measure_latencies(guests, turbo_guests, seconds)
    usage_after = read_resource_usage(class_directory)
    pss_mb = usage_after[len(turbo_guests) :, 0]
    cpu_seconds = (usage_after - usage_before)[len(turbo_guests) :, 1].sum()
    latency = (
        f"median {np.median(latencies):.0f} ms, p95 {np.percentile(latencies, 95):.0f}, worst {max(latencies):.0f}"
    )
    memory = f"median {np.median(pss_mb):.0f} MB, most {max(pss_mb):.0f}"
    if turbo_guests:
        memory += f", turbo's {usage_after[0, 0]:.0f}"
    cost = f"{len(latencies)} presses, {1000 * cpu_seconds / len(latencies):.0f} ms of CPU each"
    print(f"{title}: {cost}; key to screen {latency}; PSS {memory}", flush=True)


def wait_for_text(guest, text, all_guests, timeout=300):
    """Wait until `guest` sees `text`. Every terminal keeps replying to queries, or its app would detect a stall."""
    deadline = time.monotonic() + timeout
    while text not in guest.terminal.text:
        assert time.monotonic() < deadline, f"text={text!r} not shown within {timeout} s:\n{guest.terminal.text}"
        for other_guest in all_guests:
            other_guest.terminal.read(0.05 if other_guest is guest else 0)


def _set_up_class(directory, names):
    """Create keys for `names` and a class with one long mission in `directory`. Return the class directory."""
    class_directory = directory / "class"
    (directory / "list.csv").write_text(
        "name,key\n" + "".join(f"{name},{generate_key_pair(directory / name)}\n" for name in names)
    )
    mission_text = re.sub(r"(?m)^(presses|episodes) = \d+", r"\1 = 1000", load_mission("lily-pad").text)
    # At step pace every press is one label. At veto pace, a press on an episode's last step only advances.
    (directory / "long.toml").write_text(f'pace = "step"\n{mission_text}', encoding="utf-8")
    options = "--mission", directory / "long.toml", "--account", getpass.getuser()
    run_command("class", "setup", directory / "list.csv", class_directory, *options, check=True)
    return class_directory


def benchmark_teaching(directory, guest_count, seconds):
    """Print the load of `guest_count` guests for `seconds` each without and with turbo, and check the saved labels."""
    names = [f"guest{index}" for index in range(guest_count)]
    class_directory = _set_up_class(directory, names)
    with run_ssh_server(directory, f"Include {class_directory}/sshd_config") as build_command, ExitStack() as stack:
        guests = []
        for name in names:
            guest = SimulatedGuest(name, stack.enter_context(Terminal(*build_command(name, "-t", "-oSendEnv=LANG"))))
            guests.append(guest)
            wait_for_text(guest, "My favourite pad", guests)
            guest.terminal.send_keys("\r")
            wait_for_text(guest, "Right? y/n", guests)
        report_load(f"{guest_count} teaching", class_directory, guests, [], seconds)
        turbo_guest, *other_guests = guests
        for keys, expected_text in ("\x1b", "free play"), ("f", "New agent"), ("j\r", "y right"), ("t", "turbo"):
            turbo_guest.terminal.send_keys(keys)
            wait_for_text(turbo_guest, expected_text, guests)
        title = "one starting turbo, and compiling if need be"
        report_load(title, class_directory, other_guests, [turbo_guest], seconds)
        wait_for_text(turbo_guest, "Training at full speed", guests)
        report_load("one in turbo", class_directory, other_guests, [turbo_guest], seconds)
        for guest in guests:
            guest.terminal.send_keys("q")
        assert not any(guest.terminal.wait_for_exit() for guest in guests)
    rows = json.loads(run_command("saves", "report", class_directory, "--json").stdout)["rows"]
    saved_counts = {row["participant"]: row["labels"] for row in rows if row["mission"]}
    sent_counts = {guest.name: guest.press_count for guest in guests}
    print(
        f"labels given {sum(sent_counts.values())}, kept {sum(saved_counts.values())};"
        f" each guest's agree: {saved_counts == sent_counts}"
    )


def benchmark_report(directory):
    """Time `saves report` on ten copies, for each of thirty guests, of a save with 200 labels and 500 more episodes."""
    session = Session("frogger", "bql+advise")
    person = Person(session)
    for index in range(200):
        session.step()
        person.judge(index % 3 > 0)
    session.run_steps(1_000_000, 500)
    template_path = Saves(directory).save(session, "model")
    for index in range(300):
        guest_directory = directory / f"many/guest{index % 30}"
        guest_directory.mkdir(parents=True, exist_ok=True)
        shutil.copy(template_path, guest_directory / f"try-{index}.agent")
    size_kb = template_path.stat().st_size / 1000
    for title, templates in ("JSON", ["--json"]), ("table", []), ("table and figure", ["--figure={}/{}.png"]):
        durations = []
        for index in range(3):
            options = [template.format(directory, index) for template in templates]
            start_time = time.perf_counter()
            result = run_command("saves", "report", directory / "many", *options)
            durations.append(time.perf_counter() - start_time)
            assert result.stdout.count("try-") == 300, result.stderr
        print(f"report on 300 saves of {size_kb:.0f} kB, {title}: {statistics.median(durations):.2f} s (median of 3)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sections", nargs="*", default=["teaching", "report"])
    parser.add_argument("--guests", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=30)
    arguments = parser.parse_args()
    with make_strict_directory() as temporary_directory:
        if "teaching" in arguments.sections:
            benchmark_teaching(temporary_directory, arguments.guests, arguments.seconds)
        if "report" in arguments.sections:
            benchmark_report(temporary_directory)
