"""Feedback methods: each combines a teacher's labels with a learner's policy π_R."""
