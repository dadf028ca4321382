"""The first-run tutorial: a sequence of instructions, each shown until the user has followed it."""

from typing import Literal, NamedTuple

type TutorialEvent = Literal["label", "skip", "demonstration", "undo", "accept", "reject", "play"]
"""A kind of user input. "accept" and "reject" are the answers to a hypothesis."""

TUTORIAL_PACE = "veto"


class _Instruction(NamedTuple):
    text: str
    expected_event: TutorialEvent | None
    """None waits for the agent to have a hypothesis."""
    required_count: int = 1
    max_other_events: int = 6
    """The instruction is skipped after this many unexpected events, so that it does not block the user."""


_BASIC_INSTRUCTIONS = (
    _Instruction(
        "This agent knows nothing yet. The arrow on the board is its move. Press y if that looks right, n if wrong.",
        "label",
    ),
    _Instruction(
        "That changed its odds: see the line above. π_F is what you teach, π_R what the score teaches. "
        "Judge a few more.",
        "label",
        required_count=4,
    ),
    _Instruction("It acts by π, the two multiplied. To show it a move yourself, press an arrow key.", "demonstration"),
    _Instruction("Pressed the wrong key? u takes it back. Try it now.", "undo"),
    _Instruction(
        "That is all. o lets an oracle teach, t is turbo, ? is help. It saves as you go. Keep judging.",
        "label",
        required_count=2,
    ),
)
_RULE_INSTRUCTIONS = (
    _Instruction(
        "Pick a wish, like: {rule}. Press y if the move that it points at serves your wish, n if not.",
        "label",
        required_count=2,
    ),
    _Instruction(
        "Each press changes π_F, what you teach; π_R is what the score teaches. Go on until it guesses your wish.",
        None,
        max_other_events=40,
    ),
    _Instruction(
        "That is its guess, above. Press g if it is good, b if bad; or go on with y and n to make it surer.",
        "accept",
        max_other_events=20,
    ),
    _Instruction(
        "Press p and watch it keep your wish. u takes back a press, arrows show it a move, ? is help.", "play"
    ),
)


class Tutorial:
    """Tracks the current instruction. With an `example_rule` it covers teaching a rule, and otherwise the basics."""

    def __init__(self, example_rule: str = "") -> None:
        self._example_rule = example_rule
        self._instructions = _RULE_INSTRUCTIONS if example_rule else _BASIC_INSTRUCTIONS
        self._index = 0
        self._expected_event_count = 0
        self._other_event_count = 0

    @property
    def is_finished(self) -> bool:
        """Whether every instruction has been followed or skipped."""
        return self._index == len(self._instructions)

    @property
    def text(self) -> str:
        """The current instruction, with its number."""
        text = self._instructions[self._index].text.format(rule=self._example_rule)
        return f"{self._index + 1}/{len(self._instructions)} {text} (esc skips)"

    def record_event(self, event: TutorialEvent, has_hypothesis: bool) -> None:
        """Count `event`, and advance if that completes the instruction. `has_hypothesis`: one awaits an answer."""
        instruction = self._instructions[self._index]
        is_expected = has_hypothesis if instruction.expected_event is None else event == instruction.expected_event
        if is_expected:
            self._expected_event_count += 1
        else:
            self._other_event_count += 1
        is_followed = self._expected_event_count >= instruction.required_count
        if is_followed or self._other_event_count >= instruction.max_other_events:
            self._index += 1
            self._expected_event_count = self._other_event_count = 0
