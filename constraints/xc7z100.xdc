# Clocks of zy_engine alone on the XC7Z100, for an out-of-context run. In a block design, Vivado
# derives the same two clocks from the MMCM. `make ooc CLOCK=...` replaces the next line's value.
set core_mhz 125

# Whole picoseconds, so that the core period is exactly two fast ones.
set fast_ns [expr {round(500000.0 / $core_mhz) / 1000.0}]
create_clock -name core -period [expr {2 * $fast_ns}] [get_ports clk_i]
create_clock -name fast -period $fast_ns [get_ports clk_fast_i]

# Where the clock buffers will be, so that skew is estimated.
set_property HD.CLK_SRC BUFGCTRL_X0Y0 [get_ports clk_i]
set_property HD.CLK_SRC BUFGCTRL_X0Y1 [get_ports clk_fast_i]

# Data crosses between the clocks in every cycle, so they are timed together and never declared
# asynchronous. The margin is assumed; it stands for the MMCM's jitter and phase error.
set_clock_uncertainty -setup 0.2 -from [get_clocks core] -to [get_clocks fast]
set_clock_uncertainty -setup 0.2 -from [get_clocks fast] -to [get_clocks core]
