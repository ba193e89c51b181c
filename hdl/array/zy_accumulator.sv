// Splits one pixel's packed result into its two dot products and accumulates both.
//
// The low product overflows into the high one. The high product's last two bits, worked out here
// from the operands, differ from the packed result's by just that overflow.
// packed_i comes 7 cycles after the operands, and the controls 9.
module zy_accumulator (
    input logic clk_i,

    input logic [63:0] pixel_i,
    input logic [63:0] high_weights_i,
    input logic [34:0] packed_i,

    input logic valid_i,
    input logic first_i,  // start new sums
    input logic shift_i,  // move the sums up a byte first: the next digits of a 16-bit product

    output logic [zy_pkg::SUM_BITS-1:0] low_o,
    output logic [zy_pkg::SUM_BITS-1:0] high_o
);
  localparam int SUM = zy_pkg::SUM_BITS;
  localparam logic [63:0] LAST_BITS = 64'h0101_0101_0101_0101;

  function automatic logic [1:0] dot_modulo_4(input logic [63:0] x, w);
    logic [63:0] ones, twos;
    ones = x & w & LAST_BITS;
    twos = (x >> 1 & w ^ x & w >> 1) & LAST_BITS;
    for (int span = 32; span >= 8; span /= 2) begin  // half adders, folding the bytes together
      twos = twos ^ twos >> span ^ ones & ones >> span;
      ones = ones ^ ones >> span;
    end
    dot_modulo_4 = {twos[0], ones[0]};
  endfunction

  function automatic logic [SUM-1:0] accumulated(input logic [SUM-1:0] sum, input logic signed [18:0] term,
                                                 input logic first, shift);
    accumulated = SUM'(term) + (first ? '0 : shift ? sum << 8 : sum);
  endfunction

  logic [1:0] high_bits;
  logic signed [1:0] overflow_q;
  logic [34:0] packed_q;
  logic signed [18:0] low_q, high_q;

  zy_delay #(2, 7) u_high_bits (
      .clk_i, .rst_i(1'b0), .data_i(dot_modulo_4(pixel_i, high_weights_i)), .data_o(high_bits)
  );

  always_ff @(posedge clk_i) begin
    packed_q   <= packed_i;
    overflow_q <= packed_i[17:16] - high_bits;
    low_q      <= {overflow_q[1], overflow_q, packed_q[15:0]} + 1'b1;
    high_q     <= packed_q[34:16] - 19'(overflow_q);
    if (valid_i) begin
      low_o  <= accumulated(low_o, low_q, first_i, shift_i);
      high_o <= accumulated(high_o, high_q, first_i, shift_i);
    end
  end
endmodule
