"""Simulated teachers, each with a layout and a rule. Cells are (row, column) from 0, including the outer walls."""

from devtools.rule_teachers import (
    LEFT,
    UP,
    FroggerTeacher,
    MazeTeacher,
    PacmanTeacher,
    TeacherRule,
    make_eat_first_rule,
)

LOOPS = """\
%%%%%%%%%%%%%
%o  .....  G%
% %%% % %%% %
%  .     .  %
% %%% % %%% %
%  .. P .. o%
%%%%%%%%%%%%%
"""
LANE = """\
GWGWG
<----
-->--
.....
"""
AVENUE = """\
WGWWGWWG
>---->--
--<-----
........
-<---<--
---->---
........
"""
STREET = """\
GGGGGGGGG
<---<----
->---->--
--<----<-
>--->----
.........
"""
FORK = """\
+-+-+-+-+-+-+
|G . .|. . G|
+-+-+ + +-+-+
|O .|. .|. O|
+ + + +-+ + +
|. . . . . .|
+ +-+ +-+-+ +
|. .|S . . .|
+-+-+-+-+-+-+
"""
COURT = """\
+-+-+-+-+-+-+-+
|. . . . . . .|
+ +-+-+-+-+-+ +
|.|O . . . O|.|
+ +-+-+ +-+-+ +
|S . . . . . G|
+ +-+-+-+-+-+ +
|. . .|O|. . .|
+-+-+ +-+ +-+ +
|O . . . . . .|
+-+-+-+-+-+-+-+
"""

TEACHERS = {
    "top row first": PacmanTeacher(
        LOOPS,
        make_eat_first_rule("Eat the top row's pellets before any other.", lambda row, column: row == 1),
        horizon=5,
    ),
    "both capsules": PacmanTeacher(
        LOOPS,
        TeacherRule(
            "Eat both capsules before the last pellet.",
            lambda step: step.context.pellets == {step.next_cell} and bool(step.context.capsules),
            get_target_cells=lambda state: state.capsules,
        ),
        horizon=3,
    ),
    "one-way bottom row": PacmanTeacher(
        LOOPS,
        TeacherRule("Never move left along the bottom row.", lambda step: step.cell[0] == 5 and step.action == LEFT),
        horizon=6,
    ),
    "left goal": FroggerTeacher(
        LANE,
        TeacherRule("Finish in the leftmost goal.", lambda step: step.next_cell[0] == 0 and step.next_cell[1] != 0),
    ),
    "enter from the right": FroggerTeacher(
        LANE,
        TeacherRule(
            "Leave the starting bank only from its two rightmost cells.",
            lambda step: step.cell[0] == 3 and step.action == UP and step.cell[1] < 3,
        ),
    ),
    "middle of the strip": FroggerTeacher(
        AVENUE,
        TeacherRule(
            "On the resting strip, stand only on its two middle cells.",
            lambda step: step.next_cell[0] == 3 and step.next_cell[1] not in (3, 4),
        ),
    ),
    "no close calls": FroggerTeacher(
        STREET,
        TeacherRule(
            "Never end a move with a car coming from within two cells.",
            lambda step: step.context.get_gap(step.next_cell, -1) <= 2,
        ),
    ),
    "right-hand road": FroggerTeacher(
        STREET,
        TeacherRule(
            "Be on the road only in its three rightmost columns.",
            lambda step: step.next_cell[0] in step.context.lane_directions and step.next_cell[1] < 6,
        ),
    ),
    "farther goal": MazeTeacher(
        FORK, TeacherRule("Finish at the right-hand goal.", lambda step: step.next_cell == (0, 0))
    ),
    "arrive from below": MazeTeacher(
        COURT,
        TeacherRule(
            "Enter the goal from the cell below it.", lambda step: step.next_cell == (2, 6) and step.cell != (3, 6)
        ),
    ),
}
TEACHERS |= {
    f"{first} + {second}": TEACHERS[first] & TEACHERS[second]
    for first, second in [("left goal", "enter from the right"), ("no close calls", "right-hand road")]
}
