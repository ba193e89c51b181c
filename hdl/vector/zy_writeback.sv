// Holds the vector unit's results until their banks are free. A destination is booked before its
// operands are read and kept until it is written, so a result always finds room.
module zy_writeback (
    input logic clk_i,
    input logic rst_i,

    input logic                         wide_i,
    input logic                         discard_i,
    input logic [zy_pkg::ADDR_BITS-1:0] plane_pitch_i,

    input  logic                         dst_valid_i,
    output logic                         dst_ready_o,
    input  logic [zy_pkg::ADDR_BITS-1:0] dst_i,

    input logic            valid_i,
    input logic [8*16-1:0] values_i,

    output logic                         write_o,
    input  logic                         grant_i,
    output logic [zy_pkg::ADDR_BITS-1:0] addr_o,
    output logic [63:0]                  data_o,
    output logic                         drained_o
);
  localparam int DEPTH = 64;

  logic [zy_pkg::ADDR_BITS-1:0] dst;
  logic [8*16-1:0] values;
  logic full, booked, waiting, take, pop, low_half_q, unused_full;

  assign dst_ready_o = !full;
  assign take = waiting && (!write_o || grant_i);
  assign pop = take && low_half_q == wide_i;
  assign drained_o = !booked && !write_o;

  zy_fifo #(zy_pkg::ADDR_BITS, DEPTH) u_destinations (
      .clk_i, .rst_i, .push_i(dst_valid_i), .data_i(dst_i), .full_o(full), .pop_i(pop), .data_o(dst), .valid_o(booked)
  );
  zy_fifo #(8 * 16, DEPTH) u_results (
      .clk_i, .rst_i, .push_i(valid_i), .data_i(values_i), .full_o(unused_full),
      .pop_i(pop), .data_o(values), .valid_o(waiting)
  );

  always_ff @(posedge clk_i) begin
    if (grant_i) write_o <= 1'b0;
    if (take) begin
      write_o    <= !discard_i;
      low_half_q <= !pop;
      addr_o     <= dst + (low_half_q ? plane_pitch_i : '0);
      for (int lane = 0; lane < 8; lane++)
        data_o[lane*8+:8] <= !pop ? values[lane*16+8+:8] : values[lane*16+:8] ^ {low_half_q, 7'b0};
    end
    if (rst_i) {write_o, low_half_q} <= '0;
  end
endmodule
