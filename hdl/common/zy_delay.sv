// Delays a signal by CYCLES, which may be zero. Tie rst_i low for data that needs no reset.
module zy_delay #(
    parameter int WIDTH  = 8,
    parameter int CYCLES = 3
) (
    input  logic             clk_i,
    input  logic             rst_i,
    input  logic [WIDTH-1:0] data_i,
    output logic [WIDTH-1:0] data_o
);
  if (CYCLES == 0) begin : g_wire
    logic unused;
    assign unused = clk_i ^ rst_i;
    assign data_o = data_i;
  end else begin : g_line
    logic [CYCLES*WIDTH-1:0] line_q;
    always_ff @(posedge clk_i) line_q <= rst_i ? '0 : (CYCLES * WIDTH)'({line_q, data_i});
    assign data_o = line_q[(CYCLES-1)*WIDTH+:WIDTH];
  end
endmodule
