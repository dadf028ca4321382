"""R-max's plans match value iteration, stay current, and have a cost that is independent of the board's size."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import Session, Task, game_from_text
from core.agents.learners import rmax
from core.agents.spec import parse_agent
from core.domains.custom_adapter import adapt_custom_game
from devtools.late_rewards import Chain
from devtools.layouts import make_ghost_room_layout
from tests.core.agents.fixtures import NO_TEACHER, SMALL_MODEL, SMALL_MODEL_VALUES, count_transitions
from tests.helpers import assert_sessions_equal, build_components, compute_policies, make_situation

VMAX, VMIN = 10.0, -10.0
TERMINAL = -1
MAX_ITERATIONS = 20_000


@dataclass(frozen=True)
class Config:
    state_count: int
    action_count: int
    discount: float
    m: int = 1
    is_shaped: bool = False
    is_frozen: bool = False
    seed: int = 0


CONFIGS = st.builds(
    Config,
    st.integers(1, 7),
    st.integers(1, 4),
    st.sampled_from([0.5, 0.95, 1.0]),
    st.integers(1, 4),
    st.booleans(),
    st.booleans(),
    st.integers(0, 2**32),
)


class RandomMdpHarness:
    """R-max on a random MDP, with a reference implementation that shares no code with it."""

    def __init__(self, config, plans="bounded"):
        self.config = config
        self.rng = np.random.default_rng(config.seed)
        self.samples = defaultdict(list)
        state_count, action_count = config.state_count, config.action_count
        name = "rmax+potential" if config.is_shaped else "rmax"
        spec = parse_agent(f"{name}:m={config.m},plans={plans},model={'frozen' if config.is_frozen else 'growing'}")
        task = Task(state_count + 2, action_count, 0, 2, "test", config.discount, VMAX, VMIN, 3, config.is_shaped)
        self.learner, _ = spec.build_components(task)
        potentials = self.rng.uniform(-5, VMAX, state_count)
        self.unknown_values = potentials if config.is_shaped else np.full(state_count, VMAX)
        self.is_legal = self.rng.random((state_count, action_count)) < 0.8
        self.is_legal[:, 0] = True
        self.successors = self.rng.integers(TERMINAL, state_count, (state_count, action_count, 3))
        action_masks = self.is_legal @ (1 << np.arange(action_count))
        self.situations = [
            make_situation(state + 2, action_count, potentials[state])._replace(legal=int(action_masks[state]))
            for state in range(state_count)
        ]
        for situation in self.situations:
            self.learner.meet(situation)

    def learn_random_transition(self):
        """Sample a random state-action pair, and return whether that made it known."""
        state = self.rng.integers(self.config.state_count)
        action = self.rng.choice(np.flatnonzero(self.is_legal[state]))
        next_state = self.rng.choice(self.successors[state, action])
        terminal = next_state == TERMINAL
        # Without discounting, the values are well defined only if every cycle has a negative reward.
        max_step_reward = -0.2 if self.config.discount == 1 else 1
        reward = self.rng.uniform(-5, 5) if terminal else self.rng.uniform(-1, max_step_reward)
        next_situation = self.situations[state if terminal else next_state]
        self.learner.learn(self.situations[state], action, reward, next_situation, terminal)
        self.samples[state, action].append((reward, next_state))
        return len(self.samples[state, action]) == self.config.m

    def are_all_pairs_known(self):
        return (self.learner.model.sample_counts[2:][self.is_legal] >= self.config.m).all()

    def learn_until(self, predicate):
        for _ in range(MAX_ITERATIONS):
            if predicate():
                return
            self.learn_random_transition()
        pytest.fail(f"{predicate.__name__} was still false after {MAX_ITERATIONS} transitions")

    def compute_reference_q(self):
        """Return Q from value iteration on the recorded samples."""
        config, states = self.config, np.arange(self.config.state_count)
        rewards = np.where(self.is_legal, self.unknown_values[:, None], -np.inf)
        probabilities = np.zeros((config.state_count, config.action_count, config.state_count))
        for pair, samples in self.samples.items():
            if len(samples) >= config.m:
                counted_samples = samples[: config.m] if config.is_frozen else samples
                rewards[pair] = np.mean([reward for reward, _ in counted_samples])
                probabilities[pair] = np.mean([states == next_state for _, next_state in counted_samples], axis=0)
        values = np.zeros(config.state_count)
        for _ in range(MAX_ITERATIONS):
            q = rewards + config.discount * probabilities @ values
            previous_values, values = values, np.maximum(q.max(axis=1), VMIN)
            if np.abs(values - previous_values).max() < 1e-9:
                return q
        pytest.fail(f"value iteration did not converge in {MAX_ITERATIONS} iterations")

    def assert_matches_reference(self):
        expected_q = self.compute_reference_q()
        assert self.learner.q[2:] == pytest.approx(expected_q, abs=1e-4)
        policy, zero_bias = np.zeros((2, self.config.action_count))
        for situation, values in zip(self.situations, expected_q, strict=True):
            self.learner.policy(situation, zero_bias, policy)
            is_greedy = values == values.max()
            has_near_tie = (~is_greedy & (values > values.max() - 2e-4)).any()
            if not has_near_tie:
                assert policy == pytest.approx(is_greedy / is_greedy.sum())


@pytest.fixture
def backed_up_rows(monkeypatch):
    """A list to which each backup appends its row."""
    rows, back_up_state = [], rmax.RMax.back_up_state

    def record_backup(learner, row):
        rows.append(row)
        back_up_state(learner, row)

    monkeypatch.setattr(rmax.RMax, "back_up_state", record_backup)
    return rows


def set_budget(monkeypatch, backups_per_step, extra_backups):
    tuning = rmax.TUNED._replace(backups_per_step=backups_per_step, extra_backups=extra_backups)
    monkeypatch.setattr(rmax, "TUNED", tuning)


def solve_chain_model(session):
    """Return Q from value iteration on the learner's current counts. Every pair must be known."""
    model, row_count = session.runner.learner.model, session.runner.row_count
    sample_counts, reward_sums = model.sample_counts[2:row_count], model.reward_sums[2:row_count]
    assert sample_counts.min() >= 5
    transition_counts = np.zeros((row_count, 2, row_count))
    for transition, count in count_transitions(session).items():
        transition_counts[transition] = count
    q = np.zeros(sample_counts.shape)
    for _ in range(2500):
        q = (reward_sums + 0.99 * transition_counts[2:, :, 2:] @ q.max(axis=1)) / sample_counts
    return q


