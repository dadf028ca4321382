"""Classes and user studies: the roster, SSH access, conditions, consent and reports. See docs/lecturer/class.md."""
