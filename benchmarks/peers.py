"""One algorithm on one task and one core, interleaved: in this engine, other libraries and a minimal numba loop.

pip install gymnax simple_rl table-rl       # missing libraries are skipped
python benchmarks/peers.py

The algorithm is Q-learning with ε = 0.1, α = 0.02 and random tie-breaks. The task is gymnax's own Four Rooms (Sutton
et al. 1999), which the others sample from a transition table. Equal episode lengths show that all learn alike.
"""

import contextlib
import io
import os
import random
import statistics
import time
from importlib.util import find_spec

import numba
import numpy as np

from core import WON, CustomGame, Outcome, Teaching, add_game, compare, make_game
from core.mdp.transition_table import get_transition_table

EPSILON, ALPHA = 0.1, 0.02
ROUND_COUNT = 5
RUN_COUNT = 40
ROOMS = """\
xxxxxxxxxxxxx
x     x     x
x     x     x
x           x
x     x     x
x     x     x
xx xxxx     x
x     xxx xxx
x     x     x
x     x     x
x           x
x     x     x
xxxxxxxxxxxxx""".splitlines()
START, GOAL = (4, 1), (8, 9)
OFFSETS = ((-1, 0), (0, 1), (1, 0), (0, -1))


class FourRooms(CustomGame):
    """gymnax's Four Rooms: the selected direction is taken with probability 2/3, and each other one with 1/9."""

    actions = ("up", "right", "down", "left")
    highest_value, lowest_value = 1, 0
    step_cap = 500

    def starts(self):
        return [(1.0, START)]

    def outcomes(self, state, action):
        for direction, (row_offset, column_offset) in enumerate(OFFSETS):
            row, column = state[0] + row_offset, state[1] + column_offset
            cell = (row, column) if ROOMS[row][column] == " " else state
            probability = 2 / 3 if direction == action else 1 / 9
            yield Outcome(probability, cell, 1.0, WON) if cell == GOAL else Outcome(probability, cell, 0.0)

    def draw(self, state):
        return ROOMS, state


# A workload is a function of no arguments that trains for some runs, and returns their total steps and episodes.


def make_engine_workload(game, episode_count):
    """Return the workload of this project's `q` agent on `game`, with `episode_count` episodes in each run."""

    def run_workload():
        study = compare(game, ["q"], episodes=episode_count, runs=RUN_COUNT, teaching=Teaching("none"), jobs=1)
        [result] = study.results.values()
        return result.steps, RUN_COUNT * episode_count

    return run_workload


@numba.njit(inline="always")
def _sample_uniform(rng_state):
    """Advance the SFC64 state `rng_state`, and return a sample in [0, 1). Inlining is faster than calling numpy."""
    a, b, c, counter = rng_state[0], rng_state[1], rng_state[2], rng_state[3]
    output = a + b + counter
    rng_state[0] = b ^ b >> np.uint64(11)
    rng_state[1] = c + (c << np.uint64(3))
    rng_state[2] = (c << np.uint64(24) | c >> np.uint64(40)) + output
    rng_state[3] = counter + np.uint64(1)
    return np.int64(output >> np.uint64(11)) * 2.0**-53


