"""The one description of the engine, from which the Verilog and the Python both take their constants."""
