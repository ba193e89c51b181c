# Places and routes the engine alone. Run by build.py, in a folder that it has filled.
lassign $argv part

read_verilog -sv [concat zy_pkg.sv [lsort [glob hdl/*.sv]]]
read_xdc -mode out_of_context clocks.xdc
synth_design -top zy_engine -part $part -mode out_of_context
opt_design
place_design
phys_opt_design
route_design
write_checkpoint -force routed.dcp
source reports.tcl
