// Weighted sums, on two DSPs a lane: each step adds a * weight + b * weight, and the sums come
// 5 cycles after the last. The mode chooses the operands:
//
//   SUM (average pooling), ADD   the command's two weights
//   BILINEAR                     weights from the sampling position
//   PRODUCT                      b * a
//   TABLE                        a table's value at a's high byte, and its slope times a's low byte
module zy_blend (
    input logic clk_i,
    input logic rst_i,

    input logic [3:0]  mode_i,
    input logic [23:0] a_weight_i,
    input logic [23:0] b_weight_i,

    // The table's 256 entries come in order: a slope of 17 bits over a value of 16.
    input logic        entry_valid_i,
    input logic [32:0] entry_i,

    input logic            valid_i,
    input logic            first_i,
    input logic            last_i,
    input logic [10:0]     x_fraction_i,
    input logic [11:0]     y_weight_i,
    input logic [8*17-1:0] a_i,
    input logic [8*17-1:0] b_i,

    output logic                          valid_o,
    output logic [8*zy_pkg::SUM_BITS-1:0] sums_o
);
  localparam int SUM = zy_pkg::SUM_BITS;

  logic table_mode, bilinear;
  logic [7:0] entry_q;
  logic [11:0] y_weight_q;
  logic [22:0] right_weight;
  logic [3:0] valid_q, first_q, last_q;
  logic signed [23:0] a_weight_q;

  assign table_mode = mode_i == zy_pkg::MODE_TABLE;
  assign bilinear = mode_i == zy_pkg::MODE_BILINEAR;

  zy_lut_product #(23, 11) u_right_weight (
      .clk_i, .enable_i(valid_i), .value_i(23'(y_weight_i)), .factor_i(x_fraction_i), .product_o(right_weight)
  );

  always_ff @(posedge clk_i) begin
    {valid_q, first_q, last_q} <= {valid_q[2:0], valid_i, first_q[2:0], first_i, last_q[2:0], last_i};
    valid_o    <= valid_q[3] && last_q[3];
    y_weight_q <= y_weight_i;
    a_weight_q <= bilinear ? {1'b0, {y_weight_q, 11'b0} - right_weight} : a_weight_i;
    if (entry_valid_i) entry_q <= entry_q + 1'b1;
    if (rst_i) {valid_q, valid_o, entry_q} <= '0;
  end

  for (genvar lane = 0; lane < 8; lane++) begin : g_lane
    logic signed [16:0] a_q, b_q, a_q2, b_q2, slope;
    logic signed [15:0] value;
    logic signed [23:0] b_weight_q;
    logic signed [SUM-1:0] a_product_q, b_product_q, term_q, sum_q;

    zy_ram #(33, zy_pkg::TABLE_SEGMENTS) u_table (
        .clk_i, .write_i(entry_valid_i), .write_addr_i(entry_q), .write_data_i(entry_i),
        .read_i(valid_i), .read_addr_i(a_i[lane*17+8+:8]), .read_data_o({slope, value})
    );

    always_ff @(posedge clk_i) begin
      if (valid_i) {a_q, b_q} <= {a_i[lane*17+:17], b_i[lane*17+:17]};
      if (valid_q[0]) begin
        a_q2 <= table_mode ? 17'(value) : a_q;
        b_q2 <= table_mode ? slope : b_q;
        b_weight_q <= table_mode ? 24'(a_q[7:0])
                    : mode_i == zy_pkg::MODE_PRODUCT ? 24'(a_q)
                    : bilinear ? 24'(right_weight) : b_weight_i;
      end
      if (valid_q[1]) begin
        a_product_q <= a_weight_q * a_q2;
        b_product_q <= b_weight_q * b_q2;
      end
      if (valid_q[2]) term_q <= a_product_q + b_product_q;
      if (valid_q[3]) sum_q <= term_q + (first_q[3] ? '0 : sum_q);
    end

    assign sums_o[lane*SUM+:SUM] = sum_q;
  end
endmodule
