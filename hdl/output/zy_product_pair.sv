// Two signed multiply-adds each core cycle on one DSP at the fast clock. The results come three
// cycles after the operands; the addend is given one cycle after them.
module zy_product_pair (
    input logic clk_i,
    input logic clk_fast_i,
    input logic first_half_i,

    input  logic [2*25-1:0] values_i,
    input  logic [2*18-1:0] multipliers_i,
    input  logic [    42:0] addend_i,
    output logic [2*43-1:0] results_o
);
  logic signed [24:0] value_q, value_q2;
  logic signed [17:0] multiplier_q, multiplier_q2;
  logic signed [42:0] product_q, addend_q, result_q, first_result_q;

  always_ff @(posedge clk_fast_i) begin
    value_q        <= first_half_i ? values_i[24:0] : values_i[49:25];
    multiplier_q   <= first_half_i ? multipliers_i[17:0] : multipliers_i[35:18];
    value_q2       <= value_q;
    multiplier_q2  <= multiplier_q;
    product_q      <= value_q2 * multiplier_q2;
    addend_q       <= addend_i;
    result_q       <= product_q + addend_q;
    first_result_q <= result_q;
  end

  always_ff @(posedge clk_i) results_o <= {result_q, first_result_q};
endmodule
