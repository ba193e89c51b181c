# The processing system, one MMCM, the reset and the engine, joined by AXI.

proc configure {cell settings} {
    set properties {}
    foreach {name value} $settings {
        lappend properties CONFIG.$name $value
    }
    set_property -dict $properties [get_bd_cells $cell]
}

proc add_ip {name type} {
    create_bd_cell -type ip -vlnv xilinx.com:ip:$type $name
}

proc wire {driver args} {
    foreach load $args {
        connect_bd_net [get_bd_pins $driver] [get_bd_pins $load]
    }
}

# Converts the protocol where the two ends differ, and is plain wires where they do not.
proc bridge {name master slave} {
    add_ip $name axi_interconnect:2.1
    configure $name {NUM_SI 1 NUM_MI 1}
    connect_bd_intf_net [get_bd_intf_pins $master] [get_bd_intf_pins $name/S00_AXI]
    connect_bd_intf_net [get_bd_intf_pins $name/M00_AXI] [get_bd_intf_pins $slave]
    wire mmcm/core $name/ACLK $name/S00_ACLK $name/M00_ACLK
    wire resets/interconnect_aresetn $name/ARESETN $name/S00_ARESETN $name/M00_ARESETN
}

create_bd_design zynnia

add_ip ps processing_system7:5.5
if {[file exists preset.tcl]} {
    source preset.tcl
    set_property -dict [apply_preset ps] [get_bd_cells ps]
} else {
    configure ps $processing_system
}
apply_bd_automation -rule xilinx.com:bd_rule:processing_system7 \
    -config {make_external "FIXED_IO, DDR" Master Disable Slave Disable} [get_bd_cells ps]
# A preset may turn on ports that this design leaves without a clock.
configure ps {
    PCW_EN_CLK0_PORT 1 PCW_FCLK0_PERIPHERAL_CLKSRC {IO PLL} PCW_FPGA0_PERIPHERAL_FREQMHZ 100 PCW_EN_RST0_PORT 1
    PCW_USE_FABRIC_INTERRUPT 1 PCW_IRQ_F2P_INTR 1
    PCW_USE_M_AXI_GP0 1 PCW_USE_M_AXI_GP1 0 PCW_USE_S_AXI_GP0 0 PCW_USE_S_AXI_GP1 0 PCW_USE_S_AXI_ACP 0
    PCW_USE_S_AXI_HP0 0 PCW_USE_S_AXI_HP1 0 PCW_USE_S_AXI_HP2 0 PCW_USE_S_AXI_HP3 0
}

add_ip mmcm clk_wiz:6.0
configure mmcm [list \
    PRIMITIVE MMCM PRIM_SOURCE No_buffer RESET_TYPE ACTIVE_LOW RESET_PORT resetn \
    CLK_OUT1_PORT core CLKOUT1_REQUESTED_OUT_FREQ $core_mhz \
    CLKOUT2_USED true CLK_OUT2_PORT fast CLKOUT2_REQUESTED_OUT_FREQ [expr {2 * $core_mhz}]]
wire ps/FCLK_CLK0 mmcm/clk_in1

add_ip resets proc_sys_reset:5.0
wire ps/FCLK_RESET0_N mmcm/resetn resets/ext_reset_in
wire mmcm/locked resets/dcm_locked

create_bd_cell -type module -reference zy_block engine
wire mmcm/core engine/clk_i resets/slowest_sync_clk ps/M_AXI_GP0_ACLK
wire mmcm/fast engine/clk_fast_i
wire resets/peripheral_reset engine/rst_i
wire engine/interrupt_o ps/IRQ_F2P

bridge control ps/M_AXI_GP0 engine/s_axi
foreach port {0 1 2} {
    configure ps [list PCW_USE_S_AXI_HP$port 1 PCW_S_AXI_HP${port}_DATA_WIDTH 64]
    bridge memory$port engine/m${port}_axi ps/S_AXI_HP$port
    wire mmcm/core ps/S_AXI_HP${port}_ACLK
}

# linux/zynnia.dts has the same address. Each master then gets all of the DDR.
assign_bd_address -offset 0x40000000 -range 0x1000 \
    -target_address_space [get_bd_addr_spaces ps/Data] [get_bd_addr_segs engine/s_axi/reg0]
assign_bd_address
validate_bd_design

# The wizard rounds each frequency alone, and the engine is wrong unless the ratio is exact.
set core_divider [get_property CONFIG.MMCM_CLKOUT0_DIVIDE_F [get_bd_cells mmcm]]
set fast_divider [get_property CONFIG.MMCM_CLKOUT1_DIVIDE [get_bd_cells mmcm]]
if {$core_divider != 2 * $fast_divider} {
    error "the MMCM cannot make $core_mhz MHz and exactly twice that: choose a rounder CLOCK"
}
save_bd_design
