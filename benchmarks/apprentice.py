"""The apprentice's sample efficiency and robustness under different teachers. Every teacher is simulated.

python benchmarks/apprentice.py [SECTION ...] [--runs N] [--seed N] [--boards FILE ...]
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from core import WON, Person, Session, Teaching, compare, evaluate, game_from_text, make_game, merge, solve
from core.experiments.published import ORACLES
from core.interactive.simulated_user import STYLES, SimulatedPerson, make_optimal_approver
from core.jit.situation import ORACLE_ID

GAMES = ("pacman", "frogger")
LARGE_GAMES = ("pacman-medium", "pacman-full", "frogger-highway", "frogger-wide")
ORACLE_TEACHING = Teaching("oracle", 0.5, 0.9)
NO_TEACHING = Teaching("none")
COMPETENCE_THRESHOLD = 0.8
"""The fraction of the optimal return from which an agent counts as competent."""


def run_experiment(game, agent, teaching, episode_count, run_count=None):
    """Return the `Result` of `agent` on `game` under `teaching`. `run_count` defaults to --runs."""
    study = compare(
        game, [agent], episodes=episode_count, runs=run_count or ARGS.runs, seed=ARGS.seed, teaching=teaching
    )
    [result] = study.results.values()
    return result


def compute_optimal_return(game):
    """Return the expected return of the optimal policy in the game named `game`."""
    return solve(make_game(game)).optimal_return


def count_episodes_to_threshold(curve, threshold, window=5):
    """Return the episode count at which the mean of `curve` over `window` first reaches `threshold`, or None."""
    indices = np.flatnonzero(np.convolve(curve, np.ones(window) / window, "valid") >= threshold)
    return int(indices[0]) + window if len(indices) else None


def _count_episodes_to_competence(game, returns):
    return count_episodes_to_threshold(returns, COMPETENCE_THRESHOLD * compute_optimal_return(game))


@cache
def _measure_baseline_return(game):
    return run_experiment(game, "bql", Teaching("oracle", 0, 1), 300, 500).mean_return


def measure_normalised_score(game, teaching):
    """Return the apprentice's mean return on `game` under `teaching`, scaled: untaught BQL is 0 and optimal 1."""
    mean_return = run_experiment(game, "apprentice", teaching, 300).mean_return
    baseline = _measure_baseline_return(game)
    return (mean_return - baseline) / (compute_optimal_return(game) - baseline)


def map_seeds(function, *arguments):
    """Return `function(*arguments, seed)` for --runs seeds, computed in parallel and stacked along axis 0."""
    with ProcessPoolExecutor() as pool:
        seeds = range(ARGS.seed * 10_000, ARGS.seed * 10_000 + ARGS.runs)
        return np.array(list(pool.map(partial(function, *arguments), seeds, chunksize=10)))


def _create_compiled_session(game, seed, **teaching):
    session = Session(game, teaching=Teaching(**teaching), seed=seed)
    session.runner.compile_loop()
    return session


def _teach_labels(person, session, label_count):
    while len(session.label_log.entries) < label_count:
        person.teach_step()


def report_sample_efficiency():
    """Print the labels and episodes needed to become competent, with and without the teacher and the reward."""
    for game in GAMES:
        for title, agent, teaching, max_episodes in [
            ("apprentice", "apprentice", ORACLE_TEACHING, 60),
            ("apprentice, no teacher", "apprentice", NO_TEACHING, 60),
            ("apprentice, no reward", "apprentice", replace(ORACLE_TEACHING, reward=False), 150),
            ("apprentice, no reward or teacher", "apprentice", replace(NO_TEACHING, reward=False), 150),
            ("bql+advise", "bql+advise", ORACLE_TEACHING, 400),
        ]:
            result = run_experiment(game, agent, teaching, max_episodes)
            if (episode_count := _count_episodes_to_competence(game, result.returns)) is None:
                cost = f"not in {max_episodes} episodes"
            else:
                cost = f"{result.labels[:episode_count].sum():.0f} labels, {episode_count} episodes"
            print(f"{game:8} {title:33} {cost}")


