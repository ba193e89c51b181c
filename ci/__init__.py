"""Set-up, lint, synthesis, regression and benchmark scripts, which the Makefile calls."""
