"""The RTL under Verilator, behind the same three primitives as a board."""
