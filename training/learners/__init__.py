"""For each task, the loss and the figure that training watches."""
