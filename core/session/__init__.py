"""A session: one agent on one game, with its logs, learning curve, snapshots, undo and checkpoints."""