def report_scores():
    """Print the normalised score under each published oracle, under random labels and with no teacher."""
    print("(L, C):", *ORACLES, "then a coin-flipper (1, 0.5), and no teacher")
    teachings = [*(Teaching("oracle", *parameters) for parameters in (*ORACLES, (1.0, 0.5))), NO_TEACHING]
    for game in GAMES:
        print(f"{game:8}", *(f"{measure_normalised_score(game, teaching):.3f}" for teaching in teachings))


def report_large_games():
    """Print the win rate and return on the large games and --boards, taught and untaught."""
    for game in [*LARGE_GAMES, *ARGS.boards]:
        for title, teaching in ("taught", ORACLE_TEACHING), ("untaught", NO_TEACHING):
            result = run_experiment(game, "apprentice", teaching, 30)
            episode_count = count_episodes_to_threshold(result.win_rates, 0.7, 1)
            print(
                f"{Path(game).stem:16} {title:9} after 20 episodes wins {result.win_rates[20:].mean():.0%} and returns"
                f" {result.returns[20:].mean():.0f}; 70% wins in episode {episode_count}"
            )


def report_speed():
    """Print the step rate with the game's second most probable clause confirmed, so that every step runs a search."""
    for game in [*GAMES, "maze-15x15", *LARGE_GAMES, *ARGS.boards]:
        session = Session(game, seed=ARGS.seed)
        clause_text = session.game.vocabulary.clauses[1].text
        session.runner.apply_answer(clause_text, 1)
        start_time = time.perf_counter()
        for _ in range(500):
            session.step()
        interpreted_ms = (time.perf_counter() - start_time) * 1000 / 500
        session.runner.compile_loop()
        rates = []
        for teacher in ("none", "oracle"):
            session.teach_with(teacher=teacher)
            session.run_steps(100)
            start_step, start_time = session.steps, time.perf_counter()
            while time.perf_counter() < start_time + 1:
                session.run_steps(5000)
            rates.append(f"{(session.steps - start_step) / (time.perf_counter() - start_time):,.0f}")
        summary = f"{Path(game).stem:16} {interpreted_ms:.2f} ms a move interpreted; steps/s alone, with the oracle:"
        print(summary, *rates, clause_text)


def _measure_override(game, seed):
    """Return the probability of a well-trained action before and after three negative labels."""
    session = _create_compiled_session(game, seed, teacher="oracle", consistency=1.0)
    session.train(200)
    session.teach_with(teacher="you")
    transition = session.step()
    while len(session.options(transition.state)) < 2:
        transition = session.step()
    initial_probability = session.policies().combined[transition.action]
    effects = [Person(session).judge(False) for _ in range(3)]
    return initial_probability, effects[-1].after


def _measure_right_goal_rate(label_count, seed):
    session = _create_compiled_session("frogger", seed)
    approver = make_optimal_approver(_make_right_goal_game())
    _teach_labels(SimulatedPerson(session, approver, seed=seed), session, label_count)
    successes = []
    while len(successes) < 50:
        if (transition := session.step()).ending:
            successes.append(transition.ending == WON and transition.after[1] == 3)
    return np.mean(successes)


@cache
def _make_right_goal_game():
    """Return `frogger` with water in place of the left goal. Its optimal policy is the teacher's."""
    return game_from_text("WWWG\n----\n----\n....")


def report_obedience():
    """Print how strongly labels override a trained policy, and how they select between two goals of equal reward."""
    for game in GAMES:
        before, after = map_seeds(_measure_override, game).T
        print(f"{game:8} a move's chance, {before.mean():.2f}, is at most {after.max():.2g} after three n")
    for label_count in (60, 0):
        rate = map_seeds(_measure_right_goal_rate, label_count).mean()
        print(f"frogger  right-hand goal after {label_count} labels: {rate:.0%} of 50 episodes")


def _estimate_consistency(game, consistency, accepts_any, seed):
    session = _create_compiled_session(game, seed, teacher="oracle", consistency=consistency, accepts_any=accepts_any)
    session.run_steps(300)
    return session.consistency(ORACLE_ID)


def report_consistency_error():
    """Print the error of the estimate of C after 300 steps."""
    conditions = [*((consistency, False) for consistency in (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)), (0.9, True)]
    for game in GAMES:
        for consistency, accepts_any in conditions:
            errors = np.abs(map_seeds(_estimate_consistency, game, consistency, accepts_any) - consistency)
            suffix = ", any good move" if accepts_any else ""
            print(
                f"{game:8} C={consistency}{suffix}: mean error {errors.mean():.3f}, "
                f"within 0.05 in {(errors <= 0.05).mean():.0%}"
            )


