// The Zynnia engine: wiring only. docs/architecture.md has the picture.
//
// clk_fast_i is twice clk_i, with rising edges aligned. The masters are AXI3, for the Zynq's HP
// ports of the same numbers: 0 and 2 load; 1 fetches commands and stores.
module zy_engine (
    input  logic clk_i,
    input  logic clk_fast_i,
    input  logic rst_i,
    output logic interrupt_o,

    input  logic        s_axi_awvalid,
    output logic        s_axi_awready,
    input  logic [ 7:0] s_axi_awaddr,
    input  logic        s_axi_wvalid,
    output logic        s_axi_wready,
    input  logic [31:0] s_axi_wdata,
    input  logic [ 3:0] s_axi_wstrb,
    output logic        s_axi_bvalid,
    input  logic        s_axi_bready,
    output logic [ 1:0] s_axi_bresp,
    input  logic        s_axi_arvalid,
    output logic        s_axi_arready,
    input  logic [ 7:0] s_axi_araddr,
    output logic        s_axi_rvalid,
    input  logic        s_axi_rready,
    output logic [31:0] s_axi_rdata,
    output logic [ 1:0] s_axi_rresp,

    output logic        m0_axi_arvalid,
    input  logic        m0_axi_arready,
    output logic [31:0] m0_axi_araddr,
    output logic [ 3:0] m0_axi_arlen,
    output logic [ 2:0] m0_axi_arsize,
    output logic [ 1:0] m0_axi_arburst,
    output logic [ 3:0] m0_axi_arcache,
    output logic [ 5:0] m0_axi_arid,
    input  logic        m0_axi_rvalid,
    output logic        m0_axi_rready,
    input  logic [63:0] m0_axi_rdata,
    input  logic [ 1:0] m0_axi_rresp,
    input  logic        m0_axi_rlast,
    input  logic [ 5:0] m0_axi_rid,

    output logic        m2_axi_arvalid,
    input  logic        m2_axi_arready,
    output logic [31:0] m2_axi_araddr,
    output logic [ 3:0] m2_axi_arlen,
    output logic [ 2:0] m2_axi_arsize,
    output logic [ 1:0] m2_axi_arburst,
    output logic [ 3:0] m2_axi_arcache,
    output logic [ 5:0] m2_axi_arid,
    input  logic        m2_axi_rvalid,
    output logic        m2_axi_rready,
    input  logic [63:0] m2_axi_rdata,
    input  logic [ 1:0] m2_axi_rresp,
    input  logic        m2_axi_rlast,
    input  logic [ 5:0] m2_axi_rid,

    output logic        m1_axi_arvalid,
    input  logic        m1_axi_arready,
    output logic [31:0] m1_axi_araddr,
    output logic [ 3:0] m1_axi_arlen,
    output logic [ 2:0] m1_axi_arsize,
    output logic [ 1:0] m1_axi_arburst,
    output logic [ 3:0] m1_axi_arcache,
    output logic [ 5:0] m1_axi_arid,
    input  logic        m1_axi_rvalid,
    output logic        m1_axi_rready,
    input  logic [63:0] m1_axi_rdata,
    input  logic [ 1:0] m1_axi_rresp,
    input  logic        m1_axi_rlast,
    input  logic [ 5:0] m1_axi_rid,
    output logic        m1_axi_awvalid,
    input  logic        m1_axi_awready,
    output logic [31:0] m1_axi_awaddr,
    output logic [ 3:0] m1_axi_awlen,
    output logic [ 2:0] m1_axi_awsize,
    output logic [ 1:0] m1_axi_awburst,
    output logic [ 3:0] m1_axi_awcache,
    output logic [ 5:0] m1_axi_awid,
    output logic        m1_axi_wvalid,
    input  logic        m1_axi_wready,
    output logic [63:0] m1_axi_wdata,
    output logic [ 7:0] m1_axi_wstrb,
    output logic        m1_axi_wlast,
    output logic [ 5:0] m1_axi_wid,
    input  logic        m1_axi_bvalid,
    output logic        m1_axi_bready,
    input  logic [ 1:0] m1_axi_bresp,
    input  logic [ 5:0] m1_axi_bid
);
  localparam int UNITS = zy_pkg::UNITS;
  localparam int LOAD0 = zy_pkg::UNIT_LOAD0;
  localparam int LOAD1 = zy_pkg::UNIT_LOAD1;
  localparam int STORE = zy_pkg::UNIT_STORE;
  localparam int ARRAY = zy_pkg::UNIT_ARRAY;
  localparam int VECTOR = zy_pkg::UNIT_VECTOR;
  localparam int VECTORS = UNITS - VECTOR;
  localparam int FETCH = 3;  // among the masters, after the three above
  localparam int ADDR = zy_pkg::ADDR_BITS;
  localparam int PIXELS = zy_pkg::PIXELS;
  localparam int PLANES = zy_pkg::OUTPUTS / zy_pkg::LANES;
  localparam int WEIGHT_ADDR = zy_pkg::WEIGHT_ROW_BITS + $clog2(zy_pkg::OUTPUTS);
  // Eight-byte beats, incrementing, bufferable, and one ID, which keeps each port in order.
  localparam logic [14:0] BURST_KIND = {3'd3, 2'b01, 4'b0011, 6'd0};

  logic [PLANES-1:0] unused_array_grant;
  logic unused;
  assign unused = ^{m0_axi_rid, m1_axi_rid, m2_axi_rid, m1_axi_bid, m1_axi_rlast};
  assign {m0_axi_arsize, m0_axi_arburst, m0_axi_arcache, m0_axi_arid} = BURST_KIND;
  assign {m1_axi_arsize, m1_axi_arburst, m1_axi_arcache, m1_axi_arid} = BURST_KIND;
  assign {m2_axi_arsize, m2_axi_arburst, m2_axi_arcache, m2_axi_arid} = BURST_KIND;
  assign {m1_axi_awsize, m1_axi_awburst, m1_axi_awcache, m1_axi_awid} = BURST_KIND;
  assign {m1_axi_wstrb, m1_axi_wid, m1_axi_rready, m1_axi_bready} = {8'hFF, 6'd0, 2'b11};

  // Control.
  logic rst, halt, dequeue, finished, command_fault, word_valid, word_ready, exhausted;
  logic [2:0] range_faults;
  logic [3:0] control, quiet, bus_faults;
  logic [7:0] status;
  logic [31:0] command_base, command_words, cycles, frames;
  logic [63:0] word;
  logic [zy_pkg::REGIONS*32-1:0] region_base, region_bytes;
  logic [UNITS*32-1:0] busy_cycles;
  logic [UNITS*zy_pkg::COUNT_BITS-1:0] done_counts;
  logic [UNITS-1:0] push, full, offered, ready, done;

  zy_registers u_registers (
      .clk_i, .rst_i,
      .s_axi_awvalid, .s_axi_awready, .s_axi_awaddr, .s_axi_wvalid, .s_axi_wready, .s_axi_wdata, .s_axi_wstrb,
      .s_axi_bvalid, .s_axi_bready, .s_axi_bresp, .s_axi_arvalid, .s_axi_arready, .s_axi_araddr,
      .s_axi_rvalid, .s_axi_rready, .s_axi_rdata, .s_axi_rresp,
      .control_o(control), .command_base_o(command_base), .command_words_o(command_words),
      .region_base_o(region_base), .region_bytes_o(region_bytes),
      .dequeue_i(dequeue), .status_i(status), .cycles_i(cycles), .frames_i(frames), .busy_cycles_i(busy_cycles)
  );

  zy_controller u_controller (
      .clk_i, .rst_i, .control_i(control), .finished_i(finished), .quiet_i(&quiet),
      .bus_fault_i(|bus_faults), .range_fault_i(|range_faults), .command_fault_i(command_fault),
      .started_i(offered & ready), .done_i(done),
      .units_rst_o(rst), .halt_o(halt), .dequeue_o(dequeue), .interrupt_o, .status_o(status),
      .cycles_o(cycles), .frames_o(frames), .busy_cycles_o(busy_cycles)
  );

  zy_fetch u_fetch (
      .clk_i, .rst_i(rst), .base_i(command_base), .words_i(command_words),
      .m_axi_arvalid(m1_axi_arvalid), .m_axi_arready(m1_axi_arready), .m_axi_araddr(m1_axi_araddr),
      .m_axi_arlen(m1_axi_arlen), .m_axi_rvalid(m1_axi_rvalid), .m_axi_rdata(m1_axi_rdata), .m_axi_rresp(m1_axi_rresp),
      .valid_o(word_valid), .ready_i(word_ready), .word_o(word), .exhausted_o(exhausted),
      .halt_i(halt), .quiet_o(quiet[FETCH]), .bus_fault_o(bus_faults[FETCH])
  );

  zy_dispatch u_dispatch (
      .clk_i, .rst_i(rst), .valid_i(word_valid), .ready_o(word_ready), .word_i(word), .exhausted_i(exhausted),
      .push_o(push), .full_i(full), .done_i(done), .done_counts_o(done_counts), .finished_o(finished),
      .fault_o(command_fault)
  );

  for (genvar unit = 0; unit < UNITS; unit++) begin : g_queue
    localparam int BITS = unit == ARRAY ? zy_pkg::CONV_BITS : unit >= VECTOR ? zy_pkg::VECTOR_BITS : zy_pkg::TRANSFER_BITS;
    logic [BITS-1:0] command;
    zy_queue #(BITS) u_queue (
        .clk_i, .rst_i(rst), .push_i(push[unit]), .word_i(word), .full_o(full[unit]), .stop_i(command_fault),
        .done_counts_i(done_counts), .valid_o(offered[unit]), .ready_i(ready[unit]), .command_o(command)
    );
  end

  // Transfers.
  logic [1:0] load_activations, load_weights, activations_grant, weights_grant;
  logic [2*ADDR-1:0] load_addr;
  logic [2*64-1:0] load_data;
  logic store_read, store_grant;
  logic [ADDR-1:0] store_addr;
  logic [63:0] store_data;

  zy_load u_load0 (
      .clk_i, .rst_i(rst), .region_base_i(region_base), .region_bytes_i(region_bytes),
      .command_valid_i(offered[LOAD0]), .command_i(g_queue[LOAD0].command), .command_ready_o(ready[LOAD0]),
      .done_o(done[LOAD0]),
      .m_axi_arvalid(m0_axi_arvalid), .m_axi_arready(m0_axi_arready), .m_axi_araddr(m0_axi_araddr),
      .m_axi_arlen(m0_axi_arlen), .m_axi_rvalid(m0_axi_rvalid), .m_axi_rready(m0_axi_rready),
      .m_axi_rdata(m0_axi_rdata), .m_axi_rresp(m0_axi_rresp), .m_axi_rlast(m0_axi_rlast),
      .write_activations_o(load_activations[0]), .write_weights_o(load_weights[0]),
      .grant_i(activations_grant[0] || weights_grant[0]), .addr_o(load_addr[0*ADDR+:ADDR]), .data_o(load_data[0*64+:64]),
      .halt_i(halt), .quiet_o(quiet[LOAD0]), .range_fault_o(range_faults[LOAD0]), .bus_fault_o(bus_faults[LOAD0])
  );

  zy_load u_load1 (
      .clk_i, .rst_i(rst), .region_base_i(region_base), .region_bytes_i(region_bytes),
      .command_valid_i(offered[LOAD1]), .command_i(g_queue[LOAD1].command), .command_ready_o(ready[LOAD1]),
      .done_o(done[LOAD1]),
      .m_axi_arvalid(m2_axi_arvalid), .m_axi_arready(m2_axi_arready), .m_axi_araddr(m2_axi_araddr),
      .m_axi_arlen(m2_axi_arlen), .m_axi_rvalid(m2_axi_rvalid), .m_axi_rready(m2_axi_rready),
      .m_axi_rdata(m2_axi_rdata), .m_axi_rresp(m2_axi_rresp), .m_axi_rlast(m2_axi_rlast),
      .write_activations_o(load_activations[1]), .write_weights_o(load_weights[1]),
      .grant_i(activations_grant[1] || weights_grant[1]), .addr_o(load_addr[1*ADDR+:ADDR]), .data_o(load_data[1*64+:64]),
      .halt_i(halt), .quiet_o(quiet[LOAD1]), .range_fault_o(range_faults[LOAD1]), .bus_fault_o(bus_faults[LOAD1])
  );

  zy_store u_store (
      .clk_i, .rst_i(rst), .region_base_i(region_base), .region_bytes_i(region_bytes),
      .command_valid_i(offered[STORE]), .command_i(g_queue[STORE].command), .command_ready_o(ready[STORE]),
      .done_o(done[STORE]),
      .m_axi_awvalid(m1_axi_awvalid), .m_axi_awready(m1_axi_awready), .m_axi_awaddr(m1_axi_awaddr),
      .m_axi_awlen(m1_axi_awlen), .m_axi_wvalid(m1_axi_wvalid), .m_axi_wready(m1_axi_wready),
      .m_axi_wdata(m1_axi_wdata), .m_axi_wlast(m1_axi_wlast), .m_axi_bvalid(m1_axi_bvalid), .m_axi_bresp(m1_axi_bresp),
      .read_o(store_read), .grant_i(store_grant), .addr_o(store_addr), .data_i(store_data),
      .halt_i(halt), .quiet_o(quiet[STORE]), .range_fault_o(range_faults[STORE]), .bus_fault_o(bus_faults[STORE])
  );

  // Compute.
  logic [PIXELS-1:0] gather;
  logic [PIXELS*ADDR-1:0] gather_addr;
  logic [PIXELS*64-1:0] gather_data;
  logic weight_read, unused_tables;
  logic [VECTORS*2-1:0] table_write;
  logic [VECTORS*19-1:0] table_entry;
  logic [VECTORS-1:0] vector_write, vector_write_grant;
  logic [zy_pkg::WEIGHT_ROW_BITS-1:0] weight_row;
  logic [zy_pkg::OUTPUTS*64-1:0] weights;
  logic [PLANES-1:0] array_write;
  logic [PLANES*ADDR-1:0] array_write_addr;
  logic [PLANES*64-1:0] array_write_data;
  logic [VECTORS*2-1:0] vector_read, vector_read_grant;
  logic [VECTORS*2*ADDR-1:0] vector_read_addr;
  logic [VECTORS*2*64-1:0] vector_read_data;
  logic [VECTORS*ADDR-1:0] vector_write_addr;
  logic [VECTORS*64-1:0] vector_write_data;

  assign unused_tables = ^{table_write, table_entry};

  zy_array_unit u_array (
      .clk_i, .clk_fast_i, .rst_i(rst), .table_write_i(table_write[1]), .table_entry_i(table_entry[18:0]),
      .command_valid_i(offered[ARRAY]), .command_i(g_queue[ARRAY].command), .command_ready_o(ready[ARRAY]),
      .done_o(done[ARRAY]),
      .gather_o(gather), .gather_addr_o(gather_addr), .gather_data_i(gather_data),
      .weight_read_o(weight_read), .weight_row_o(weight_row), .weights_i(weights),
      .write_o(array_write), .write_addr_o(array_write_addr), .write_data_o(array_write_data)
  );

  for (genvar n = 0; n < VECTORS; n++) begin : g_vector
    zy_vector_unit u_vector (
        .clk_i, .clk_fast_i, .rst_i(rst),
        .table_write_o(table_write[n*2+:2]), .table_entry_o(table_entry[n*19+:19]),
        .table_write_i(table_write[0]), .table_entry_i(table_entry[18:0]),
        .command_valid_i(offered[VECTOR+n]), .command_i(g_queue[VECTOR+n].command),
        .command_ready_o(ready[VECTOR+n]), .done_o(done[VECTOR+n]),
        .read_o(vector_read[n*2+:2]), .read_addr_o(vector_read_addr[n*2*ADDR+:2*ADDR]),
        .read_grant_i(vector_read_grant[n*2+:2]), .read_data_i(vector_read_data[n*128+:128]),
        .write_o(vector_write[n]), .write_addr_o(vector_write_addr[n*ADDR+:ADDR]),
        .write_data_o(vector_write_data[n*64+:64]), .write_grant_i(vector_write_grant[n])
    );
  end

  // Buffers.
  zy_activations #(.WRITERS(PLANES + VECTORS + 2), .READERS(2 * VECTORS + 1), .URGENT(PLANES)) u_activations (
      .clk_i, .rst_i(rst), .gather_i(gather), .gather_addr_i(gather_addr), .gather_data_o(gather_data),
      .write_i({load_activations, vector_write, array_write}),
      .write_addr_i({load_addr, vector_write_addr, array_write_addr}),
      .write_data_i({load_data, vector_write_data, array_write_data}),
      .write_grant_o({activations_grant, vector_write_grant, unused_array_grant}),
      .read_i({store_read, vector_read}), .read_addr_i({store_addr, vector_read_addr}),
      .read_grant_o({store_grant, vector_read_grant}), .read_data_o({store_data, vector_read_data})
  );

  zy_weights u_weights (
      .clk_i, .write_i(load_weights), .write_addr_i({load_addr[ADDR+:WEIGHT_ADDR], load_addr[0+:WEIGHT_ADDR]}),
      .write_data_i(load_data), .write_grant_o(weights_grant),
      .read_i(weight_read), .read_row_i(weight_row), .read_data_o(weights)
  );
endmodule
