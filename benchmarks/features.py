"""Times every feature through the app, the command and Python, on small, typical and large inputs. Linux only.

python -m benchmarks.features [--cpu] [SECTION ...]

It prints one Markdown table, in milliseconds. Compilation is excluded: a call is the minimum of two or more
repetitions, and so is a command that is slow enough to have compiled. A key is the median of three, from the press to
the end of its frame. Every teacher is simulated. With an empty cache, the benchmark takes some minutes longer.
"""

import argparse
import io
import itertools
import os
import resource
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import core
from benchmarks.pty_probes import measure_exam_seconds, measure_key_response, start_app, write_large_layout
from core import Person, Saves, Session, Teaching
from core.classroom.report import build_report
from core.classroom.roster import read_roster
from core.classroom.setup import set_up_class
from core.domains.registry import clear_game_cache
from core.mdp.transition_table import try_tabulate_game
from core.utils.text import write_csv
from devtools.commands import ROOT, run_command
from devtools.sshd import make_fake_public_key

APP, COMMAND, PYTHON = INTERFACES = "App", "Command", "Python"
ESCAPE = "\x1b"
UNIQUE_NAME = "<new>"
"""A placeholder in a command's arguments, replaced by an unused name on each run."""
_MAX_REPETITIONS = 9
_MIN_TOTAL_SECONDS = 0.2
_COMPILATION_THRESHOLD_SECONDS = 1.5
_KEY_TIMEOUT_SECONDS = 20
_MAX_ORACLE_EPISODES = 300
_FIRST_PRESS = "Load, and label at once"
_unique_names = (f"new-{index}" for index in itertools.count())


class TimingTable:
    """Durations by feature and interface, one for each input from small to large. `clock` times calls and processes.

    Set `inputs` to a description of the inputs before timing a feature for the first time.
    """

    def __init__(self, clock):
        self.inputs = ""
        self._clock = clock
        self._durations_ms = defaultdict(lambda: defaultdict(list))
        self._inputs_by_feature = {}

    def time_call(self, feature, function):
        """Record for `feature` the minimum duration of two or more calls of `function`."""
        durations = [self._measure_duration(function), self._measure_duration(function)]
        while len(durations) < _MAX_REPETITIONS and sum(durations) < _MIN_TOTAL_SECONDS:
            durations.append(self._measure_duration(function))
        self.record_duration(feature, PYTHON, min(durations))

    def time_command(self, feature, *arguments, expected_status=0, is_repeatable=True):
        """Record for `feature` the duration of the command with `arguments`, run only once unless `is_repeatable`."""

        def run_and_check():
            result = run_command(*(str(argument).replace(UNIQUE_NAME, next(_unique_names)) for argument in arguments))
            assert result.returncode == expected_status, result.stderr

        self._time_process(feature, COMMAND, run_and_check, is_repeatable)

    def time_startup(self, feature, *arguments, **options):
        """Record for `feature` the duration of `start_app(*arguments, **options)`."""
        self._time_process(feature, APP, lambda: start_app(*arguments, **options).__exit__())

    def time_key(self, feature, terminal, key, setup_keys="", teardown_keys="", press_count=3):
        """Record for `feature` the median latency of `key`, each press between `setup_keys` and `teardown_keys`."""
        durations = []
        for _ in range(press_count):
            _send_and_drain(terminal, setup_keys)
            response = measure_key_response(terminal, key, timeout=_KEY_TIMEOUT_SECONDS)
            assert response, f"{feature}: key={key!r} produced no frame:\n{terminal.text}"
            assert "does nothing" not in terminal.text, f"{feature}: key={key!r} is unbound:\n{terminal.text}"
            durations.append(response.latency_ms / 1000)
            _send_and_drain(terminal, teardown_keys)
        self.record_duration(feature, APP, statistics.median(durations))

    def _time_process(self, feature, interface, function, is_repeatable=True):
        seconds = self._measure_duration(function)
        if is_repeatable and seconds > _COMPILATION_THRESHOLD_SECONDS:
            seconds = min(seconds, self._measure_duration(function))
        self.record_duration(feature, interface, seconds)

    def _measure_duration(self, function):
        start_time = self._clock()
        function()
        return self._clock() - start_time

    def record_duration(self, feature, interface, seconds):
        """Append `seconds` to the cell of `feature` and `interface`, and log it to standard error."""
        self._inputs_by_feature.setdefault(feature, self.inputs)
        self._durations_ms[feature][interface].append(seconds * 1000)
        print(f"{feature}, {interface}: {seconds * 1000:.1f} ms", file=sys.stderr, flush=True)

    def format_markdown(self):
        """Return the table in Markdown, with one row for each feature."""
        rows = [["Feature", "Inputs", *INTERFACES], ["---", "---", "---:", "---:", "---:"]]
        previous_inputs = None
        for feature, durations_ms in self._durations_ms.items():
            cells = [
                " / ".join(f"{ms:.1f}" if ms < 1 else f"{ms:,.0f}" for ms in durations_ms[interface])
                for interface in INTERFACES
            ]
            inputs = self._inputs_by_feature[feature]
            rows.append([feature, "the same" if inputs and inputs == previous_inputs else inputs, *cells])
            previous_inputs = inputs
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def read_cpu_seconds():
    """Return the CPU time of this process and of its terminated children."""
    child_usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + child_usage.ru_utime + child_usage.ru_stime


