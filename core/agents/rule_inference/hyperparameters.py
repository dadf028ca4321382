"""The tuned constants of wish-advise. `python -m benchmarks.wishes.tune` searches them."""

from typing import NamedTuple


class Hyperparameters(NamedTuple):
    wordless: float = 0.8
    """The prior chance that the labels follow no wish that the vocabulary can say."""
    plain: float = 0.25
    """The prior chance that a wish has no clause, and so is just to play well."""
    further: float = 0.2
    """The prior chance that a wish has another clause, when it has one or two."""
    change: float = 0.002
    """h: the chance, at each turn that has labels, that the teacher starts afresh; and that they add a clause."""
    lapse: float = 0.15
    """As `wordless`, after starting afresh. It is lower, so that mere praise does not wear a wish away."""
    trust: float = 0.92
    trust_labels: float = 10.0
    """The prior mean of a person's consistency, and how many labels that prior is worth."""
    exception: float = 0.03
    """ε: the chance that the teacher's taste in one state goes against their wish."""
    disputed: float = 0.4
    """ε in a state where the right move depends on how wary of ghosts one is."""
    detour: float = 0.5
    """The chance that a safe detour is right, if the wish is just to play well. Reward may know better."""
    near_miss: float = 0.1
    """How far short of certain a guess stays until it is confirmed. It changes what is said, and no move."""
    firmness: float = 14.0
    """κ: the power that turns a move's chance of being right into π_F."""
    oracle_sway: float = 8.0
    """The most log odds that the oracle's labels can set against a person's wish."""
    eager: float = 0.4
    patience: float = 0.9
    doubt: float = 0.05
    """Ask pace stops where wishes disagree by over eager·patience^(moves since a label), and by over doubt."""
    violation_risk: float = 0.03
    """Ask pace stops before an unlabelled action that is forbidden with more than this probability."""
    unsure: float = 0.6
    """How much disagreement it counts as when it cannot tell whether any wish in words fits."""
    lost: float = 0.95
    """When it is this sure that none does, it asks as feature-advise would."""


TUNED = Hyperparameters()
