"""Missions: their files, goals and exams. No agent imports anything from here."""