@numba.njit
def _run_q_learning(outcome_offsets, outcomes, action_count, discount, step_cap, episode_count, rng_state):
    """Return the step count of one run. The first two arguments are fields of a `TransitionTable`."""
    q = np.zeros((len(outcome_offsets) // action_count, action_count))
    tied_actions = np.zeros(action_count, np.int64)
    step_count = 0
    for _ in range(episode_count):
        row = np.int64(outcomes[0]["next_row"])
        for _ in range(step_cap):
            if _sample_uniform(rng_state) < EPSILON:
                action = int(_sample_uniform(rng_state) * action_count)
            else:
                max_q, tie_count = -np.inf, 0
                for candidate in range(action_count):
                    max_q = max(max_q, q[row, candidate])
                for candidate in range(action_count):
                    tied_actions[tie_count] = candidate
                    tie_count += q[row, candidate] == max_q
                action = tied_actions[int(_sample_uniform(rng_state) * tie_count) if tie_count > 1 else 0]
            index, uniform_sample = outcome_offsets[1 + row * action_count + action], _sample_uniform(rng_state)
            while outcomes[index]["cumulative_probability"] <= uniform_sample:
                index += 1
            outcome, next_value = outcomes[index], 0.0
            if not outcome["episode_status"]:
                next_value = q[outcome["next_row"], 0]
                for candidate in range(1, action_count):
                    next_value = max(next_value, q[outcome["next_row"], candidate])
            q[row, action] += ALPHA * (outcome["reward"] + discount * next_value - q[row, action])
            row = np.int64(outcome["next_row"])
            step_count += 1
            if outcome["episode_status"]:
                break
    return step_count


def make_numba_workload(game, episode_count):
    """Return the workload of a minimal numba loop, with no components, teacher, action masks or logging."""
    table = get_transition_table(game)
    rng_state = np.random.SFC64(0).state["state"]["state"]
    arguments = table.outcome_offsets, table.outcomes, len(game.actions), game.discount, game.step_cap, episode_count
    return lambda: (sum(_run_q_learning(*arguments, rng_state) for _ in range(RUN_COUNT)), RUN_COUNT * episode_count)


def make_gymnax_workload(game, episode_count, run_count):
    """Return the workload of `run_count` vectorised gymnax runs, each with the mean step count of the engine's."""
    import gymnax
    import jax
    import jax.numpy as jnp

    env, params = gymnax.make("FourRooms-misc")
    step_count = make_engine_workload(game, episode_count)()[0] // RUN_COUNT

    def take_step(carry, key):
        q, state, finished_count = carry
        action_key, step_key = jax.random.split(key)
        q_values, samples = q[state.pos[0], state.pos[1]], jax.random.uniform(action_key, (5,))
        action = jnp.where((samples[4] < EPSILON) | (q_values == q_values.max()), samples[:4], -1).argmax()
        _, next_state, reward, terminated, truncated, info = env.step(step_key, state, action, params)
        next_cell = info["final_observation"].astype(int)
        target = reward + game.discount * (1 - terminated) * q[next_cell[0], next_cell[1]].max()
        q = q.at[state.pos[0], state.pos[1], action].add(ALPHA * (target - q_values[action]))
        return (q, next_state, finished_count + (terminated | truncated)), None

    def count_run_episodes(key):
        initial_carry = jnp.zeros((13, 13, 4)), env.reset(key, params)[1], 0
        return jax.lax.scan(take_step, initial_carry, jax.random.split(key, step_count))[0][2]

    run_batch = jax.jit(jax.vmap(count_run_episodes))
    keys = jax.random.split(jax.random.key(0), run_count)
    return lambda: (run_count * step_count, int(run_batch(keys).sum()))


def make_python_workload(game, episode_count, create_agent):
    """Return the workload of one run of an interpreted agent on the transition table of `game`.

    `create_agent(state_count)` returns `select_action(row)` and `observe_step(row, reward, terminated, truncated)`.
    """
    table, action_count = get_transition_table(game), len(game.actions)
    # Each outcome is (cumulative probability, reward, next row, episode status).
    outcome_offsets, outcomes = table.outcome_offsets.tolist(), table.outcomes.tolist()

    def run_workload():
        select_action, observe_step = create_agent(len(table.legal_actions))
        step_count = 0
        for _ in range(episode_count):
            row = outcomes[0][2]
            for step in range(game.step_cap):
                index, uniform_sample = outcome_offsets[1 + row * action_count + select_action(row)], random.random()
                while outcomes[index][0] <= uniform_sample:
                    index += 1
                _, reward, row, episode_status = outcomes[index]
                observe_step(row, reward, bool(episode_status), step + 1 == game.step_cap)
                step_count += 1
                if episode_status:
                    break
        return step_count, episode_count

    return run_workload


def make_table_rl_workload(game, episode_count):
    """Return the workload of table-rl's Q-learning on `game`, for `episode_count` episodes."""
    import table_rl

    def create_agent(state_count):
        explorer = table_rl.explorers.ConstantEpsilonGreedy(EPSILON, 4)
        step_size = table_rl.step_size_schedulers.ConstantStepSize(ALPHA)
        agent = table_rl.learners.QLearning(state_count, 4, step_size, explorer, discount=game.discount)
        return lambda row: agent.act(row, True), lambda *transition: agent.observe(*transition, training_mode=True)

    return make_python_workload(game, episode_count, create_agent)


def make_simple_rl_workload(game, episode_count):
    """Return the workload of simple_rl's Q-learning on `game`, for `episode_count` episodes."""
    with contextlib.redirect_stdout(io.StringIO()):
        from simple_rl.agents import QLearningAgent

    def create_agent(state_count):
        agent = QLearningAgent([0, 1, 2, 3], alpha=ALPHA, gamma=game.discount, epsilon=EPSILON)

        def observe_step(row, reward, terminated, truncated):
            agent.update(agent.prev_state, agent.prev_action, reward, "end" if terminated else row)

        return lambda row: agent.act(row, 0, learning=False), observe_step

    return make_python_workload(game, episode_count, create_agent)


def compare_workloads(title, workloads):
    """Run the dict `workloads` in interleaved rounds, and print each one's step rate and mean episode length."""
    rates = {name: [] for name in workloads}
    episode_lengths = {name: [] for name in workloads}
    for _ in range(1 + ROUND_COUNT):  # The first round compiles, and its rate is discarded.
        for name, run_workload in workloads.items():
            start_time = time.perf_counter()
            step_count, episode_count = run_workload()
            rates[name].append(step_count / (time.perf_counter() - start_time))
            episode_lengths[name].append(step_count / episode_count)
    print(f"\n{title}")
    for name in workloads:
        ratio = statistics.median(np.divide(rates["tui-trainer"], rates[name])[1:])
        speed = statistics.median(rates[name][1:]) / 1e6
        length = statistics.mean(episode_lengths[name])
        print(f"{name:26} {speed:6.2f} M steps a second; ours is {ratio:7.2f}x; {length:5.1f} steps an episode")


def _make_compiled_workloads(game, episode_count):
    return {
        "tui-trainer": make_engine_workload(game, episode_count),
        "bare numba loop": make_numba_workload(game, episode_count),
    }


def main():
    """Pin the process to one core, and compare the installed implementations."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    add_game("four-rooms", FourRooms)
    game, episode_count = make_game("four-rooms"), 2000
    workloads = _make_compiled_workloads(game, episode_count)
    # simple_rl cannot be imported once gymnax has imported pyplot.
    for module_name, make_workload in ("simple_rl", make_simple_rl_workload), ("table_rl", make_table_rl_workload):
        if find_spec(module_name):
            workloads[module_name] = make_workload(game, episode_count)
    if find_spec("gymnax"):
        for run_count in (128, 1024):
            workloads[f"gymnax, {run_count} runs at once"] = make_gymnax_workload(game, episode_count, run_count)
    compare_workloads("Four Rooms", workloads)
    compare_workloads("maze-15x15", _make_compiled_workloads(make_game("maze-15x15"), 1500))


if __name__ == "__main__":
    main()
