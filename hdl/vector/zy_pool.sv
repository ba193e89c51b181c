// Max pooling: each lane's largest value over a run of steps, 2 cycles after the last.
// For arg-max the steps are a pixel's planes, and every lane gives the first largest channel's
// number, 5 cycles after the last. Values are unsigned, so padding, which is zero, never wins.
module zy_pool (
    input logic clk_i,
    input logic rst_i,

    input logic       argmax_i,
    input logic [7:0] last_channel_i,

    input logic            valid_i,
    input logic            first_i,
    input logic            last_i,
    input logic [8*16-1:0] a_i,
    input logic [8*16-1:0] b_i,

    output logic            valid_o,
    output logic [8*16-1:0] values_o
);
  // A candidate is its value over its channel number inverted, so that the lower channel wins a tie.
  function automatic logic [23:0] better(input logic [23:0] one, other);
    better = one > other ? one : other;
  endfunction

  logic [4:0] plane_q;
  logic [4:0] last_q;
  logic valid_q, first_q;
  logic [8*24-1:0] candidates;
  logic [4*24-1:0] four_q;
  logic [2*24-1:0] two_q;
  logic [7:0] winner_q;

  assign valid_o = argmax_i ? last_q[4] : last_q[1];

  always_ff @(posedge clk_i) begin
    {valid_q, first_q} <= {valid_i, first_i};
    last_q <= rst_i ? '0 : {last_q[3:0], valid_i && last_i};
    if (valid_i) plane_q <= first_i ? '0 : plane_q + 1'b1;
    if (last_q[1]) for (int n = 0; n < 4; n++) four_q[n*24+:24] <= better(candidates[n*48+:24], candidates[n*48+24+:24]);
    if (last_q[2]) for (int n = 0; n < 2; n++) two_q[n*24+:24] <= better(four_q[n*48+:24], four_q[n*48+24+:24]);
    if (last_q[3]) winner_q <= 8'(~better(two_q[23:0], two_q[47:24]));
  end

  for (genvar lane = 0; lane < 8; lane++) begin : g_lane
    logic [15:0] a, b, pair_q, best_q;
    logic [4:0] best_plane_q;
    logic spare;  // a lane past the last channel

    assign {a, b} = {a_i[lane*16+:16], b_i[lane*16+:16]};
    assign spare = argmax_i && {plane_q, 3'(lane)} > last_channel_i;
    assign candidates[lane*24+:24] = {best_q, ~best_plane_q, 3'(7 - lane)};
    assign values_o[lane*16+:16] = argmax_i ? {winner_q, 8'b0} : best_q;

    always_ff @(posedge clk_i) begin
      if (valid_i) pair_q <= a > b ? a : b;
      if (valid_q && (first_q || !spare && pair_q > best_q)) {best_q, best_plane_q} <= {spare ? 16'b0 : pair_q, plane_q};
    end
  end
endmodule
