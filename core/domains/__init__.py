"""The games: their dynamics, layouts, features and predicates."""
