"""For each shipped network, the way from labelled pictures to a compiled file."""
