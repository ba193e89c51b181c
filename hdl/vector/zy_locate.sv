// The address of a pixel in a tile, three enabled cycles later. A pixel outside the tile is either
// clamped to the edge or not read at all, which makes it padding.
module zy_locate (
    input logic clk_i,
    input logic rst_i,
    input logic enable_i,

    input logic                          clamp_i,
    input logic [zy_pkg::COORD_BITS-2:0] last_x_i,
    input logic [zy_pkg::COORD_BITS-2:0] last_y_i,
    input logic [zy_pkg::ADDR_BITS-1:0]  row_pitch_i,

    input logic                          used_i,
    input logic [zy_pkg::ADDR_BITS-1:0]  base_i,
    input logic [zy_pkg::COORD_BITS-1:0] x_i,
    input logic [zy_pkg::COORD_BITS-1:0] y_i,

    output logic                         read_o,
    output logic                         again_o,  // the step before read this same word
    output logic [zy_pkg::ADDR_BITS-1:0] addr_o
);
  localparam int ADDR = zy_pkg::ADDR_BITS;
  localparam int SIZE = zy_pkg::COORD_BITS - 1;

  logic [SIZE-1:0] x_q, y_q, y_q2;
  logic [ADDR-1:0] base_q, column_q, column_q2, row;
  logic past_x, past_y, read_q, read_q2, same_row_q;

  assign past_x = x_i[SIZE-1:0] > last_x_i;
  assign past_y = y_i[SIZE-1:0] > last_y_i;

  zy_lut_product #(ADDR, SIZE) u_row (.clk_i, .enable_i, .value_i(row_pitch_i), .factor_i(y_q), .product_o(row));

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      x_q      <= x_i[SIZE] ? '0 : past_x ? last_x_i : x_i[SIZE-1:0];
      y_q      <= y_i[SIZE] ? '0 : past_y ? last_y_i : y_i[SIZE-1:0];
      base_q   <= base_i;
      read_q   <= used_i && (clamp_i || !(x_i[SIZE] || past_x || y_i[SIZE] || past_y));
      column_q <= base_q + ADDR'(x_q);
      read_q2  <= read_q;
      {column_q2, y_q2, same_row_q} <= {column_q, y_q, y_q == y_q2};
      again_o  <= read_o && same_row_q && column_q == column_q2;
      addr_o   <= column_q + row;
      read_o   <= read_q2;
    end
    if (rst_i) {read_q, read_q2, read_o} <= '0;
  end
endmodule
