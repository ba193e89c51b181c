"""Running a program on an engine: one driver, over a back end for each kind of engine. It needs only NumPy."""
