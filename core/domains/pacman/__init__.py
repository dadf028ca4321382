"""Pac-Man."""

from pathlib import Path

from core.domains.family import GameFamily
from core.domains.pacman.game import Pacman, parse_pacman
lazy from core.domains.pacman.art import ART
lazy from core.domains.pacman.oracle import make_pacman_oracle

PACMAN = GameFamily(
    game_class=Pacman,
    matches_layout=lambda layout: "%" in layout.text,
    parse_layout=parse_pacman,
    boards={
        "pacman": "the paper's 5x5 maze: two pellets, one ghost",
        "pacman-small": "a first real maze: one ghost, a capsule",
        "pacman-medium": "two ghosts, two capsules",
        "pacman-full": "full size: four ghosts, four capsules",
    },
    board_directory=Path(__file__).parent / "boards",
    load_art=lambda: ART,
    make_approximate_oracle=lambda game: make_pacman_oracle(game.dynamics),
)
