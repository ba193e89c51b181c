// Block RAM with a write port and a read port. A read takes one cycle; one that meets a write to
// the same address gives an undefined word.
module zy_ram #(
    parameter int WIDTH = 32,
    parameter int DEPTH = 256
) (
    input logic clk_i,

    input logic                     write_i,
    input logic [$clog2(DEPTH)-1:0] write_addr_i,
    input logic [        WIDTH-1:0] write_data_i,

    input  logic                     read_i,
    input  logic [$clog2(DEPTH)-1:0] read_addr_i,
    output logic [        WIDTH-1:0] read_data_o
);
  (* ram_style = "block", no_rw_check *) logic [WIDTH-1:0] words[DEPTH];

  always_ff @(posedge clk_i) begin
    if (write_i) words[write_addr_i] <= write_data_i;
    if (read_i) read_data_o <= words[read_addr_i];
  end
endmodule
