"""Transfers an agent's feature weights and likely rules to another board of the same game."""

from core.jit.situation import POSITIVE_LABEL
from core.training.runner import Runner
from core.utils.errors import TrainerError

_MIN_HYPOTHESIS_PROBABILITY = 0.5


def transfer_agent(source: Runner, target: Runner) -> None:
    """Copy the board-independent arrays of `source` to `target`, which has the same agent, untrained.

    Each likely hypothesis of `source` is confirmed in `target`, with its probability as the confidence.

    Raises:
        TrainerError: If the games are of different kinds, or no component of the agent uses features.
    """
    if target.game.kind != source.game.kind:
        raise TrainerError(f"an agent taught {source.game.kind} cannot play {target.game.kind}")
    components = zip(("learner", "feedback"), source.agent.component_classes, strict=True)
    feature_components = {prefix: component for prefix, component in components if component.uses_features}
    if not feature_components:
        raise TrainerError(f"{source.agent.name} knows only its own board's states; the apprentice can move")
    target_arrays = target.get_arrays()
    for name, array in source.get_arrays().items():
        prefix, key, *_ = name.split(".")
        component = feature_components.get(prefix)
        if component and name not in source.per_row_array_names and key not in component.board_specific_keys:
            target_arrays[name][:] = array
    for hypothesis in source.feedback.get_hypotheses():
        if hypothesis.chance >= _MIN_HYPOTHESIS_PROBABILITY:
            target.apply_answer(hypothesis.text, POSITIVE_LABEL, hypothesis.chance)
