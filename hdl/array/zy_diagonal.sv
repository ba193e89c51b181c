// Passes a row of weights on, a cycle later. A depthwise row holds eight steps instead, each a word
// for every eight outputs; a step's weight n goes to output n and input n, and the rest are zero.
module zy_diagonal #(
    parameter int OUTPUTS = zy_pkg::OUTPUTS
) (
    input logic clk_i,

    input  logic                  diagonal_i,
    input  logic [           2:0] step_i,
    input  logic [OUTPUTS*64-1:0] row_i,
    output logic [OUTPUTS*64-1:0] weights_o
);
  logic [OUTPUTS*8-1:0] steps[8], chosen;

  for (genvar step = 0; step < 8; step++) begin : g_step
    assign steps[step] = row_i[step*OUTPUTS*8+:OUTPUTS*8];
  end
  assign chosen = steps[step_i];

  always_ff @(posedge clk_i)
    for (int o = 0; o < OUTPUTS; o++)
      weights_o[o*64+:64] <= diagonal_i ? 64'(chosen[o*8+:8]) << o % 8 * 8 : row_i[o*64+:64];
endmodule