@pytest.mark.parametrize(
    ("m", "unknown_value", "expected_value", "expected_q"),
    [
        (5, 20, 20, [20, 20, 20]),
        (4, 20, 20, [1 + 0.25 * 8 + 0.25 * 20, 20, 20]),
        (1, 0, 4, [4, 2, 0]),  # V = 1 + 0.25·8 + 0.25·V
    ],
)
def test_rmax_backup_matches_hand_computed_values(m, unknown_value, expected_value, expected_q):
    q = np.full(3, float(unknown_value))
    assert rmax.rmax_backup(SMALL_MODEL, 0, m, SMALL_MODEL_VALUES, 0.5, -100, q, np.zeros(3)) == expected_value
    assert q.tolist() == expected_q


def test_rmax_uses_potential_until_m_samples_and_none_after_terminal():
    learner, _ = build_components("rmax+potential:m=2")
    situation = make_situation(2)
    learner.learn(situation, 0, 1.0, situation, True)
    assert learner.estimate(situation, 0)[0] == 7.0
    assert learner.get_unknown_actions(situation) == 0b11
    learner.learn(situation, 0, 2.0, situation, True)
    assert learner.estimate(situation, 0)[0] == 1.5
    assert learner.get_unknown_actions(situation) == 0b10


def test_rmax_prefers_unknown_action_to_positive_reward():
    learner, feedback = build_components("rmax:m=1")
    learner.learn(make_situation(2), 0, 9.0, make_situation(2), True)
    reward_policy, _, _ = compute_policies(learner, feedback, make_situation(2))
    assert reward_policy.tolist() == [0, 1]


