"""The results that the two papers report.

Griffith, Subramanian, Scholz, Isbell and Thomaz, "Policy Shaping", NIPS 2013.
Asmuth, Littman and Zinkov, "Potential-based Shaping in Model-based Reinforcement Learning", AAAI 2008.
"""

IDEAL = (1.0, 1.0)
RARE = (0.1, 1.0)
NOISY = (1.0, 0.55)
MODERATE = (0.5, 0.8)
ORACLES = (IDEAL, RARE, NOISY, MODERATE)
"""Each is (L, C). The paper's Table 1 swaps the captions of the middle two; the authors' slides do not."""

METHODS = ("bql+action-biasing", "bql+control-sharing", "bql+reward-shaping", "bql+advise")

TABLE_1 = {
    "pacman": {
        "bql+action-biasing": (0.58, 0.16, -0.33, 0.25),
        "bql+control-sharing": (0.34, 0.01, -2.87, -0.18),
        "bql+reward-shaping": (0.54, 0.14, -0.47, 0.17),
        "bql+advise": (0.77, 0.21, -0.01, 0.13),
    },
    "frogger": {
        "bql+action-biasing": (0.16, 0.04, 0.05, 0.09),
        "bql+control-sharing": (0.07, 0.02, -0.32, 0.01),
        "bql+reward-shaping": (0.11, 0.03, 0.0, 0.05),
        "bql+advise": (0.45, 0.16, 0.02, 0.22),
    },
}
"""The normalised score by game and method, for each of `ORACLES`."""

FIGURE_2 = {
    ("frogger", IDEAL): (148, 207, 175, 187, 311),
    ("frogger", NOISY): (147, 164, 30, 147, 154),
    ("pacman", RARE): (268, 303, 270, 302, 321),
    ("pacman", MODERATE): (260, 322, 215, 301, 291),
}
"""Each curve's mean return by game and oracle, for BQL and then `METHODS`. Read from the plot, to about ±10."""

FIGURE_4_CROSSES_ZERO = {"bql": 18_000, "bql+advise": 13_500}
"""The episode at which each curve first exceeds 0, read from the plot."""

RMAX_EPISODES = {"maze-15x15": 1500, "maze-4x6": 2000}
RMAX_TOTALS = {
    "rmax+potential": (59, 1355),
    "rmax": (-677, 1021),
    "artdp+potential": (629, 198),
    "artdp": (-1646, -411),
    "q+potential": (-1625, -717),
    "q": (-1625, -755),
}
"""Total reward on each maze of `RMAX_EPISODES`, read from Figures 3 and 4."""