def _send_and_drain(terminal, keys):
    """Send `keys`, and read until the output stops."""
    terminal.send_keys(keys)
    # The app parses ESC as a key only after a timeout with no further input.
    while terminal.capture_output(0.3 if keys == ESCAPE else 0.15 if keys else 0.03):
        pass


def _make_uncached_game(name):
    clear_game_cache()
    return core.make_game(name)


def _make_taught_session(game, episode_count, label_count):
    """Train for `episode_count` episodes, the first with the oracle. Then add labels, with a checkpoint every 100."""
    session = Session(game, teaching=Teaching("oracle"))
    session.train(min(episode_count, _MAX_ORACLE_EPISODES))
    if episode_count > _MAX_ORACLE_EPISODES:
        session.teach_with(teacher="none")
        session.train(episode_count - _MAX_ORACLE_EPISODES)
    session.teach_with(teacher="you")
    session.mark()
    person = Person(session)
    for label_number in range(1, label_count + 1):
        session.step()
        person.judge(session.move.reward >= 0 or label_number % 3 > 0)
        if label_number % 100 == 0:
            session.mark()
    return session


def _make_save_directory(template_path, save_count):
    directory = Path(next(_unique_names))
    directory.mkdir()
    for index in range(save_count):
        shutil.copy(template_path, directory / f"guest{index}.agent")
    return directory


def time_sessions(timings):
    """Add the operations on one saved session to `timings`."""
    timings.inputs = "10 labels / 200 labels, 300 games / 2,000 labels, a million games / 200 labels on 100x100"
    sizes = ("pacman", 1, 10), ("pacman", 300, 200), ("pacman", 1_000_000, 2000), (write_large_layout(), 1, 200)
    for size in sizes:
        Saves().save(_make_taught_session(*size), name := next(_unique_names))
        for time_interface in _time_session_calls, _time_session_commands, _time_session_keys:
            time_interface(timings, name)


def _time_session_calls(timings, name):
    saves = Saves()
    session = saves.load(name)
    person = Person(session)
    timings.time_call("Step", session.step)
    timings.time_call("Judge", lambda: person.judge(True))
    timings.time_call("Undo", person.undo)
    timings.time_call("Guesses", session.guesses)
    timings.time_call("Change the last label", lambda: person.relabel(session.history[-1], False))
    timings.time_call("Change the first label", lambda: person.relabel(session.history[0], False))
    timings.time_call("Save, or mark a point", lambda: saves.save(session, next(_unique_names)))
    timings.time_call("Load", lambda: saves.load(name))
    timings.time_call(_FIRST_PRESS, lambda: _load_and_label(name))
    timings.time_call("History", lambda: saves.read_history(name))
    timings.time_call("Restore", lambda: saves.restore(name, 1, next(_unique_names)))
    timings.time_call("Merge", lambda: core.merge({name: session}))
    timings.time_call("Export labels", lambda: write_csv(io.StringIO(), core.label_table(session)))
    timings.time_call("Export the curve", lambda: write_csv(io.StringIO(), core.curve_table(session)))
    session.runner.compile_loop()
    timings.time_call("1,000 moves at full speed", lambda: session.run_steps(1000))


def _load_and_label(name):
    clear_game_cache()
    (session := Saves().load(name)).step()
    Person(session).judge(True)


def _time_session_commands(timings, name):
    shutil.copy(Saves().resolve_path(name), Saves().resolve_path(copy_name := next(_unique_names)))
    timings.time_command("Save, or mark a point", "saves", "mark", copy_name)
    timings.time_command("History", "saves", "history", name)
    timings.time_command("Restore", "saves", "restore", name, 1, "--save", UNIQUE_NAME)
    timings.time_command("Merge", "saves", "merge", name, "--save", UNIQUE_NAME)
    timings.time_command("Export labels", "saves", "export", name)
    timings.time_command("Export the curve", "saves", "export", name, "--what", "curve")
    timings.time_command("Show", "saves", "show", name)
    timings.time_command("Delete", "saves", "delete", copy_name, "--yes", is_repeatable=False)
    timings.time_command("Undelete", "saves", "undelete", copy_name, is_repeatable=False)


