# From the sources to a bitstream. Run by build.py, in a folder that it has filled.
lassign $argv core_mhz jobs
source board.tcl

create_project -force zynnia project -part $part
add_files [concat zy_pkg.sv [lsort [glob hdl/*.sv]] zy_block.v]
update_compile_order -fileset sources_1

source block_design.tcl
set design [get_files zynnia.bd]
# Synthesised as a whole: a run of its own for the engine could lose the package.
set_property synth_checkpoint_mode None $design
generate_target all $design
add_files [make_wrapper -files $design -top]
set_property top zynnia_wrapper [current_fileset]
update_compile_order -fileset sources_1

set run [get_runs impl_1]
set_property strategy Performance_ExplorePostRoutePhysOpt $run
set_property STEPS.WRITE_BITSTREAM.ARGS.BIN_FILE true $run
launch_runs $run -to_step write_bitstream -jobs $jobs
wait_on_run $run
if {[get_property PROGRESS $run] ne "100%"} {
    error "synthesis or implementation failed: see project/zynnia.runs/*/runme.log"
}

open_run $run
source reports.tcl
write_hw_platform -fixed -include_bit -force -file zynnia.xsa
