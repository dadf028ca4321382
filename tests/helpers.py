"""Constants, builders and assertions that several test modules use."""

import re
import time
import tracemalloc
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from core import Situation, Task, TrainerError, load_plugin
from core.agents.registry import FEEDBACK, LEARNERS
from core.agents.spec import parse_agent
from core.domains.registry import _CUSTOM_GAME_FACTORIES
from core.teachers.registry import SIMULATED_TEACHERS
from core.utils import plugins
from devtools.commands import ROOT

# Together, these agents include every learner and every feedback method.
AGENT_FAMILIES = (
    "apprentice",
    "bql+advise",
    "bql+action-biasing",
    "bql+control-sharing",
    "bql+reward-shaping",
    "q+potential+tamer",
    "rmax+potential+advise",
    "artdp+coach",
)


@contextmanager
def register_example_plugins():
    """Temporarily register the plug-ins in docs/python.md, and the frozen copies of the released examples."""
    with (
        patch.dict(LEARNERS),
        patch.dict(FEEDBACK),
        patch.dict(SIMULATED_TEACHERS),
        patch.dict(_CUSTOM_GAME_FACTORIES),
        patch.object(plugins, "loaded_plugin_paths", []),
    ):
        for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL):
            if re.search(r"^add_\w+\(", block, re.MULTILINE):
                exec(block, {})
        for path in sorted((ROOT / "tests/core/released-examples").glob("*.py")):
            load_plugin(path)
        yield


def assert_sessions_equal(first_session, second_session):
    """Assert that `first_session` and `second_session` are bitwise equal in the state that a save stores."""
    first, second = first_session.snapshot(), second_session.snapshot()
    assert first.arrays.keys() == second.arrays.keys()
    assert [name for name in first.arrays if first.arrays[name].tobytes() != second.arrays[name].tobytes()] == []
    assert first.states.tolist() == second.states.tolist()
    assert first.rng_state["state"]["state"].tolist() == second.rng_state["state"]["state"].tolist()
    assert first.curve_points.tobytes() == second.curve_points.tobytes()
    assert first.curve_totals == second.curve_totals
    for column in ("step", "row", "action", "sign", "credit"):
        assert first.labels[column].tolist() == second.labels[column].tolist()


def play_episodes(session, episode_count):
    """Run `episode_count` more episodes of `session` without compiling its loop, and return `session`."""
    target_count = session.curve.episode_count + episode_count
    while session.curve.episode_count < target_count:
        session.run_steps(1000, target_count - session.curve.episode_count)
    return session


def build_components(agent, action_count=2, discount=0.5, kind="test"):
    """Return the learner and the feedback method of `agent`, initialized for `make_situation` at rows 2 and 3."""
    spec = parse_agent(agent)
    components = spec.build_components(Task(4, action_count, 0, 2, kind, discount, 10.0, -10.0, 2, spec.shaped))
    for component in components:
        for row in (2, 3):
            component.meet(make_situation(row, action_count))
    return components


def make_situation(row, action_count=2, potential=7.0):
    """Return a situation at `row` with `potential`, `action_count` legal actions and no features."""
    return Situation(row, (1 << action_count) - 1, potential, np.zeros((action_count, 0)), np.zeros(1, np.int32))


def compute_policies(learner, feedback, situation):
    """Return π_R of `learner`, the display values of `feedback`, and their combined policy π, in `situation`."""
    reward_policy, display_values, bias = np.zeros((3, len(situation.features)))
    learner.policy(situation, bias, reward_policy)
    feedback.write_display_values(situation, display_values)
    combined_policy = reward_policy.copy()
    feedback.write_combined_policy(learner, situation, combined_policy)
    return reward_policy, display_values, combined_policy


@contextmanager
def expect_result_or_trainer_error():
    """Assert that the block completes or raises a one-line `TrainerError`, within 5 s of CPU time and 50 MB."""
    start_time = time.process_time()
    tracemalloc.start()
    try:
        yield
    except TrainerError as error:
        assert "\n" not in str(error)
    finally:
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak_bytes < 50e6
    assert time.process_time() - start_time < 5
