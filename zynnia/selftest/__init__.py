"""Checks an engine against golden's recorded results, which a board cannot compute, and times it."""
