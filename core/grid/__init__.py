"""Board geometry, breadth-first search and layout parsing."""
