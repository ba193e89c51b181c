"""An engine over Ethernet: the Open Inference Protocol on HTTP, with binary tensors and uploads."""
