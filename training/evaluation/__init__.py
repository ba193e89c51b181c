"""Scoring a network against labels, against its float model, and on the engine against golden."""
