"""Random sequences of everything that a person can do in free play and in a mission.

Set STATE_MACHINE_STEPS for a longer run.
"""

import os
import tempfile
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from core import Saves, Session, TrainerError, load_mission, merge
from core.interactive.controller import SessionController
from core.interactive.live_session import LiveSession
from core.interactive.pacer import PACES
from core.interactive.restrictions import UNRESTRICTED
from core.jit.situation import PERSON_ID
from core.missions.attempt import Attempt, find_mission, make_restrictions
from core.missions.initial_agent import make_mission_session
from core.storage.autosave import Autosave
from core.storage.merging import replace_session
from tests.helpers import assert_sessions_equal, play_episodes

pytestmark = pytest.mark.slow

STEPS_PER_EXAMPLE = 50
STEP_COUNT = int(os.environ.get("STATE_MACHINE_STEPS", "1000"))
MISSIONS = ("hello", "dessert", "questions", "live", "by-heart", "heckler", "bad-habit", "long-way")
GAMES = ("frogger", "pacman", "maze-4x6")
MONOTONIC_AGENTS = ("apprentice", "feature-q+feature-advise", "bql+advise", "q+tamer", "artdp+coach", "rmax+advise")
# Their published equations let a label move its action's probability either way.
NON_MONOTONIC_AGENTS = ("q+isabl", "q+control-sharing", "q+action-biasing", "q+reward-shaping")
SEEDS = st.integers(0, 10**6)
SAVE_NAME = "taught"


