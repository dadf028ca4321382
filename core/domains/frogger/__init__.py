"""Frogger."""

from pathlib import Path

from core.domains.family import GameFamily
from core.domains.frogger.game import Frogger, parse_frogger
lazy from core.domains.frogger.art import ART
lazy from core.domains.frogger.oracle import make_frogger_oracle

FROGGER = GameFamily(
    game_class=Frogger,
    matches_layout=lambda layout: "%" not in layout.text,
    parse_layout=parse_frogger,
    boards={
        "frogger": "the paper's 4x4 road: two lanes",
        "frogger-6x6": "the paper's larger road: four lanes",
        "frogger-highway": "two-way traffic and a strip to rest on",
        "frogger-wide": "thirty columns, twelve busy lanes",
    },
    board_directory=Path(__file__).parent / "boards",
    load_art=lambda: ART,
    make_approximate_oracle=lambda game: make_frogger_oracle(game.dynamics),
)
