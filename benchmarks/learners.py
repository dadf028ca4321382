"""An agent's mean return in episodes 251 to 300 with no teacher, compared with the optimal return.

python -m benchmarks.learners [tuning] [held-out] [public] [--agent NAME] [--runs N]
"""

import argparse

import numpy as np

from core import Session, Teaching, make_game, solve
from core.domains.custom_adapter import adapt_custom_game
from core.domains.game import Game
from devtools.late_rewards import HELD_OUT_GAMES, TUNING_GAMES

PUBLIC_GAMES = ("gym:FrozenLake-v1", "gym:CliffWalking-v1", "gym:Taxi-v4", "maze-4x6", "maze-15x15")
EPISODE_COUNT, FINAL_EPISODE_COUNT = 300, 50


def make_games(section: str) -> list[Game]:
    """Return the games of `section`: "tuning", "held-out" or "public"."""
    if section == "public":
        return [make_game(name) for name in PUBLIC_GAMES]
    return [
        adapt_custom_game(name, factory())
        for name, factory in {"tuning": TUNING_GAMES, "held-out": HELD_OUT_GAMES}[section].items()
    ]


def measure_final_return(game: Game, agent: str, seed: int) -> float:
    """Train `agent` on `game` with `seed`, and return its mean return over the final episodes."""
    return float(
        Session(game, agent, Teaching("none"), seed).train(EPISODE_COUNT).returns[-FINAL_EPISODE_COUNT:].mean()
    )


def main() -> None:
    """Print a Markdown table with one row for each game."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=["tuning", "held-out", "public"])
    parser.add_argument("--agent", default="apprentice")
    parser.add_argument("--runs", type=int, default=10)
    arguments = parser.parse_args()
    print("| Game | Best | Mean | Worst run |\n|---|---:|---:|---:|")
    for game in (game for section in arguments.sections for game in make_games(section)):
        returns = np.array([measure_final_return(game, arguments.agent, seed) for seed in range(arguments.runs)])
        values = solve(game).optimal_return, returns.mean(), returns.min()
        print(f"| `{game.name}` | {' | '.join(f'{value:.4g}' for value in values)} |", flush=True)


if __name__ == "__main__":
    main()