@pytest.mark.slow
@given(CONFIGS)
def test_plan_matches_value_iteration_whenever_pair_becomes_known(config):
    harness = RandomMdpHarness(config)
    for _ in range(2 * config.state_count * config.action_count * config.m):
        if harness.learn_random_transition():
            harness.assert_matches_reference()


@pytest.mark.slow
@given(CONFIGS)
def test_truncated_plans_converge_to_value_iteration(config):
    with pytest.MonkeyPatch.context() as monkeypatch:
        set_budget(monkeypatch, backups_per_step=1.0, extra_backups=2.0)
        harness = RandomMdpHarness(replace(config, is_frozen=True))
        harness.learn_until(harness.are_all_pairs_known)
        harness.learn_until(harness.learner.queue.is_empty)
    harness.assert_matches_reference()


def test_whole_plans_ignore_budget(monkeypatch):
    set_budget(monkeypatch, backups_per_step=0.5, extra_backups=2.0)
    harness = RandomMdpHarness(Config(state_count=20, action_count=2, discount=0.95), plans="whole")
    for _ in range(60):
        if harness.learn_random_transition():
            harness.assert_matches_reference()


def test_backup_count_for_local_change_is_independent_of_state_count(backed_up_rows):
    def count_backups(state_count):
        harness = RandomMdpHarness(Config(state_count, action_count=1, discount=0.5))
        for next_situation, situation in pairwise(reversed(harness.situations)):
            harness.learner.learn(situation, 0, 1.0, next_situation, False)
        backed_up_rows.clear()
        harness.learner.learn(harness.situations[-1], 0, -5.0, harness.situations[-1], True)
        return len(backed_up_rows)

    backup_count = count_backups(50)
    assert 10 < backup_count < 50
    assert count_backups(500) == backup_count


def test_truncated_planning_stays_within_budget_and_backs_up_visited_states(monkeypatch, backed_up_rows):
    set_budget(monkeypatch, backups_per_step=0.5, extra_backups=20.0)
    harness = RandomMdpHarness(Config(state_count=100, action_count=2, discount=0.95))
    for step_count in range(1, 1000):
        harness.learn_random_transition()
        assert len(backed_up_rows) <= 21 + (0.5 + 2) * step_count
    situation, next_situation = harness.situations[3], harness.situations[8]
    harness.learner.learn(situation, 0, 0.0, next_situation, False)
    assert not harness.learner.queue.is_empty()
    assert backed_up_rows[-2:] == [situation.row, next_situation.row]


@pytest.mark.slow
def test_truncated_plan_continues_identically_after_load_and_compile(monkeypatch, saves):
    set_budget(monkeypatch, backups_per_step=0.1, extra_backups=5.0)
    session = Session(game_from_text(make_ghost_room_layout(3, 3)), "rmax:m=1", NO_TEACHER)
    session.run_steps(1500)
    assert session.runner.learner.budget[rmax.IS_TRUNCATED]
    saves.save(session, "truncated")
    resumed = saves.load("truncated")
    resumed.runner.compile_loop()
    session.run_steps(500)
    resumed.run_steps(500)
    assert_sessions_equal(resumed, session)


@pytest.mark.slow
@pytest.mark.parametrize("lowest_value", [0.0, -1e9])
def test_plan_tracks_growing_counts(lowest_value):
    game = adapt_custom_game("chain", Chain(length=5, highest_value=1000, lowest_value=lowest_value))
    for seed in range(20):
        session = Session(game, "rmax", NO_TEACHER, seed)
        session.train(200)
        expected_q = solve_chain_model(session)
        assert session.runner.learner.q[2:7] == pytest.approx(expected_q, rel=0.03)
        for values, state in zip(expected_q, session.runner.get_states()[2:], strict=True):
            assert values @ session.policies(state).reward > values.max() - 0.5


def test_setting_change_triggers_replanning():
    session = Session(adapt_custom_game("chain", Chain(length=5, highest_value=1000)), "rmax", NO_TEACHER)
    session.train(5)
    for name, value, expected_value in (("m", 10**6, 1000), ("vmax", 77, 77)):
        session.set(name, value)
        session.run_steps(2)
        assert session.runner.learner.q[2:7].tolist() == [[expected_value, expected_value]] * 5
