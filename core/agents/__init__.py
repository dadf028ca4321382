"""The components of an agent: learners, which learn from reward, and feedback methods, which learn from labels."""
