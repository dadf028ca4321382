"""The screens for the mission list, teaching in a mission, placing lamps, and the exam."""