class LiveSessionMachine(RuleBasedStateMachine):
    """Makes the calls that the app makes. A TrainerError is a refusal; any other exception fails the test."""

    def __init__(self):
        super().__init__()
        self.directory = tempfile.TemporaryDirectory()
        self.saves = Saves(self.directory.name)
        self.time = 0.0
        self.live_session = None
        self.expected_sessions_by_checkpoint = {}
        self.failed_exam = None

    def open_live_session(self, session, handle):
        mission = find_mission(session)
        restrictions = make_restrictions(mission) if mission else UNRESTRICTED
        controller = SessionController(session, restrictions=restrictions, clock=lambda: self.time)
        self.live_session = LiveSession(controller, Autosave(session, handle))
        self.attempt = Attempt(mission, controller) if mission else None
        self.live_session.autosave.mark_dirty()
        self.failed_exam = None

    @property
    def session(self):
        return self.live_session.controller.session

    def teardown(self):
        if self.live_session:
            self.live_session.autosave.close()
        self.directory.cleanup()

    def check_label_direction(self, effect):
        if effect and effect.teacher == PERSON_ID and self.session.agent.name not in NON_MONOTONIC_AGENTS:
            assert effect.sign * (effect.after - effect.before) >= -1e-6

    def send_request(self, request, *arguments):
        self.time += 0.3
        with suppress(TrainerError):
            request(*arguments)
        self.check_label_direction(self.live_session.controller.pop_effect())
        options = self.live_session.presenter.build_view().policies.options
        assert sum(option.combined for option in options) == pytest.approx(1)
        if self.attempt:
            assert self.attempt.build_view().press_count <= self.attempt.mission.presses

    @rule(labels=st.lists(st.booleans(), min_size=1, max_size=3))
    def submit_labels(self, labels):
        for is_right in labels:
            self.send_request(self.live_session.controller.submit_label, is_right)

    @rule(index=st.integers(0, 4))
    def demonstrate_action(self, index):
        action_names = self.live_session.presenter.action_names
        self.send_request(self.live_session.controller.demonstrate_action, action_names[index % len(action_names)])

    @rule(count=st.integers(1, 4))
    def skip_labels(self, count):
        for _ in range(count):
            self.send_request(self.live_session.controller.skip_label)

    @rule(count=st.integers(1, 4))
    def run_ticks(self, count):
        for _ in range(count):
            self.send_request(self.live_session.controller.run_tick)

    @rule(pace=st.sampled_from(list(PACES)))
    def change_pace(self, pace):
        self.send_request(self.live_session.controller.set_pace, pace)

    @rule(is_right=st.booleans())
    def answer_hypothesis(self, is_right):
        self.send_request(self.live_session.controller.answer_hypothesis, is_right)

    @rule()
    def undo_press(self):
        self.send_request(self.live_session.controller.undo_press)

    @rule(index=st.integers(0, 200), is_right=st.booleans())
    def relabel_transition(self, index, is_right):
        def label_in_review():
            review = self.live_session.open_review()
            review.seek_index(index % review.build_view(20).transition_count)
            self.check_label_direction(review.relabel_transition(is_right))
            self.live_session.controller.refresh_display()

        self.send_request(label_in_review)

    @precondition(lambda self: self.attempt)
    @rule()
    def run_exam(self):
        try:
            exam_run = self.attempt.run_exam()
        except TrainerError:
            return
        session, mission = self.session, self.attempt.mission
        assert exam_run.number <= mission.exams
        if exam_run.result.passed:
            assert len(session.label_log.entries) + len(session.label_log.answers) > 0
        if exam_run.result.stars:
            assert session.counters().labels["oracle"] == 0 or mission.teaching.is_simulated
        self.failed_exam = None if exam_run.result.passed else exam_run

    @precondition(lambda self: self.failed_exam)
    @rule()
    def resume_at_failure(self):
        self.send_request(self.attempt.resume_at_failure, self.failed_exam)

    @rule()
    def add_checkpoint(self):
        checkpoint = self.live_session.add_checkpoint("")
        self.expected_sessions_by_checkpoint[checkpoint.id] = Session.from_snapshot(self.session.snapshot())

    @precondition(lambda self: self.expected_sessions_by_checkpoint)
    @rule(index=st.integers(0, 50))
    def restore_checkpoint(self, index):
        checkpoint_ids = list(self.expected_sessions_by_checkpoint)
        checkpoint_id = checkpoint_ids[index % len(checkpoint_ids)]
        self.live_session.autosave.close()
        self.saves.restore(SAVE_NAME, checkpoint_id)
        session, handle = self.saves.open(SAVE_NAME)
        expected = self.expected_sessions_by_checkpoint[checkpoint_id]
        assert_sessions_equal(session, expected)
        assert (session.agent, session.teaching, session.pace) == (expected.agent, expected.teaching, expected.pace)
        for key in ("mission", "sights"):
            assert session.metadata.get(key) == expected.metadata.get(key)
        self.open_live_session(session, handle)

    @rule()
    def flush_autosave(self):
        self.live_session.autosave.mark_dirty()
        self.live_session.autosave.flush()
        self.check_saved(self.saves.load(SAVE_NAME))

    def check_saved(self, loaded):
        assert_sessions_equal(loaded, self.session)
        assert loaded.points == self.session.points
        assert loaded.metadata == self.session.metadata

    @rule()
    def reopen_save(self):
        self.live_session.autosave.mark_dirty()
        self.live_session.autosave.close()
        session, handle = self.saves.open(SAVE_NAME)
        self.check_saved(session)
        self.open_live_session(session, handle)

    @precondition(lambda self: len(self.session.label_log.entries) >= 8)
    @rule(seed=SEEDS)
    def merge_with_copy(self, seed):
        self.live_session.autosave.close()
        replaced, handle = self.saves.open(SAVE_NAME)
        merged = merge({SAVE_NAME: replaced, "copy": self.saves.load(SAVE_NAME)}, seed=seed)
        assert len(merged.label_log.entries) == len(replaced.label_log.entries)
        replace_session(replaced, merged, "before a merge")
        self.open_live_session(merged, handle)

    @rule(teacher=st.sampled_from(["oracle", "you"]))
    def switch_teacher(self, teacher):
        self.send_request(lambda: self.live_session.update_teaching(teacher=teacher))

    @precondition(lambda self: self.session.steps >= 15)
    @rule()
    def train_with_oracle_outside_app(self):
        self.live_session.autosave.close()
        session, handle = self.saves.open(SAVE_NAME)
        teacher, consistency = session.teaching.teacher, session.teaching.consistency
        session.teach_with(teacher="oracle", consistency=1.0)
        play_episodes(session, 1).teach_with(teacher=teacher, consistency=consistency)
        self.open_live_session(session, handle)
        assert not self.attempt


class FreePlayMachine(LiveSessionMachine):
    @initialize(game=st.sampled_from(GAMES), agent=st.sampled_from(MONOTONIC_AGENTS + NON_MONOTONIC_AGENTS), seed=SEEDS)
    def start_session(self, game, agent, seed):
        self.open_live_session(Session(game, agent, seed=seed), self.saves.create_handle(SAVE_NAME))


class MissionMachine(LiveSessionMachine):
    @initialize(name=st.sampled_from(MISSIONS), seed=SEEDS)
    def start_session(self, name, seed):
        self.open_live_session(make_mission_session(load_mission(name), seed), self.saves.create_handle(SAVE_NAME))


@pytest.mark.parametrize("machine", [FreePlayMachine, MissionMachine])
def test_live_session_keeps_invariants_under_random_requests(machine):
    options = settings(
        max_examples=STEP_COUNT // (2 * STEPS_PER_EXAMPLE),
        stateful_step_count=STEPS_PER_EXAMPLE,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    run_state_machine_as_test(machine, settings=options)
