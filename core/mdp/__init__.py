"""A game as a Markov decision process: simulators, transition tables and the exact solver."""
