"""Refuses a plug-in that overrides a member of `Learner` or `Feedback` by its name in release 0.2.0.

The engine would never call such an override, so the plug-in would give wrong results with no error.
"""

import inspect

from core.agents.base import Feedback, Learner
from core.utils.errors import TrainerError

_COMPONENT_NAMES = {
    "approach": "prefetch_row",
    "board_bound": "board_specific_keys",
    "habits": "get_feature_weights",
    "is_sound": "is_valid",
}
LEARNER_NAMES = _COMPONENT_NAMES | {
    "after_move": "finish_step",
    "draw": "sample_action",
    "draw_shaped": "sample_shaped_action",
    "expect_reward": "set_reward_enabled",
    "lengths_in_use": "get_used_lengths",
    "needs_room": "needs_capacity",
    "takes_potential": "supports_potential",
    "unknown": "get_unknown_actions",
}
FEEDBACK_NAMES = _COMPONENT_NAMES | {
    "answers": "get_answers",
    "bonus": "get_reward_bonus",
    "choose": "select_action",
    "column": "display_name",
    "combined": "write_combined_policy",
    "consistency": "get_consistency",
    "curiosity": "estimate_label_value",
    "guesses": "get_hypotheses",
    "has_news": "has_pending_evidence",
    "hear_answer": "record_answer",
    "hear_late": "hear_in_context",
    "is_worth_asking": "should_request_label",
    "moved": "record_step",
    "reason": "explain_action",
    "reflect": "update_posterior",
    "resume": "refresh_scratch",
    "rule": "policy_formula",
    "shown": "write_display_values",
    "states_kept": "get_stored_states",
    "watch": "record_demonstration",
    "witness": "record_observed_action",
}


def reject_renamed_members(component_class: type[Learner] | type[Feedback]) -> None:
    """Raise `TrainerError` if `component_class` has a method or class constant with a former name. Fields may."""
    new_names = LEARNER_NAMES if issubclass(component_class, Learner) else FEEDBACK_NAMES
    renames = [
        f"{old_name} to {new_name}"
        for old_name, new_name in new_names.items()
        if hasattr(component_class, old_name) and not inspect.isdatadescriptor(getattr(component_class, old_name))
    ]
    if renames:
        raise TrainerError(
            f"{component_class.__name__} overrides members that were renamed; rename {', '.join(renames)}"
        )
