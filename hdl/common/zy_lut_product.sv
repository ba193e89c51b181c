// The low WIDTH bits of an unsigned product, one enabled cycle later. It is written as a sum of
// rows so that it takes LUTs: the datapath has every DSP.
module zy_lut_product #(
    parameter int WIDTH       = 15,
    parameter int FACTOR_BITS = 11
) (
    input  logic                   clk_i,
    input  logic                   enable_i,
    input  logic [      WIDTH-1:0] value_i,
    input  logic [FACTOR_BITS-1:0] factor_i,
    output logic [      WIDTH-1:0] product_o
);
  function automatic logic [WIDTH-1:0] sum_of_rows(input logic [WIDTH-1:0] value,
                                                   input logic [FACTOR_BITS-1:0] factor);
    sum_of_rows = '0;
    for (int row = 0; row < FACTOR_BITS; row++)
      sum_of_rows = sum_of_rows + ((value << row) & {WIDTH{factor[row]}});
  endfunction

  always_ff @(posedge clk_i) if (enable_i) product_o <= sum_of_rows(value_i, factor_i);
endmodule
