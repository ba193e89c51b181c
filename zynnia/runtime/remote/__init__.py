"""The back end that runs on another machine: the client of zynnia serve, and the protocol that both speak."""
