// Tells the fast clock which half of the core cycle it is in, without using a clock as data.
// The output is right from the second core cycle on.
module zy_phase (
    input  logic clk_i,
    input  logic clk_fast_i,
    output logic first_half_o
);
  // No reset: either value will do, and a reset would stop the toggle.
  /* verilator lint_off PROCASSINIT */
  logic toggle_q = 1'b0;
  /* verilator lint_on PROCASSINIT */
  logic seen_q;

  always_ff @(posedge clk_i) toggle_q <= !toggle_q;

  always_ff @(posedge clk_fast_i) begin
    seen_q       <= toggle_q;
    first_half_o <= seen_q == toggle_q;
  end
endmodule
