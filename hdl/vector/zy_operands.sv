// Reads each step's two words, waiting for their banks, and hands them on side by side with the
// step's tag. A word that is not read is the operand's zero point, and one that the step before
// read, such as a gate, is kept. Nothing after this stalls. A tag of zero is no step.
module zy_operands #(
    parameter int TAG = 8
) (
    input logic clk_i,
    input logic rst_i,

    input logic [2*zy_pkg::OPERAND_BITS-1:0] operands_i,
    input logic                              clamp_i,

    output logic                            advance_o,
    input  logic [1:0]                      used_i,
    input  logic [2*zy_pkg::ADDR_BITS-1:0]  base_i,
    input  logic [2*zy_pkg::COORD_BITS-1:0] x_i,
    input  logic [2*zy_pkg::COORD_BITS-1:0] y_i,
    input  logic                            low_half_i,
    input  logic [TAG-1:0]                  tag_i,

    output logic [1:0]                     read_o,
    output logic [2*zy_pkg::ADDR_BITS-1:0] addr_o,
    input  logic [1:0]                     grant_i,
    input  logic [2*64-1:0]                data_i,

    output logic [2*64-1:0] words_o,
    output logic [TAG-1:0]  tag_o
);
  localparam int ADDR = zy_pkg::ADDR_BITS;
  localparam int COORD = zy_pkg::COORD_BITS;
  localparam int READ_LATENCY = 4;

  logic [TAG:0] tag_q, tag_q2, tag_q3;
  logic [1:0] wanted, again, served_q, arrived, padded;
  logic low_half;

  assign read_o = wanted & ~again & ~served_q;
  assign advance_o = (read_o & ~grant_i) == 0;

  always_ff @(posedge clk_i) begin
    served_q <= advance_o ? '0 : served_q | grant_i;
    if (advance_o) {tag_q3, tag_q2, tag_q} <= {tag_q2, tag_q, low_half_i, tag_i};
    if (rst_i) {served_q, tag_q, tag_q2, tag_q3} <= '0;
  end

  zy_delay #(5, READ_LATENCY) u_arrival (
      .clk_i, .rst_i(1'b0), .data_i({grant_i, ~wanted, tag_q3[TAG]}), .data_o({arrived, padded, low_half})
  );
  zy_delay #(TAG, READ_LATENCY + 1) u_tag (
      .clk_i, .rst_i, .data_i(advance_o ? tag_q3[TAG-1:0] : {TAG{1'b0}}), .data_o(tag_o)
  );

  for (genvar n = 0; n < 2; n++) begin : g_operand
    zy_pkg::operand_t operand;
    logic [15:0] zero;
    logic unused;
    assign operand = operands_i[n*zy_pkg::OPERAND_BITS+:zy_pkg::OPERAND_BITS];
    assign unused = ^operand;

    zy_locate u_locate (
        .clk_i, .rst_i, .enable_i(advance_o), .clamp_i,
        .last_x_i(operand.last_x), .last_y_i(operand.last_y), .row_pitch_i(operand.row_pitch),
        .used_i(used_i[n]), .base_i(base_i[n*ADDR+:ADDR]), .x_i(x_i[n*COORD+:COORD]), .y_i(y_i[n*COORD+:COORD]),
        .read_o(wanted[n]), .again_o(again[n]), .addr_o(addr_o[n*ADDR+:ADDR])
    );

    assign zero = operand.zero;
    always_ff @(posedge clk_i)
      if (arrived[n]) words_o[n*64+:64] <= data_i[n*64+:64];
      else if (padded[n]) words_o[n*64+:64] <= {8{low_half ? zero[7:0] ^ 8'h80 : zero[15:8]}};
  end
endmodule
