"""Simulated users, who drive a `SessionController` with a person's reaction times, silences and errors."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from core.domains.game import Game
from core.interactive.controller import SessionController
from core.interactive.pacer import ASK_GRACE_SECONDS, PACES
from core.interactive.restrictions import UNRESTRICTED, Restrictions
from core.jit import State, count_actions, get_nth_action, has
from core.mdp.solver import solve
from core.session.credit_assignment import MAX_REACTION_SECONDS, MIN_REACTION_SECONDS
from core.session.session import Session
from core.session.types import Transition

STYLES = (*PACES, "show")
"""A pace, or demonstrating every action."""
type ApprovedActions = Callable[[State], int]
"""Maps a state to the bit mask of the actions that a user approves of."""


class SimulatedUser(ABC):
    """The timing that all simulated users share, on a simulated clock. A subclass chooses the labels."""

    def __init__(self, session: Session, pace: str, seed: int, restrictions: Restrictions = UNRESTRICTED) -> None:
        """Teach `session` at `pace` under `restrictions`. `seed` determines the reaction times and errors."""
        self.elapsed_seconds = 0.0
        self.rng = np.random.default_rng(seed)
        self.controller = SessionController(session, pace, restrictions, clock=lambda: self.elapsed_seconds)
        self.delayed_labels: list[tuple[float, bool]] = []
        """The labels that are decided but not yet pressed, each with its time, in order of time."""

    @abstractmethod
    def choose_label(self) -> bool | None:
        """Return whether the displayed action is called right; or None, for silence."""

    def wait_to_react(self, min_seconds: float = MIN_REACTION_SECONDS) -> None:
        """Advance the clock by a random reaction time of at least `min_seconds`."""
        self.elapsed_seconds += self.rng.uniform(min_seconds, MAX_REACTION_SECONDS)

    def choose_answer(self) -> bool | None:
        """As `choose_label`, for a prompt. An action that has a label already gets no second one."""
        return None if self.controller.existing_label else self.choose_label()

    def answer_prompt(self, is_right: bool | None) -> None:
        """Give the label `is_right`, or skip if it is None."""
        if is_right is None:
            self.controller.skip_label()
        else:
            self.controller.submit_label(is_right)

    def watch_step(self, is_right: bool | None) -> None:
        """Watch until the running agent's next step. The label `is_right` is pressed a reaction time from now."""
        if is_right is not None:
            press_time = self.elapsed_seconds + self.rng.uniform(MIN_REACTION_SECONDS, MAX_REACTION_SECONDS)
            self.delayed_labels = sorted([*self.delayed_labels, (press_time, is_right)])
        step_time = self.elapsed_seconds + max(self.controller.pacer.seconds_to_next_step, 0.0)
        while self.delayed_labels and self.delayed_labels[0][0] <= step_time:
            self.elapsed_seconds, is_right = self.delayed_labels.pop(0)
            self.controller.submit_label(is_right)
        self.elapsed_seconds = step_time + 1e-9
        self.controller.run_tick()


class SimulatedPerson(SimulatedUser):
    """Teaches in free play by a fixed policy, and is silent or wrong at random."""

    def __init__(
        self,
        session: Session,
        get_approved_actions: ApprovedActions,
        style: str = "step",
        seed: int = 0,
        silence_rate: float = 0.3,
        error_rate: float = 0.1,
        punctual: bool = False,
    ) -> None:
        """Teach `session` to take the actions that `get_approved_actions` returns.

        Args:
            style: One of `STYLES`.
            seed: Determines the reaction times, silences and errors.
            silence_rate: The probability of giving no label.
            error_rate: The probability that a label is inverted, or that a demonstration is random.
            punctual: Whether, at play pace, each label reaches exactly the transition that it is for.
        """
        self._reported_step_count = session.steps
        super().__init__(session, style.replace("show", "veto"), seed)
        self.session, self._get_approved_actions, self._style = session, get_approved_actions, style
        self._silence_rate, self._error_rate, self._has_exact_credit = silence_rate, error_rate, punctual
        self.input_count = 0
        """Every input, including those that only request the next step."""

    def teach_step(self) -> Transition:
        """Teach until the agent has taken one more step, and return that transition."""
        while self.session.steps == self._reported_step_count:
            if self._style == "show":
                self._demonstrate_action()
            elif self.controller.pacer.is_running:
                self._watch_running_agent()
            else:
                self.input_count += 1
                # A prompt that interrupts play has to be noticed first.
                self.wait_to_react(ASK_GRACE_SECONDS if self._style == "ask" else MIN_REACTION_SECONDS)
                self.answer_prompt(self.choose_answer())
        self._reported_step_count += 1
        return self.session.history[self._reported_step_count - self.session.steps - 1]

    def choose_label(self) -> bool | None:
        if self.rng.random() < self._silence_rate:
            return None
        transition = self.controller.pacer.transition
        is_approved = has(self._get_approved_actions(transition.state), transition.action)
        return is_approved != (self.rng.random() < self._error_rate)

    def _demonstrate_action(self) -> None:
        self.input_count += 1
        self.wait_to_react()
        game, state = self.session.game, self.controller.pacer.transition.state
        is_error = self.rng.random() < self._error_rate
        action_mask = game.dynamics.get_legal_actions(state) if is_error else self._get_approved_actions(state)
        action = get_nth_action(action_mask, int(self.rng.integers(count_actions(action_mask))))
        self.controller.demonstrate_action(game.actions[action])

    def _watch_running_agent(self) -> None:
        is_right = self.choose_label() if self._style == "play" else None
        self.input_count += is_right is not None
        if is_right is not None and self._has_exact_credit:
            self.controller.person.judge(is_right)
        self.watch_step(None if self._has_exact_credit else is_right)


def make_optimal_approver(game: Game) -> ApprovedActions:
    """Return the policy that approves of every optimal action of `game`."""
    solution = solve(game)
    return lambda state: int(solution.optimal[solution.table.state_index.find_row(state)])
