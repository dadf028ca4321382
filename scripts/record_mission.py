"""Records docs/mission.gif: the real app in a pseudo-terminal, with a simulated person at the keys.

python -m scripts.record_mission          # needs the dev extra
"""

import os
import tempfile
from functools import cache
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from core import load_mission
from core.interactive.controller import SessionController
from core.missions.goal_policy import get_goal_policy
from core.missions.initial_agent import make_mission_session
from devtools.commands import COMMAND, ROOT
from devtools.terminal import Terminal

MISSION, SEED = "lily-pad", 1
CELL_WIDTH, CELL_HEIGHT = 9, 18
FOREGROUND, BACKGROUND = "d0d0d0", "141414"
ANSI_COLOURS = {
    "black": "000000",
    "red": "cd0000",
    "green": "00cd00",
    "brown": "cdcd00",
    "blue": "0000ee",
    "white": "e5e5e5",
}
# (left, top, right, bottom) of each block character, as fractions of a cell. Font glyphs would leave gaps.
BLOCK_BOUNDS = {"▀": (0, 0, 1, 0.5), "▄": (0, 0.5, 1, 1)} | {
    block: (0, 0, eighths / 8, 1) for eighths, block in enumerate("▏▎▍▌▋▊▉█", 1)
}


@cache
def load_font(is_bold):
    """Return matplotlib's DejaVu Sans Mono, in bold if `is_bold`."""
    return ImageFont.truetype(Path(matplotlib.get_data_path()) / f"fonts/ttf/DejaVuSansMono{'-Bold' * is_bold}.ttf", 15)


def render_screen(terminal):
    """Return the screen of `terminal` as an image."""
    assert terminal.text  # Reading it feeds the pending output to the screen.
    screen = terminal.screen
    image = Image.new("RGB", (CELL_WIDTH * (screen.columns + 2), CELL_HEIGHT * (screen.lines + 1)), f"#{BACKGROUND}")
    draw = ImageDraw.Draw(image)
    for row in range(screen.lines):
        for column in range(screen.columns):
            cell = screen.buffer[row][column]
            x, y = CELL_WIDTH * (column + 1), CELL_HEIGHT * row + CELL_HEIGHT // 2
            colours = [
                "#" + (default if name == "default" else ANSI_COLOURS.get(name, name))
                for name, default in ((cell.fg, FOREGROUND), (cell.bg, BACKGROUND))
            ]
            foreground, background = colours[:: -1 if cell.reverse else 1]
            draw.rectangle((x, y, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1), background)
            if cell.data in BLOCK_BOUNDS:
                left, top, right, bottom = BLOCK_BOUNDS[cell.data]
                draw.rectangle(
                    (
                        x + left * CELL_WIDTH,
                        y + top * CELL_HEIGHT,
                        x + right * CELL_WIDTH - 1,
                        y + bottom * CELL_HEIGHT - 1,
                    ),
                    foreground,
                )
            else:
                draw.text((x, y), cell.data, foreground, load_font(cell.bold))
    return image


def generate_keys():
    """Yield the keys to press, computed on a session with the same seed, and so the same trajectory, as the app's."""
    mission = load_mission(MISSION)
    session = make_mission_session(mission, SEED)
    goal_policy = get_goal_policy(mission.game, mission.goal)
    controller = SessionController(session, mission.pace, clock=lambda: 0.0)
    pacer = controller.pacer
    while not (session.guesses() and pacer.transition.ending) and len(session.label_log.entries) < mission.presses:
        transition = pacer.transition
        approved_actions = goal_policy.list_approved_actions(mission.game.build_scene(transition.state))
        is_approved = mission.game.actions[transition.action] in approved_actions
        should_skip = transition.ending or (is_approved and session.policies().combined[transition.action] > 0.95)
        if should_skip:
            controller.skip_label()
            yield " "
        else:
            controller.submit_label(is_approved)
            yield "y" if is_approved else "n"


def record_gif():
    """Play the mission and its exam, and write the frames to docs/mission.gif."""
    frames = []
    with Terminal(COMMAND, "missions", "play", MISSION, "--seed", SEED) as terminal:

        def capture_frame(wait_seconds, duration_ms):
            terminal.capture_output(wait_seconds)
            frames.append((render_screen(terminal), duration_ms))

        terminal.wait_for_text("q quit")
        capture_frame(0.5, 2500)
        for key in generate_keys():
            terminal.send_keys(key)
            capture_frame(0.6, 250 if key == " " else 650)
        capture_frame(0.1, 1800)
        terminal.send_keys("\r")
        for _ in range(35):
            capture_frame(0.08, 130)
        terminal.send_keys(" ")
        terminal.wait_for_text("Passed")
        for duration_ms in (250, 250, 250, 4000):
            capture_frame(0.25, duration_ms)
    (first_frame, *other_frames), durations = zip(*frames, strict=True)
    first_frame.save(ROOT / "docs/mission.gif", save_all=True, append_images=other_frames, duration=durations, loop=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["TUI_TRAINER_SAVES"]:
        record_gif()
