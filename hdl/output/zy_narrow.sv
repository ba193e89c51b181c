// One lane's way from a sum to the operands of its scaling product, in four cycles: add the bias,
// shift, saturate, and choose the multiplier by the sign.
module zy_narrow (
    input logic clk_i,

    input logic                                    valid_i,
    input logic           [zy_pkg::SUM_BITS-1:0]   sum_i,
    input zy_pkg::scale_t                          scale_i,
    input logic                                    leaky_i,
    input logic           [                17:0]   leak_i,

    output logic [24:0] value_o,
    output logic [17:0] multiplier_o
);
  logic [39:0] biased_q, coarse_q;
  logic [27:0] finer_q;
  logic [5:0] shift_q;
  logic [3:0] shift_q2;
  logic [1:0] shift_q3;
  logic [17:0] multiplier_q, leak_q, multiplier_q2, multiplier_q3;
  logic leaky_q, negative_q2, negative_q3, overflow_q2, overflow_q3;
  logic [2:0] valid_q;

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[1:0], valid_i};
    if (valid_i) begin
      biased_q     <= sum_i + scale_i.bias;
      shift_q      <= scale_i.shift;
      multiplier_q <= scale_i.multiplier;
      leak_q       <= leak_i;
      leaky_q      <= leaky_i;
    end
    if (valid_q[0]) begin
      coarse_q      <= 40'($signed({biased_q, 16'b0}) >>> {shift_q[5:4], 4'b0});
      overflow_q2   <= shift_q[5:4] == 0 && biased_q[38:24] != {15{biased_q[39]}};
      negative_q2   <= biased_q[39];
      shift_q2      <= shift_q[3:0];
      multiplier_q2 <= leaky_q && biased_q[39] ? leak_q : multiplier_q;
    end
    if (valid_q[1]) begin
      finer_q       <= 28'(coarse_q >> {shift_q2[3:2], 2'b0});
      shift_q3      <= shift_q2[1:0];
      overflow_q3   <= overflow_q2 || |((coarse_q[39:24] ^ {16{negative_q2}}) & (16'hFFFF << shift_q2));
      negative_q3   <= negative_q2;
      multiplier_q3 <= multiplier_q2;
    end
    if (valid_q[2]) begin
      value_o      <= overflow_q3 ? {negative_q3, {24{!negative_q3}}} : 25'(finer_q >> shift_q3);
      multiplier_o <= multiplier_q3;
    end
  end
endmodule
