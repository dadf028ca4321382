"""Which transitions a press labels, at each pace and over a slow link."""

import pytest

from core import TrainerError
from core.interactive.controller import SessionController
from core.session.credit_assignment import assign_credit
from tests.core.interactive.controller_driver import ControllerDriver
from tests.helpers import play_episodes

MAX_EPISODE_STEPS = 10_000


def start_at_second_prompt():
    driver = ControllerDriver("ask")
    driver.controller.skip_label()
    driver.run_ticks(1)
    return driver


@pytest.mark.parametrize(("delay", "expected_step"), [(0.3, 1), (0.7, 2)])
def test_submit_label_within_ask_grace_labels_previous_transition(delay, expected_step):
    driver = start_at_second_prompt()
    assert driver.pacer.transition.step == 2
    assert driver.pacer.transition.after is None
    driver.time += delay
    driver.controller.submit_label(False)
    assert driver.list_labels() == [(expected_step, -1, 1.0)]


@pytest.mark.parametrize(("delay", "expected_step"), [(-0.2, 1), (0.3, 1), (0.7, 2)])
def test_ask_grace_starts_when_prompt_reaches_person(delay, expected_step):
    driver = start_at_second_prompt()
    driver.wait_for_input(delay + 1.0, round_trip=1.0)
    driver.controller.submit_label(False)
    assert driver.list_labels() == [(expected_step, -1, 1.0)]


def test_submit_label_after_undoing_delayed_press_labels_same_transitions_and_resumes_play():
    driver = ControllerDriver("play")
    driver.run_ticks(4)
    driver.controller.submit_label(True)
    undone_labels = driver.list_labels()
    driver.controller.undo_press()
    driver.run_ticks(3)
    driver.controller.submit_label(False)
    assert len(undone_labels) > 1
    assert driver.list_labels() == [(step, -1, credit) for step, _, credit in undone_labels]
    assert driver.pacer.is_running
    assert driver.session.counters().labels["you"] == 1


def test_relabel_withdraws_all_credit_of_delayed_press():
    driver = ControllerDriver("play")
    session = driver.session
    driver.run_ticks(4)
    driver.controller.submit_label(False)
    transitions = [transition for transition, _ in driver.controller.pop_effect().shares]
    for transition in transitions * 3:
        driver.controller.person.relabel(transition, True)
    label_counts = [
        (option.rights, option.wrongs)
        for transition in transitions
        for option in session.options(transition.state)
        if option.action == transition.action
    ]
    assert label_counts == [pytest.approx((1, 0), abs=1e-6)] * len(transitions)
    play_episodes(session, 1)
    assert session.curve.points["labels"].tolist() == [len(transitions)]
    assert session.counters().labels["you"] == len(transitions)


@pytest.mark.slow
@pytest.mark.parametrize("is_right", [True, False])
def test_submit_label_replaces_existing_label_on_transition(is_right):
    driver = ControllerDriver("veto", "frogger")
    while not driver.pacer.transition.ending:
        assert driver.session.steps < MAX_EPISODE_STEPS
        driver.controller.submit_label(True)
    last_step = driver.pacer.transition.step
    driver.controller.submit_label(is_right)
    assert [sign for step, sign, _ in driver.list_labels() if step == last_step] == [1 if is_right else -1]


def test_veto_at_ask_pace_executes_confident_replacement_without_prompt():
    driver = ControllerDriver("ask", "pacman", "bql+advise:c_hat=0.99")
    vetoed_action = driver.pacer.transition.action
    driver.controller.submit_label(False)
    assert driver.pacer.is_running
    assert driver.pacer.transition.action != vetoed_action


@pytest.mark.parametrize("speed", [3.0, 30.0])
@pytest.mark.parametrize("round_trip", [0.4, 1.0])
def test_delayed_press_credit_is_independent_of_round_trip(round_trip, speed):
    def measure_credits(round_trip):
        driver = ControllerDriver("play", "maze-15x15", "q+advise")
        driver.pacer.speed = speed
        driver.wait_for_input(2.51 + round_trip, round_trip)
        driver.controller.submit_label(True)
        return {step: credit for step, _, credit in driver.list_labels()}

    assert measure_credits(round_trip) == pytest.approx(measure_credits(0.0), abs=1e-4)


DISPLAY_TIMES = [("a", 0.0), ("b", 0.3), ("c", 0.6), ("d", 0.9)]


def test_assign_credit_divides_press_by_display_time():
    # The reaction window is [0.2, 0.8]. The boundaries are at 0.15 and 0.45, and d is too recent to be a candidate.
    assert dict(assign_credit(DISPLAY_TIMES, 1.0, lambda _: 1.0)) == pytest.approx({"b": 5 / 12, "c": 7 / 12})


def test_assign_credit_skips_transition_with_zero_weight():
    assert dict(assign_credit(DISPLAY_TIMES, 1.0, lambda name: 0.0 if name == "b" else 1.0)) == {"c": 1.0}


@pytest.mark.parametrize("press_time", [0.05, 60.0])
def test_assign_credit_gives_all_to_only_transition(press_time):
    assert assign_credit(DISPLAY_TIMES[:1], press_time, lambda _: 1.0) == [("a", 1.0)]


@pytest.mark.parametrize("jitter", [-0.1, 0.0, 0.1])
def test_delayed_press_with_typical_reaction_time_tolerates_jitter(jitter):
    driver = ControllerDriver("play")
    driver.wait_for_input(4 / 3 + 0.5 + 1.0 + jitter, round_trip=1.0)
    driver.controller.submit_label(True)
    assert driver.controller.pop_effect().move.step == 5


@pytest.mark.parametrize(
    "halt_play",
    [SessionController.refresh_display, lambda controller: controller.toggle_pace("play")],
    ids=["stall", "pause"],
)
def test_press_in_flight_when_play_halts_labels_transition_that_was_seen(halt_play):
    driver = ControllerDriver("play")
    driver.run_ticks(6)
    halt_play(driver.controller)
    driver.wait_for_input(0.14, round_trip=1.0)
    driver.controller.submit_label(True)
    assert driver.controller.pop_effect().move.step == 3


def test_demonstrate_action_refuses_state_that_was_not_seen():
    driver = ControllerDriver("play")
    driver.wait_for_input(2.1, round_trip=1.0)
    with pytest.raises(TrainerError, match="moved on"):
        driver.demonstrate_proposal()
    assert driver.list_labels() == []
    assert not driver.pacer.is_running
    driver.wait_for_input(1.5, round_trip=1.0)
    driver.demonstrate_proposal()
    assert len(driver.list_labels()) == 1
