"""What a network's outputs mean to a user."""
