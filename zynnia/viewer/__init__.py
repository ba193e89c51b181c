"""The ground station: a live web page of what a network sees."""
