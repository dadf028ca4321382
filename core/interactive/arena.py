"""The arena: two to five agents learn the same game from the same seeds and teacher, synchronised by episode.

Each agent has several runs. The first is displayed, and the others are hidden. Runs advance in rounds of one or more
episodes: no run starts a round until every run has finished the previous one.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

from core.domains.registry import make_game
from core.experiments.precompile import SOLVE_STAGE
from core.interactive.arena_runs import ArenaRun, RunTotals
from core.interactive.background_worker import BackgroundWorker
from core.interactive.pacer import shift_speed
from core.interactive.turbo import TURBO_FRAME_SECONDS
from core.interactive.view_builders import build_entrant_view
from core.interactive.views import ArenaView, EntrantView
from core.session.session import Session
from core.teachers.base import Teaching
from core.utils.errors import TrainerError, require_in_range

MIN_ENTRANTS, MAX_ENTRANTS = 2, 5
DEFAULT_AGENTS = ("apprentice", "bql+advise", "bql")
DEFAULT_RUN_COUNT = 10
_LARGE_GAME_RUN_COUNT = 3
"""The default for a game too large to tabulate, where each run may store half a million states."""
_MAX_RUN_COUNT = 30
_SLICE_SECONDS = 0.004
_PARAMETER_INCREMENT = 0.05
_PARAMETER_SYMBOLS = {"likelihood": "L", "consistency": "C"}
_TURBO_ROUND_DIVISOR = 200
"""A turbo round is the episode count divided by this, plus one, so that early learning remains visible."""
_THROTTLED_EPISODE_COUNT = 2000
"""Until this many episodes, turbo idles after each round."""
_IDLE_SECONDS = 0.01
_MAX_LAG_SECONDS = 0.3
"""How long hidden runs may delay play before they are compiled."""


class Arena:
    """Schedules the runs of all agents in short slices, at the pace "play", "turbo" or "paused"."""

    def __init__(
        self,
        game: str,
        agents: Sequence[str],
        teaching: Teaching,
        seed: int,
        worker: BackgroundWorker,
        run_count: int | None = None,
    ) -> None:
        """Start an arena of `agents` on `game`, at play pace.

        Args:
            teaching: The teacher that every run has.
            seed: The seed of each agent's displayed run. Run k has `seed` + k.
            worker: Solves the game and compiles the agents.
            run_count: The runs per agent. The default depends on the game's size.
        """
        if not MIN_ENTRANTS <= len(agents) <= MAX_ENTRANTS:
            raise TrainerError(f"an arena takes {MIN_ENTRANTS} to {MAX_ENTRANTS} agents, not {len(agents)}")
        if run_count is not None:
            require_in_range("runs", run_count, 1, _MAX_RUN_COUNT)
        self._game = make_game(game)
        self._agent_names, self._teaching, self._seed = agents, teaching, seed
        self._worker, self._requested_run_count = worker, run_count
        self._pace = "play"
        self._speed = 15.0
        self._due_time = 0.0
        """When the next step is due at play pace, or the next frame in turbo."""
        self.restart_runs()

    def restart_runs(self) -> None:
        """Discard all learning, and start again with the same seeds and the teacher's current parameters."""
        sessions = [Session(self._game, name, self._teaching, self._seed) for name in self._agent_names]
        for session in sessions:
            session.propose()
        self._displayed_runs = [ArenaRun(session) for session in sessions]
        # Hidden runs are created on first use, so that no input waits for all of them.
        self._runs_by_agent = [[run] for run in self._displayed_runs]
        self._totals_by_agent: list[RunTotals] = []
        self._episode_count = 0
        """The episodes that every run has finished."""
        self._target_episode_count = 0
        """The episode count at which the current round ends."""
        self._teacher_changes: dict[int, str] = {}
        self._clear_pending_work()

    def build_view(self) -> ArenaView:
        """Return a snapshot of the arena for display."""
        return ArenaView(
            game=self._game.name,
            teaching=self._teaching,
            pace=self._pace,
            speed=self._speed,
            is_compiling=self._worker.is_compiling,
            entrants=tuple(map(self._build_entrant_view, range(len(self._agent_names)))),
            episode_count=self._episode_count,
            approximate_oracle_kind=self._approximate_oracle_kind,
        )

    def toggle_pace(self, pace: str) -> None:
        """Switch to `pace`, which is "play" or "turbo"; or pause, if it is the current pace."""
        self._pace = "paused" if self._pace == pace else pace
        self._due_time = time.monotonic()
        self._clear_pending_work()

    def request_step(self) -> None:
        """Pause after one more step of the displayed runs."""
        self._pace = "paused"
        self._requested_step_count += 1

    def request_episode(self) -> None:
        """Pause when every run has finished the current episode."""
        self._pace = "paused"
        self._is_episode_requested = True

    def change_speed(self, offset: int) -> None:
        """Move the play speed `offset` entries along `SPEEDS`."""
        self._speed = shift_speed(self._speed, offset)
        self._due_time = min(self._due_time, time.monotonic() + 1.0 / self._speed)

    def adjust_teacher(self, parameter: str, increment_count: int) -> None:
        """Change the teacher's `parameter`, "likelihood" or "consistency", by `increment_count` increments.

        The value is clipped to [0, 1]. The consistency that the agents assume does not change.
        """
        if self._teaching.teacher == "none":
            raise TrainerError("this arena has no teacher")
        old_value = getattr(self._teaching, parameter)
        new_value = min(max(round(old_value + increment_count * _PARAMETER_INCREMENT, 4), 0.0), 1.0)
        if new_value != old_value:
            self._teaching = replace(self._teaching, **{parameter: new_value})  # type: ignore[arg-type]
            self._teacher_changes[self._episode_count + 1] = _PARAMETER_SYMBOLS[parameter]

    def run_tick(self) -> tuple[float | None, bool]:
        """Do one slice of the work that is due.

        Returns:
            The seconds until the next tick, or None if none is needed; and whether the view has changed.
        """
        should_advance = self._pace != "paused" or self._requested_step_count or self._is_episode_requested
        if not (should_advance or self._has_hidden_work):
            return None, False
        if not self._worker.request_stage(self._displayed_runs[0].session, SOLVE_STAGE):
            return None, False
        if not self._totals_by_agent:
            self._totals_by_agent = [RunTotals(self._run_count) for _ in self._agent_names]
            self._due_time = time.monotonic()
        is_turbo = self._pace == "turbo"
        if should_advance and self._target_episode_count == self._episode_count:
            self._target_episode_count += 1 + self._episode_count // _TURBO_ROUND_DIVISOR if is_turbo else 1
        try:
            return self._run_unpaced_tick() if is_turbo or self._is_episode_requested else self._run_paced_tick()
        except TrainerError:
            self.toggle_pace("paused")
            raise

    @property
    def _approximate_oracle_kind(self) -> str:
        return self._worker.get_approximate_oracle_kind(self._displayed_runs[0].session)

    @property
    def _run_count(self) -> int:
        default = _LARGE_GAME_RUN_COUNT if self._approximate_oracle_kind else DEFAULT_RUN_COUNT
        return self._requested_run_count or default

    def _clear_pending_work(self) -> None:
        self._requested_step_count = 0
        self._is_episode_requested = False
        self._has_hidden_work = False

    def _build_entrant_view(self, agent_index: int) -> EntrantView:
        session = self._displayed_runs[agent_index].session
        optimal_return = self._worker.get_optimal_return(session)
        view = build_entrant_view(self._agent_names[agent_index], session, optimal_return)
        totals = self._totals_by_agent[agent_index] if self._totals_by_agent else RunTotals(1)
        runs_view = totals.build_view(optimal_return, tuple(self._teacher_changes.items()))
        # The teacher labels every agent's actions, but an agent with no feedback method ignores the labels.
        return view._replace(runs=runs_view, label_count=view.label_count if session.agent.feedback else 0)

    def _run_paced_tick(self) -> tuple[float | None, bool]:
        """Step the displayed runs if a step is due, and otherwise advance the hidden ones."""
        now = time.monotonic()
        is_playing = self._pace == "play"
        previous_episode_count = self._episode_count
        is_step_due = self._requested_step_count > 0 or (is_playing and now >= self._due_time)
        has_stepped = is_step_due and self._step_displayed_runs()
        if has_stepped:
            self._requested_step_count = max(self._requested_step_count - 1, 0)
            self._due_time = now + 1.0 / self._speed
            self._has_hidden_work = True  # It is deferred, so that the step is displayed first.
        else:
            is_lagging = is_playing and now > self._due_time + _MAX_LAG_SECONDS
            self._has_hidden_work = not self._advance_round(self._target_episode_count - 1, should_compile=is_lagging)
        has_changed = has_stepped or self._episode_count > previous_episode_count
        if self._has_hidden_work or self._requested_step_count:
            return 0.0, has_changed
        return (max(self._due_time - now, 0.0) if is_playing else None), has_changed

    def _step_displayed_runs(self) -> bool:
        """Step each displayed run that is in the round's last episode. Returns whether there was any."""
        last_episode_index = max(self._target_episode_count - 1, self._episode_count)
        if any(run.episode_count < last_episode_index for run in self._displayed_runs):
            return False  # The earlier episodes of an interrupted turbo round come first.
        active_runs = [run for run in self._displayed_runs if run.episode_count == last_episode_index]
        for run in active_runs:
            run.set_teaching(self._teaching)
            learner_class, _ = run.session.agent.component_classes
            self._worker.use_compiled_loop(run.session, should_request=learner_class.has_model)
            run.session.step()
        return bool(active_runs)

    def _run_unpaced_tick(self) -> tuple[float | None, bool]:
        """Advance all runs at full speed, for turbo or a requested episode."""
        is_round_over = self._advance_round(self._target_episode_count, should_compile=self._pace == "turbo")
        if self._is_episode_requested:
            self._is_episode_requested = not is_round_over
            return (None if is_round_over and not self._requested_step_count else 0.0), is_round_over
        now = time.monotonic()
        is_frame_due = now >= self._due_time
        if is_frame_due:
            self._due_time = now + TURBO_FRAME_SECONDS
        should_idle = self._worker.is_compiling or (is_round_over and self._episode_count < _THROTTLED_EPISODE_COUNT)
        return (_IDLE_SECONDS if should_idle else 0.0), is_frame_due

    def _advance_round(self, displayed_target: int, should_compile: bool) -> bool:
        """Train for one slice, and record the round's totals if it is over.

        Args:
            displayed_target: The episode count to train the displayed runs to. Hidden runs go to the round's end.
            should_compile: Whether to request the compiled loop for a run that lacks it.

        Returns:
            Whether every run has reached its target.
        """
        deadline = time.perf_counter() + _SLICE_SECONDS
        run_count = self._run_count
        for runs in self._runs_by_agent:
            for run_index in range(run_count):
                target = self._target_episode_count if run_index else displayed_target
                while run_index == len(runs) or runs[run_index].episode_count < target:
                    if time.perf_counter() > deadline:
                        return False
                    if run_index == len(runs):
                        seed = (self._seed + run_index) % 2**63
                        runs.append(ArenaRun(Session(self._game, runs[0].session.agent, self._teaching, seed)))
                    else:
                        run = runs[run_index]
                        run.set_teaching(self._teaching)
                        is_compiled = self._worker.use_compiled_loop(run.session, should_request=should_compile)
                        run.run_slice(target, is_compiled)
        round_end = self._target_episode_count
        if round_end > self._episode_count and all(run.episode_count == round_end for run in self._displayed_runs):
            self._episode_count = round_end
            for totals, runs in zip(self._totals_by_agent, self._runs_by_agent, strict=True):
                totals.append_round(runs)
        return True
