// Delays input n of a cascade by 1 + n / 2 core cycles. The DSPs' own registers add the odd halves.
module zy_skew #(
    parameter int WIDTH = 8
) (
    input  logic               clk_i,
    input  logic [8*WIDTH-1:0] data_i,
    output logic [8*WIDTH-1:0] data_o
);
  localparam int PAIR = 2 * WIDTH;

  logic [4*PAIR-1:0] one_q;
  logic [3*PAIR-1:0] two_q;
  logic [2*PAIR-1:0] three_q;
  logic [PAIR-1:0] four_q;

  always_ff @(posedge clk_i) begin
    one_q   <= data_i;
    two_q   <= one_q[4*PAIR-1:PAIR];
    three_q <= two_q[3*PAIR-1:PAIR];
    four_q  <= three_q[2*PAIR-1:PAIR];
  end

  assign data_o = {four_q, three_q[PAIR-1:0], two_q[PAIR-1:0], one_q[PAIR-1:0]};
endmodule
