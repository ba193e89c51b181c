"""What compile, inspect and eval tell the user about a network."""
