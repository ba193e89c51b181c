// Block RAM with a port that only reads, for the array's gathers, and one that reads or writes.
// A read takes two cycles, the second in the block RAM's output register.
module zy_bank #(
    parameter int ROW_BITS = 6,
    parameter int WIDTH    = 64
) (
    input logic clk_i,

    input  logic                gather_i,
    input  logic [ROW_BITS-1:0] gather_row_i,
    output logic [   WIDTH-1:0] gather_data_o,

    input  logic                shared_i,
    input  logic                shared_write_i,
    input  logic [ROW_BITS-1:0] shared_row_i,
    input  logic [   WIDTH-1:0] shared_data_i,
    output logic [   WIDTH-1:0] shared_data_o
);
  (* ram_style = "block", no_rw_check *) logic [WIDTH-1:0] words[1<<ROW_BITS];
  logic [WIDTH-1:0] gather_q, shared_q;

  always_ff @(posedge clk_i) begin
    if (gather_i) gather_q <= words[gather_row_i];
    if (shared_i) begin
      if (shared_write_i) words[shared_row_i] <= shared_data_i;
      else shared_q <= words[shared_row_i];
    end
    gather_data_o <= gather_q;
    shared_data_o <= shared_q;
  end
endmodule
