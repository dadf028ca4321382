"""A game of your own: tui-trainer play river --plugin docs/examples/river.py"""

from core import LOST, PLAYING, WON, CustomGame, Outcome, add_game

STONES = 6


class River(CustomGame):
    """Cross on stepping stones: a step is safe, a leap is quick."""

    actions = ("right", "leap")
    features = ("leaping",)
    highest_value, lowest_value = 20.0, -100.0

    def starts(self):
        return [(1.0, (0,))]

    def outcomes(self, state, action):
        stone = min(state[0] + 1 + action, STONES)
        landed = (stone,), *((20.0, WON) if stone == STONES else (-1.0, PLAYING))
        if self.actions[action] == "right":
            return [Outcome(1.0, *landed)]
        return [Outcome(0.9, *landed), Outcome(0.1, state, -20.0, LOST)]

    def describe(self, state, action):
        return [action]

    def draw(self, state):
        water = ["water"] * (STONES + 1)
        return [water, ["bank"] * STONES + ["goal"], water], (1, state[0])


add_game("river", River)
