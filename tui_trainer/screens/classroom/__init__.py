"""The screens that are specific to a class or a study."""
