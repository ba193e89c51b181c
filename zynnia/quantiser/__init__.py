"""From a float graph and calibration samples to a quantised graph."""
