"""A reader for each way of saving labels. Each gives `Example`s and leaves the checking to `labelled.py`."""
