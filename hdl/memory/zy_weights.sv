// The weight buffer. The array reads a row, a word for each output, and has it 2 cycles later.
// Both loaders write in the same cycle when one has an even address and the other an odd one.
module zy_weights #(
    parameter int ROW_BITS = zy_pkg::WEIGHT_ROW_BITS,
    parameter int OUTPUTS  = zy_pkg::OUTPUTS,
    parameter int ADDR     = ROW_BITS + $clog2(OUTPUTS)
) (
    input logic clk_i,

    input  logic [1:0]        write_i,
    input  logic [2*ADDR-1:0] write_addr_i,
    input  logic [2*64-1:0]   write_data_i,
    output logic [1:0]        write_grant_o,

    input  logic                  read_i,
    input  logic [ROW_BITS-1:0]   read_row_i,
    output logic [OUTPUTS*64-1:0] read_data_o
);
  localparam int COLUMN = $clog2(OUTPUTS);

  assign write_grant_o = {write_i[1] && !(write_i[0] && write_addr_i[0] == write_addr_i[ADDR]), write_i[0]};

  for (genvar parity = 0; parity < 2; parity++) begin : g_parity
    logic write_q, first_writer;
    logic [ADDR-1:0] addr_q;
    logic [63:0] data_q;

    assign first_writer = write_i[0] && write_addr_i[0] == 1'(parity);

    always_ff @(posedge clk_i) begin
      write_q <= first_writer || write_i[1] && write_addr_i[ADDR] == 1'(parity);
      addr_q  <= first_writer ? write_addr_i[0+:ADDR] : write_addr_i[ADDR+:ADDR];
      data_q  <= first_writer ? write_data_i[0+:64] : write_data_i[64+:64];
    end

    for (genvar column = parity; column < OUTPUTS; column += 2) begin : g_column
      logic [63:0] word;
      logic write;
      assign write = write_q && addr_q[COLUMN-1:0] == column;
      zy_ram #(64, 1 << ROW_BITS) u_ram (
          .clk_i,
          .write_i(write), .write_addr_i(addr_q[ADDR-1:COLUMN]),
          .write_data_i(data_q), .read_i, .read_addr_i(read_row_i), .read_data_o(word)
      );
      always_ff @(posedge clk_i) read_data_o[column*64+:64] <= word;
    end
  end
endmodule
