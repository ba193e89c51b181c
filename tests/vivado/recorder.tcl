# Stands in for Vivado: runs the script that it is given, writes each Vivado command to calls.txt,
# and leaves the files that Vivado would. Any command that is not listed here is an error.

set calls [open calls.txt w]

proc record {args} {
    puts $::calls [join [lmap word $args {regsub -all {\s+} $word " "}] "\t"]
    flush $::calls
}

proc write_file {path text} {
    file mkdir [file dirname $path]
    set file [open $path wb]
    puts -nonewline $file $text
    close $file
}

proc option {arguments name} {
    lindex $arguments [lsearch -exact $arguments $name]+1
}

proc setting {name default} {
    expr {[info exists ::env($name)] ? $::env($name) : $default}
}

foreach name {
    apply_bd_automation assign_bd_address connect_bd_intf_net connect_bd_net create_bd_cell create_bd_design
    create_clock create_project open_run opt_design phys_opt_design place_design route_design save_bd_design
    set_clock_uncertainty set_property synth_design update_compile_order validate_bd_design wait_on_run
    write_checkpoint
} {
    interp alias {} $name {} record $name
}

proc look_up {command name} {
    record $command $name
    return $name
}

foreach name {
    get_bd_addr_segs get_bd_addr_spaces get_bd_cells get_bd_intf_pins get_bd_pins get_clocks get_files get_ports
    get_runs
} {
    interp alias {} $name {} look_up $name
}

proc current_fileset {} {
    return sources_1
}

proc read_sources {command args} {
    foreach path [lindex $args end] {
        close [open $path]
    }
    record $command {*}$args
}

interp alias {} add_files {} read_sources add_files
interp alias {} read_verilog {} read_sources read_verilog

proc read_xdc {args} {
    source [lindex $args end]
}

proc get_property {name object} {
    dict get [list \
        PROGRESS [setting FAKE_PROGRESS 100%] \
        CONFIG.MMCM_CLKOUT0_DIVIDE_F [setting FAKE_DIVIDER 10.000] \
        CONFIG.MMCM_CLKOUT1_DIVIDE 5] $name
}

proc generate_target {args} {
    write_file project/zynnia.gen/sources_1/bd/zynnia/hw_handoff/zynnia.hwh hwh
}

proc make_wrapper {args} {
    write_file zynnia_wrapper.v ""
    return zynnia_wrapper.v
}

proc launch_runs {args} {
    record launch_runs {*}$args
    write_file project/zynnia.runs/impl_1/zynnia_wrapper.bit bit
    write_file project/zynnia.runs/impl_1/zynnia_wrapper.bin [binary format H* aa995566]
}

proc write_hw_platform {args} {
    write_file [option $args -file] xsa
}

proc report_utilization {args} {
    write_file [option $args -file] [join {
        "| Site Type | Used | Available |" "| Slice LUTs* | 1 | 2 |" "| Slice Registers | 1 | 2 |"
        "| Block RAM Tile | 7.5 | 140 |" "| DSPs | 1 | 2 |"
    } "\n"]
}

proc report_power {args} {
    write_file [option $args -file] [join {
        "| Total On-Chip Power (W) | 2.000 |" "| Dynamic (W) | 2.000 |" "| Device Static (W) | <0.001 |"
        "| Confidence Level | Low |"
    } "\n"]
}

proc report_timing_summary {args} {
    write_file [option $args -file] [join [list \
        "| Design Timing Summary" "WNS(ns)" "-------" "0 0 0 0 0 0 0 0 0 0 0 0" \
        [setting FAKE_VERDICT "All user specified timing constraints are met."] "| Clock Summary" \
        "clk_fpga_0 {0.000 5.000} 10.000 100.000" "  core_zynnia_mmcm_0 {0.000 4.000} 8.000 125.000"] "\n"]
}

set script [option $argv -source]
set argv [lrange $argv [lsearch -exact $argv -tclargs]+1 end]
source $script