def _time_session_keys(timings, name):
    timings.time_startup("Load", "resume", name)
    timings.time_startup("Replay", "saves", "replay", name, ready_text="quit")
    with start_app("resume", name) as terminal:
        timings.time_key(_FIRST_PRESS, terminal, "y", setup_keys=" ", press_count=1)
        timings.time_key("Step", terminal, " ")
        timings.time_key("Judge", terminal, "y")
        timings.time_key("Undo", terminal, "u")
        timings.time_key("Guesses", terminal, "w", teardown_keys="w")
        timings.time_key("Save, or mark a point", terminal, "s", setup_keys="y")
        _send_and_drain(terminal, "r")
        timings.time_key("Change the last label", terminal, "n", teardown_keys="y")
        _send_and_drain(terminal, "r")
        timings.time_key("Map overlays", terminal, "x", teardown_keys=ESCAPE)
        timings.time_key("Beside the twin", terminal, "a", teardown_keys="a", press_count=1)
        timings.time_key("Report card", terminal, "c", teardown_keys="c", press_count=1)
        timings.time_key("History", terminal, "h", teardown_keys="h")
        timings.time_key("Restore", terminal, "\r", setup_keys="hk")


def time_directories(timings):
    """Add the operations on a directory of saves, and on a class, to `timings`."""
    timings.inputs = "3 / 30 / 500 saves, or guests"
    template_path = Saves().save(_make_taught_session("frogger", 300, 200), "model")
    for save_count in 3, 30, 500:
        directory = _make_save_directory(template_path, save_count)
        saves = Saves(directory)
        timings.time_call("List saves", lambda saves=saves: list(map(saves.read_summary, saves.names())))
        timings.time_command("List saves", "saves", "list", "--saves", directory)
        with start_app("--saves", directory) as terminal:
            timings.time_key("List saves", terminal, "l", teardown_keys=ESCAPE)
        timings.time_call("Report", lambda directory=directory: build_report(directory))
        timings.time_command("Report", "saves", "report", directory)
        timings.time_command("Report, with its figure", "saves", "report", directory, "--figure", f"{UNIQUE_NAME}.png")
        Path("list.csv").write_text(
            "name,key\n" + "".join(f"guest{index},{make_fake_public_key(index)}\n" for index in range(save_count))
        )
        timings.time_command("Set up a class", "class", "setup", "list.csv", UNIQUE_NAME)
        register = set_up_class(Path(next(_unique_names)), read_roster(Path("list.csv")).entries)
        timings.time_startup("Enter as a guest", "class", "enter", register.directory, register.members[-1].code)
    timings.inputs = "3 / 30 people, 200 labels each"
    for save_count in 3, 30:
        directory = _make_save_directory(template_path, save_count)
        timings.time_command("Merge a class", "saves", "merge", directory, "--save", UNIQUE_NAME)


def time_training(timings):
    """Add solving, training, evaluation and experiments to `timings`."""
    timings.inputs = "`maze-4x6` / `pacman` / `maze-15x15` / 100x100, refused"
    for game in "maze-4x6", "pacman", "maze-15x15":
        timings.time_call("Solve", lambda game=game: core.solve(_make_uncached_game(game)))
        timings.time_command("Solve", "solve", game)
    timings.time_call("Solve", lambda: try_tabulate_game(_make_uncached_game(write_large_layout())))
    timings.time_command("Solve", "solve", write_large_layout(), expected_status=2)
    timings.inputs = "30 / 300 / 3,000 games of `pacman`"
    Saves().save(session := _make_taught_session("pacman", 300, 200), "taught")
    for episode_count in 30, 300, 3000:
        timings.time_call(
            "Train",
            lambda episode_count=episode_count: Session("pacman", teaching=Teaching("oracle")).train(episode_count),
        )
        timings.time_command("Train", "train", "pacman", "--episodes", episode_count)
        timings.time_command("Train on from a save", "train", "--load", "taught", "--episodes", episode_count)
        timings.time_call("Evaluate", lambda episode_count=episode_count: core.evaluate(session, episode_count))
        timings.time_command("Evaluate", "evaluate", "taught", "--episodes", episode_count)
    timings.inputs = "`noisy` / `myopic` / `wish` / a replay, 30 games of `pacman`"
    for teacher in "noisy", "myopic", "wish", "replay:taught":
        timings.time_command("Train with another teacher", "train", "pacman", "--teacher", teacher, "--episodes", 30)
    timings.inputs = "two agents, 10 / 100 / 1,000 runs"
    for runs in 10, 100, 1000:
        timings.time_call("Compare", lambda runs=runs: core.compare("pacman", ["bql", "bql+advise"], runs=runs))
        timings.time_command("Compare", "compare", "pacman", "--agent", "bql", "--agent", "bql+advise", "--runs", runs)
    timings.inputs = "`table1`, 10 runs"
    timings.time_call("Reproduce", lambda: core.reproduce("table1", runs=10))
    timings.time_command("Reproduce", "reproduce", "table1", "--runs", 10)
    timings.inputs = ""
    timings.time_command("`--help`", "--help")
    timings.time_command("`list`", "list")


