"""The counted model of R-max and ARTDP: its counts, its growth and its validation."""

from collections import Counter
from operator import attrgetter

import pytest

from core import CUT_OFF, PLAYING, Outcome, Session, game_from_text
from core.agents.learners.counted_model import ACTION, NEXT_IN, NEXT_OUT, SOURCE, SUCCESSOR
from core.agents.learners.rmax import ROW_COUNT
from core.domains.custom_adapter import adapt_custom_game
from devtools.late_rewards import LinearGame
from tests.core.agents.fixtures import NO_TEACHER, count_transitions
from tests.helpers import assert_sessions_equal, build_components, make_situation

TWO_GHOST_LAYOUT = "%%%%%%\n%P  .%\n% G  %\n%  G %\n%.   %\n%%%%%%"


class UniformTransitionGame(LinearGame):
    """Each action leads to a uniformly random state, which exceeds the declared number of outcomes."""

    most_outcomes = 2

    def outcomes(self, state, action):
        return [Outcome(1 / self.length, (position,), float(position == action)) for position in range(self.length)]


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["artdp", "rmax:m=1000"])
@pytest.mark.parametrize(
    "game",
    [
        game_from_text(TWO_GHOST_LAYOUT),
        adapt_custom_game("scatter", UniformTransitionGame(length=20, highest_value=100)),
    ],
)
def test_model_counts_every_sample(game, agent):
    session, expected = Session(game, agent, NO_TEACHER), Counter()
    for _ in range(1000):
        transition = session.step()
        if transition.ending in (PLAYING, CUT_OFF):
            row, next_row = map(session.runner.register_state, (transition.state, transition.after))
            expected[row, transition.action, next_row] += 1
    session.apply_pending_update()
    successor_counts = Counter((row, action) for row, action, _ in expected)
    assert max(successor_counts.values()) > 8
    assert count_transitions(session) == expected
    assert session.runner.learner.model.sample_counts[: session.runner.row_count].sum() == 1000


def test_link_pool_grows_and_is_saved_at_used_length(saves, monkeypatch):
    control = Session("maze-4x6", "artdp", NO_TEACHER)
    control.run_steps(600)
    monkeypatch.setattr("core.agents.learners.counted_model._INITIAL_LINK_CAPACITY", 4)
    session = Session("maze-4x6", "artdp", NO_TEACHER)
    session.run_steps(300)
    saves.save(session, "a")
    resumed = saves.load("a")
    resumed.run_steps(300)
    assert_sessions_equal(resumed, control)
    saved_link_count = len(resumed.snapshot().arrays["learner.model.links"])
    assert saved_link_count > 4
    assert saved_link_count == len(count_transitions(control)) + 1


def test_transition_to_transient_row_bootstraps_from_its_value():
    learner, _ = build_components("artdp+potential")
    learner.meet(make_situation(0, potential=6.0))
    learner.learn(make_situation(2), 0, 1.0, make_situation(0), False)
    assert learner.estimate(make_situation(2), 0)[0] == 1 + 0.5 * 6


@pytest.mark.parametrize(
    ("array_path", "index", "value"),
    [
        ("model.links", (1, NEXT_OUT), 1),
        ("model.links", (1, NEXT_IN), 1),
        ("model.links", (1, SUCCESSOR), 4),
        ("model.links", (1, SOURCE), 4),
        ("model.links", (1, ACTION), 2),
        ("model.links", (2, NEXT_OUT), 1),
        ("model.first_out", (2, 0), 2),
        ("model.first_in", 3, -1),
        ("model.last_link", 0, 10**6),
        ("queue.next_rows", 2, 2),
        ("queue.next_rows", 3, 99),
        ("queue.ends", 1, 99),
        ("schedule", ROW_COUNT, 99),
    ],
)
def test_is_valid_rejects_out_of_range_index_or_cycle(array_path, index, value):
    learner, _ = build_components("rmax:m=1")
    learner.learn(make_situation(2), 0, 1.0, make_situation(3), False)
    learner.queue.push_row(2)
    assert learner.is_valid(4)
    attrgetter(array_path)(learner)[index] = value
    assert not learner.is_valid(4)
