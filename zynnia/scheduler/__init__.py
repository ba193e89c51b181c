"""From a quantised graph to the engine's commands. It needs only NumPy.

lower -> storage -> residency -> planner -> emitter (conv, vector, transfers) -> timeline -> program
"""
