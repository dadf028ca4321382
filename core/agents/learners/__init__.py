"""Learners: each derives a policy, π_R, from reward."""
