"""Integer PyTorch models of every operator: the definition of right.

They work on whole tensors (batch, channels, height, width) and know nothing of tiles or commands.
"""
