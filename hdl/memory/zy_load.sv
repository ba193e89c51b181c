// An AXI read master that copies from memory into the activation or the weight buffer, a word a
// cycle. Its address side runs ahead, so one transfer's latency hides behind the one before.
module zy_load (
    input logic clk_i,
    input logic rst_i,

    input logic [zy_pkg::REGIONS*32-1:0] region_base_i,
    input logic [zy_pkg::REGIONS*32-1:0] region_bytes_i,

    input  logic              command_valid_i,
    input  zy_pkg::transfer_t command_i,
    output logic              command_ready_o,
    output logic              done_o,

    output logic        m_axi_arvalid,
    input  logic        m_axi_arready,
    output logic [31:0] m_axi_araddr,
    output logic [ 3:0] m_axi_arlen,
    input  logic        m_axi_rvalid,
    output logic        m_axi_rready,
    input  logic [63:0] m_axi_rdata,
    input  logic [ 1:0] m_axi_rresp,
    input  logic        m_axi_rlast,

    output logic                         write_activations_o,
    output logic                         write_weights_o,
    input  logic                         grant_i,
    output logic [zy_pkg::ADDR_BITS-1:0] addr_o,
    output logic [63:0]                  data_o,

    input  logic halt_i,  // issue nothing more, and throw away what is owed
    output logic quiet_o,
    output logic range_fault_o,
    output logic bus_fault_o
);
  localparam int ADDR = zy_pkg::ADDR_BITS;
  localparam int WORDS = zy_pkg::ROW_WORD_BITS;

  zy_pkg::transfer_t command;
  logic issue, row_start, last_row, rows_full, row_valid, row_ready, row_unsigned;
  logic beats_full, beat_taken, beat_valid, beat_ready, valid, row_end, to_weights, in_last_row;
  logic [ADDR-1:0] chip, row_addr;
  logic [WORDS-1:0] row_last_word;
  logic [2:0] first_byte, row_first_byte, row_last_pixel_byte;
  logic [1:0] row_tag;
  logic [63:0] beat;
  logic [3:0] unused_len;
  logic unused_row_end, unused;
  assign unused = ^command;

  assign m_axi_rready = !beats_full || halt_i;
  assign beat_taken = m_axi_rvalid && m_axi_rready;
  assign write_activations_o = valid && !to_weights;
  assign write_weights_o = valid && to_weights;

  zy_bursts #(1'b0) u_bursts (
      .clk_i, .rst_i, .region_base_i, .region_bytes_i, .command_valid_i, .command_i, .command_ready_o,
      .axi_valid_o(m_axi_arvalid), .axi_ready_i(m_axi_arready), .axi_addr_o(m_axi_araddr), .axi_len_o(m_axi_arlen),
      .room_i(!rows_full), .issue_o(issue), .command_o(command), .chip_o(chip), .len_o(unused_len),
      .first_byte_o(first_byte), .row_start_o(row_start), .row_end_o(unused_row_end), .last_row_o(last_row),
      .retire_i(beat_taken && m_axi_rlast), .halt_i, .quiet_o, .fault_o(range_fault_o)
  );

  zy_fifo #(ADDR + WORDS + 9, 16) u_rows (
      .clk_i, .rst_i,
      .push_i(issue && row_start), .full_o(rows_full),
      .data_i({chip, command.last_word, first_byte, command.last_pixel_byte, command.unsigned_bytes,
               command.to_weights, last_row}),
      .pop_i(row_valid && row_ready), .valid_o(row_valid),
      .data_o({row_addr, row_last_word, row_first_byte, row_last_pixel_byte, row_unsigned, row_tag})
  );

  zy_fifo #(64, 32) u_beats (
      .clk_i, .rst_i,
      .push_i(m_axi_rvalid && !beats_full), .data_i(m_axi_rdata), .full_o(beats_full),
      .pop_i(beat_valid && beat_ready), .data_o(beat), .valid_o(beat_valid)
  );

  zy_unpack #(2) u_unpack (
      .clk_i, .rst_i,
      .row_valid_i(row_valid), .row_ready_o(row_ready), .row_addr_i(row_addr), .row_last_word_i(row_last_word),
      .row_first_byte_i(row_first_byte), .row_last_pixel_byte_i(row_last_pixel_byte),
      .row_unsigned_i(row_unsigned), .row_tag_i(row_tag),
      .beat_valid_i(beat_valid), .beat_ready_o(beat_ready), .beat_i(beat),
      .valid_o(valid), .ready_i(grant_i), .addr_o, .word_o(data_o), .row_end_o(row_end),
      .tag_o({to_weights, in_last_row})
  );

  always_ff @(posedge clk_i) begin
    done_o      <= !rst_i && valid && grant_i && row_end && in_last_row;
    bus_fault_o <= !rst_i && beat_taken && m_axi_rresp != 0;
  end
endmodule
