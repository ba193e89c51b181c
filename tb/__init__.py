"""A cocotb bench for each module in hdl/. docs/verification.md says how to run and write them."""
