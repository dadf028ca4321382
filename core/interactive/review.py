"""A cursor over a session's logged transitions, which shows each one's labels and policies and can relabel it."""

from typing import Literal

import numpy as np

from core.agents.base import Policies
from core.interactive.controller import SessionController
from core.interactive.restrictions import Refusal, RefusedError
from core.interactive.view_builders import build_board_view, build_curve_view, build_policy_view
from core.interactive.views import PolicyView, ReviewView
from core.session.transition_log import get_execution_tick
from core.session.types import LabelEffect, Transition
from core.utils.errors import TrainerError
from core.utils.saved_keys import list_saved_keys


class Review:
    """Starts at the latest transition. A seek that finds no transition raises `TrainerError`."""

    def __init__(self, controller: SessionController, optimal_return: float | None) -> None:
        """Review the session that `controller` teaches. `optimal_return` is drawn on its learning curve."""
        self._controller, self._person, self._session = controller, controller.person, controller.session
        self._transitions = self._session.history
        self._entries = self._session.transition_log.entries
        if not self._transitions:
            raise TrainerError("there is nothing to review until a move has been played on screen")
        self._index = len(self._transitions) - 1
        self._curve = build_curve_view(self._session, optimal_return)
        self._relabelled_indices: list[int] = []
        self.shows_current_policies = False
        """Whether views show the current policies for the state, instead of those that chose the action."""

    @property
    def is_at_episode_end(self) -> bool:
        """Whether the selected transition is the last logged one of its episode."""
        return self._index == len(self._transitions) - 1 or bool(self._entries[self._index]["ending"])

    def build_view(self, page_size: int) -> ReviewView:
        """Return the selected transition, with the labels on the page of `page_size` transitions that contains it."""
        transition = self._transitions[self._index]
        page_start = self._index // page_size * page_size
        page = slice(page_start, page_start + page_size)
        has_logged_policies = not np.isnan(self._entries[self._index]["combined"]).any()
        shows_current_policies = self.shows_current_policies or not has_logged_policies
        policies = build_policy_view(self._session, transition)
        return ReviewView(
            episode=transition.episode,
            transition_index=self._index,
            transition_count=len(self._transitions),
            board=build_board_view(self._session.game, transition),
            policies=policies if shows_current_policies else self._restore_logged_policies(policies, transition),
            shows_current_policies=shows_current_policies,
            vetoed_action_names=self._list_vetoed_action_names(transition),
            curve=self._curve,
            page_start=page_start,
            net_labels=tuple(self._person.get_net_labels(self._transitions[page])),
            episode_ends=tuple((self._entries[page]["ending"] > 0).tolist()),
        )

    def seek_index(self, index: int) -> None:
        """Select the transition at `index` in the log."""
        if not 0 <= index < len(self._transitions):
            raise TrainerError(f"this is the {'latest' if index > 0 else 'earliest'} move kept")
        self._index = index

    def seek_relative(self, offset: int) -> None:
        """Move the selection by `offset` transitions."""
        self.seek_index(self._index + offset)

    def seek_episode_start(self) -> None:
        """Select the first logged transition of the current episode."""
        self._index = self._find_episode_bound("left")

    def seek_adjacent_episode(self, direction: int) -> None:
        """Select the next episode's first transition if `direction` is 1, or the previous one's last if it is -1.

        If there is no such episode, the selection still moves to that end of the current one.
        """
        self._index = self._find_episode_bound("right") - 1 if direction > 0 else self._find_episode_bound("left")
        self.seek_relative(direction)

    def seek_label(self, direction: int) -> None:
        """Select the nearest labelled transition that is later if `direction` is 1, or earlier if it is -1."""
        labels = self._session.label_log.entries
        labelled_indices = np.flatnonzero(np.isin(self._entries["step"], labels["step"][labels["tick"] >= 0]))
        candidates = labelled_indices[(labelled_indices - self._index) * direction > 0]
        if not len(candidates):
            raise TrainerError(f"no {'later' if direction > 0 else 'earlier'} move has a label")
        self._index = int(candidates[0 if direction > 0 else -1])

    def relabel_transition(self, is_right: bool) -> LabelEffect:
        """Replace the labels on the selected transition by `is_right`, and return the effect on the policy."""
        if not self._controller.has_presses_left:
            raise RefusedError(Refusal.NO_PRESS_LEFT)
        effect = self._person.relabel(self._transitions[self._index], is_right)
        self._relabelled_indices.append(self._index)
        self._controller.on_change(True)
        return effect

    def undo_label(self) -> None:
        """Undo the latest label from this review, and select its transition."""
        if not self._relabelled_indices or not self._session.undo_history.presses:
            raise TrainerError("no label has been given in this review")
        self._person.undo()
        self._index = self._relabelled_indices.pop()
        self._controller.on_change(True)

    def _list_vetoed_action_names(self, transition: Transition) -> tuple[str, ...]:
        """Return the actions that were proposed and labelled wrong just before the selected `transition`."""
        labels = self._session.label_log.entries
        is_veto = (
            (labels["tick"] == get_execution_tick(transition.step) - 1)
            & (labels["step"] == transition.step)
            & (labels["row"] == self._entries[self._index]["row"])
            & (labels["sign"] < 0)
        )
        return tuple(self._session.game.actions[action] for action in labels["action"][is_veto])

    def _restore_logged_policies(self, policies: PolicyView, transition: Transition) -> PolicyView:
        """Return `policies` with the probabilities and people's label counts from before the selected `transition`."""
        entry, labels = self._entries[self._index], self._session.label_log.entries
        labels = labels[(labels["row"] == entry["row"]) & (labels["tick"] < get_execution_tick(transition.step))]
        options = []
        for option in policies.options:
            action_labels = labels[labels["action"] == option.action]
            rights, wrongs = (float(action_labels["credit"][action_labels["sign"] == sign].sum()) for sign in (1, -1))
            reward, feedback, combined = (float(entry[key][option.action]) for key in list_saved_keys(Policies))
            options.append(
                option._replace(rights=rights, wrongs=wrongs, reward=reward, feedback=feedback, combined=combined)
            )
        return policies._replace(options=tuple(options))

    def _find_episode_bound(self, side: Literal["left", "right"]) -> int:
        """Return the current episode's first index for "left", or the index after its last for "right"."""
        episodes = self._entries["episode"]
        return int(np.searchsorted(episodes, episodes[self._index], side))