def time_games(timings):
    """Add the startup of each play mode to `timings`."""
    timings.inputs = "`pacman` / `pacman-full` / 100x100"
    for game in "pacman", "pacman-full", write_large_layout():
        timings.time_call("Open a board", lambda game=game: Person(Session(_make_uncached_game(game))))
        timings.time_startup("Open a board", "play", game)
        timings.time_startup("Open a race", "race", game, ready_text="quit")
        timings.time_startup("Open an arena", "arena", game, ready_text="quit")


def time_missions(timings):
    """Add the mission list, exams and the par search to `timings`."""
    timings.inputs = "the campaign"
    timings.time_startup("List missions")
    timings.time_command("List missions", "missions", "list")
    timings.inputs = "`hello` / `two-wishes` / `away-game` / `lamps`"
    for name in "hello", "two-wishes", "away-game", "lamps":
        timings.time_call("Exam, untaught", lambda name=name: core.check_mission(name))
        timings.time_command("Exam, untaught", "missions", "check", name)
        timings.record_duration("Exam, untaught", APP, measure_exam_seconds(name))
    timings.inputs = "`hello` / `dessert`, one try of the usual ten"
    for name in "hello", "dessert":
        timings.time_command("Find a par", "missions", "par", name, "--seeds", 1)


def time_sweeps(timings):
    """Add running and resuming a sweep to `timings`."""
    timings.inputs = "two cells of 3 / 30 / 300 seeds"
    for seed_count in 3, 30, 300:
        grid = {"games": "frogger", "agents": "bql+advise", "teachers": ["oracle", "none"], "seeds": seed_count}
        Path("sweep.toml").write_text("".join(f"{key} = {value!r}\n" for key, value in grid.items()))
        timings.time_call("Sweep", lambda grid=grid: core.sweep(**grid, out=next(_unique_names)))
        timings.time_command("Sweep", "sweep", "sweep.toml", "--out", UNIQUE_NAME)
        core.sweep(**grid, out=(output_directory := next(_unique_names)))
        timings.time_call(
            "Resume a finished sweep",
            lambda grid=grid, output_directory=output_directory: core.sweep(**grid, out=output_directory),
        )
        timings.time_command("Resume a finished sweep", "sweep", "sweep.toml", "--out", output_directory)


def time_environments(timings):
    """Add loading and training on Gymnasium environments to `timings`."""
    agent = "q+advise"
    for kind, names in [
        ("with a table", ["FrozenLake-v1", "FrozenLake8x8-v1", "Taxi-v4"]),
        ("with no table", ["Blackjack-v1"]),
    ]:
        timings.inputs = " / ".join(names)
        for game in (f"gym:{name}" for name in names):
            timings.time_call(f"Open an environment {kind}", lambda game=game: _make_uncached_game(game))
            timings.time_startup(f"Open an environment {kind}", "play", game)
            feature = f"Train {kind}, 300 games"
            timings.time_call(
                feature, lambda game=game: Session(_make_uncached_game(game), agent, Teaching("oracle")).train(300)
            )
            timings.time_command(feature, "train", game, "--agent", agent)


def time_plugins(timings):
    """Add training with the example plug-ins to `timings`."""
    timings.inputs = "a game and two parts, 30 / 300 / 3,000 games"
    files = sorted((ROOT / "docs/examples").glob("*.py"))
    options = [argument for file in files for argument in ("--plugin", file)]
    agent = "softmax-q+last-word"
    for file in files:
        core.load_plugin(file)
    for episode_count in 30, 300, 3000:
        timings.time_call(
            "Plug-ins",
            lambda episode_count=episode_count: Session(_make_uncached_game("river"), agent, Teaching("oracle")).train(
                episode_count
            ),
        )
        timings.time_command("Plug-ins", "train", "river", "--agent", agent, "--episodes", episode_count, *options)


SECTIONS = {
    "boards": time_games,
    "lessons": time_sessions,
    "folders": time_directories,
    "training": time_training,
    "missions": time_missions,
    "sweeps": time_sweeps,
    "environments": time_environments,
    "plugins": time_plugins,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--cpu", action="store_true", help="time calls and commands by CPU, for a busy machine")
    arguments = parser.parse_args()
    table = TimingTable(read_cpu_seconds if arguments.cpu else time.perf_counter)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    for section in [SECTIONS[name] for name in arguments.sections or SECTIONS]:
        with tempfile.TemporaryDirectory() as os.environ["TUI_TRAINER_SAVES"]:
            os.chdir(os.environ["TUI_TRAINER_SAVES"])
            section(table)
            os.chdir(ROOT)
    print(table.format_markdown())
