"""The graph that every stage shares. It needs only NumPy."""
