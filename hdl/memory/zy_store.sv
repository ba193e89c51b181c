// An AXI write master that copies whole words from the activation buffer to memory. A transfer is
// done at its last write response, so whatever waits for it reads the new data.
module zy_store (
    input logic clk_i,
    input logic rst_i,

    input logic [zy_pkg::REGIONS*32-1:0] region_base_i,
    input logic [zy_pkg::REGIONS*32-1:0] region_bytes_i,

    input  logic              command_valid_i,
    input  zy_pkg::transfer_t command_i,
    output logic              command_ready_o,
    output logic              done_o,

    output logic        m_axi_awvalid,
    input  logic        m_axi_awready,
    output logic [31:0] m_axi_awaddr,
    output logic [ 3:0] m_axi_awlen,
    output logic        m_axi_wvalid,
    input  logic        m_axi_wready,
    output logic [63:0] m_axi_wdata,
    output logic        m_axi_wlast,
    input  logic        m_axi_bvalid,  // always accepted
    input  logic [ 1:0] m_axi_bresp,

    output logic                         read_o,
    input  logic                         grant_i,
    output logic [zy_pkg::ADDR_BITS-1:0] addr_o,
    input  logic [63:0]                  data_i,

    input  logic halt_i,  // issue nothing more; bursts already begun still finish
    output logic quiet_o,
    output logic range_fault_o,
    output logic bus_fault_o
);
  localparam int ADDR = zy_pkg::ADDR_BITS;
  localparam int READ_LATENCY = 4;

  zy_pkg::transfer_t unused_command;
  logic issue, row_end, last_row, bursts_full, burst_valid, next_burst, closes_transfer;
  logic active_q, arrived, arrived_last, sent;
  logic [ADDR-1:0] chip, burst_addr;
  logic [3:0] len, burst_len, beats_left_q;
  logic [4:0] owed_q;  // words read from the buffer and not yet sent
  logic [2:0] unused_first_byte;
  logic unused_row_start, unused_beats_full, unused_closers_full, unused_closer_valid;

  zy_bursts #(1'b1) u_bursts (
      .clk_i, .rst_i, .region_base_i, .region_bytes_i, .command_valid_i, .command_i, .command_ready_o,
      .axi_valid_o(m_axi_awvalid), .axi_ready_i(m_axi_awready), .axi_addr_o(m_axi_awaddr), .axi_len_o(m_axi_awlen),
      .room_i(!bursts_full), .issue_o(issue), .command_o(unused_command), .chip_o(chip), .len_o(len),
      .first_byte_o(unused_first_byte), .row_start_o(unused_row_start), .row_end_o(row_end), .last_row_o(last_row),
      .retire_i(m_axi_bvalid), .halt_i, .quiet_o, .fault_o(range_fault_o)
  );

  zy_fifo #(ADDR + 4, 4) u_to_read (
      .clk_i, .rst_i, .push_i(issue), .data_i({chip, len}), .full_o(bursts_full),
      .pop_i(next_burst && burst_valid), .data_o({burst_addr, burst_len}), .valid_o(burst_valid)
  );

  zy_fifo #(1, 16) u_closers (
      .clk_i, .rst_i, .push_i(issue), .data_i(row_end && last_row), .full_o(unused_closers_full),
      .pop_i(m_axi_bvalid), .data_o(closes_transfer), .valid_o(unused_closer_valid)
  );

  assign read_o = active_q && !owed_q[4];
  assign next_burst = !active_q || grant_i && beats_left_q == 0;
  assign sent = m_axi_wvalid && m_axi_wready;

  always_ff @(posedge clk_i) begin
    if (grant_i) {addr_o, beats_left_q} <= {addr_o + 1'b1, beats_left_q - 1'b1};
    if (next_burst) {active_q, addr_o, beats_left_q} <= {burst_valid, burst_addr, burst_len};
    if (grant_i != sent) owed_q <= sent ? owed_q - 1'b1 : owed_q + 1'b1;
    done_o      <= m_axi_bvalid && closes_transfer;
    bus_fault_o <= m_axi_bvalid && m_axi_bresp != 0;
    if (rst_i) {active_q, owed_q, done_o, bus_fault_o} <= '0;
  end

  zy_delay #(2, READ_LATENCY) u_arrival (
      .clk_i, .rst_i, .data_i({grant_i, beats_left_q == 0}), .data_o({arrived, arrived_last})
  );

  zy_fifo #(65, 16) u_beats (
      .clk_i, .rst_i, .push_i(arrived), .data_i({arrived_last, data_i}), .full_o(unused_beats_full),
      .pop_i(sent), .data_o({m_axi_wlast, m_axi_wdata}), .valid_o(m_axi_wvalid)
  );
endmodule
