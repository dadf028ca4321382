"""The words that wishes are made of, and the moves that serve a wish. Each game adds words of its own."""
