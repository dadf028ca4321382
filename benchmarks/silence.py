"""I-SABL compared with Advise, under each built-in teacher and none: the table in docs/researcher/studies.md."""

from core import Teaching, compare

GAMES, AGENTS, RUN_COUNT = ("pacman", "frogger"), ("bql+advise", "bql+isabl"), 200
TEACHINGS = (
    Teaching("oracle"),
    Teaching("oracle", likelihood=0.1),
    Teaching("oracle", likelihood=0.5, consistency=0.6),
    Teaching("one-sided:says=right"),
    Teaching("one-sided:says=wrong"),
    Teaching("one-sided:says=right", likelihood=0.3),
    Teaching("one-sided:says=wrong", likelihood=0.3),
    *map(Teaching, ("noisy", "myopic", "tiring", "late", "wish")),
    Teaching("none"),
)


def main() -> None:
    """Print the mean return and its 95% interval for each teacher, game and agent, in Markdown."""
    print("| Teacher | L | C |", *(f"{game}, `{agent}` |" for game in GAMES for agent in AGENTS))
    print("|---" * (3 + len(GAMES) * len(AGENTS)) + "|")
    for teaching in TEACHINGS:
        rows = [row for game in GAMES for row in compare(game, AGENTS, runs=RUN_COUNT, teaching=teaching, jobs=1).rows]
        cells = (f"{row['mean_return']:.0f} ± {row['high_95'] - row['mean_return']:.0f} |" for row in rows)
        teacher_cells = f"{teaching.likelihood:g} | {teaching.consistency:g} |" if teaching.is_simulated else "| |"
        print(f"| `{teaching.teacher}` | {teacher_cells}", *cells, flush=True)


if __name__ == "__main__":
    main()