def _teach_episodes(game, pace, episode_count, has_reward, person_options, seed):
    """Return an array of shape (episode_count, 3): the return, the cumulative inputs and the cumulative seconds."""
    session = _create_compiled_session(game, seed, reward=has_reward)
    person = SimulatedPerson(session, make_optimal_approver(session.game), pace, seed, **person_options)
    costs = []
    while len(costs) < episode_count:
        if person.teach_step().ending:
            costs.append((person.input_count, person.elapsed_seconds))
    session.apply_pending_update()
    return np.column_stack([session.curve.points["return"], costs])


def report_delayed_labels():
    """Print the fraction of the gain from immediate labels that remains when they are delayed."""
    for game in GAMES:
        for has_reward in (False, True):
            untaught = run_experiment(game, "apprentice", replace(NO_TEACHING, reward=has_reward), 20).mean_return
            immediate, delayed = (
                map_seeds(_teach_episodes, game, "play", 20, has_reward, {"punctual": is_punctual})[:, :, 0].mean()
                for is_punctual in (True, False)
            )
            retained_fraction = (delayed - untaught) / (immediate - untaught)
            print(
                f"{game:8} reward {has_reward}: untaught {untaught:.0f}, punctual {immediate:.0f}, late {delayed:.0f}; "
                f"keeps {retained_fraction:.0%}"
            )


def _evaluate_after_30_seconds(game, pace, seed):
    session = _create_compiled_session(game, seed)
    person = SimulatedPerson(session, make_optimal_approver(session.game), pace, seed)
    while person.elapsed_seconds < 30:
        person.teach_step()
    return person.input_count, evaluate(session, 30, seed).mean_return


def report_paces():
    """Print, for each pace, the inputs and seconds needed to become competent, and the return after 30 seconds."""
    for game in GAMES:
        for pace in STYLES:
            returns, input_counts, seconds = map_seeds(_teach_episodes, game, pace, 15, True, {}).mean(axis=0).T
            if episode_count := _count_episodes_to_competence(game, returns):
                cost = f"{input_counts[episode_count - 1]:.0f} keys, {seconds[episode_count - 1]:.0f} s"
            else:
                cost = "not in 15 episodes"
            input_count, mean_return = map_seeds(_evaluate_after_30_seconds, game, pace).mean(axis=0)
            print(
                f"{game:8} {pace:5} until competent: {cost}; after 30 s and {input_count:.0f} keys, "
                f"it returns {mean_return:.0f} alone"
            )


def _evaluate_merges(game, seed):
    """Return the mean return of five teachers' merged sessions, followed by that of each one alone."""
    sessions = {}
    for index, error_rate in enumerate((0.1, 0.2, 0.3, 0.5, 0.5)):
        teacher_seed = 5 * seed + index
        session = sessions[f"teacher {index}"] = _create_compiled_session(game, teacher_seed)
        person = SimulatedPerson(session, make_optimal_approver(session.game), seed=teacher_seed, error_rate=error_rate)
        _teach_labels(person, session, 60)
    groups = [sessions, *({name: session} for name, session in sessions.items())]
    return [evaluate(merge(group), 30, seed).mean_return for group in groups]


def report_pooling():
    """Print the return from the merged labels of five teachers of different consistency, and from each one's."""
    for game in GAMES:
        pooled_return, *individual_returns = map_seeds(_evaluate_merges, game).mean(axis=0)
        print(
            f"{game:8} from 60 labels each: pooled {pooled_return:.0f}; alone at C=.9 .8 .7 .5 .5:",
            *(f"{mean_return:.0f}" for mean_return in individual_returns),
        )


SECTIONS = {
    "labels": report_sample_efficiency,
    "scores": report_scores,
    "boards": report_large_games,
    "speed": report_speed,
    "obedience": report_obedience,
    "consistency": report_consistency_error,
    "lateness": report_delayed_labels,
    "paces": report_paces,
    "pooling": report_pooling,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--boards", nargs="*", default=[], help="more layout files")
    ARGS = parser.parse_args()
    for section in ARGS.sections or SECTIONS:
        print(f"\n{section}", flush=True)
        SECTIONS[section]()
