"""The shipped networks in PyTorch, with their data sets and the training loop."""
