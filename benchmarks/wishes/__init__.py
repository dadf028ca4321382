"""A benchmark of rule inference: rules (wishes) that the reward does not express. Every teacher is simulated.

`devtools.rule_teachers` has the teachers, and `devtools.lessons` the teaching protocols and the metric. Develop against
`tuning`. Use `held_out` only to measure: it is no longer held out from an agent whose author has read it.
"""
