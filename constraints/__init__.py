"""The Vivado flow. The Makefile runs build.py."""
