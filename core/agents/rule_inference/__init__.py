"""Works out what a teacher wants from their labels. docs/apprentice.md has the equations."""
