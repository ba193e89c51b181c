// Maps 8-bit results through one of eight tables, two lanes to a block RAM, in 2 cycles.
// A write takes a lane's port, so tables are loaded only while nothing is being mapped.
module zy_lookup #(
    parameter int LANES = 8
) (
    input logic clk_i,

    input logic        write_i,
    input logic [10:0] write_addr_i,  // the table, over the value
    input logic [ 7:0] write_data_i,

    input  logic                mapped_i,  // else the values pass unchanged
    input  logic [         2:0] table_i,
    input  logic [LANES*16-1:0] values_i,
    output logic [LANES*16-1:0] values_o
);
  logic mapped;
  logic [LANES*16-1:0] values;

  zy_delay #(LANES * 16 + 1, 2) u_values (
      .clk_i, .rst_i(1'b0), .data_i({mapped_i, values_i}), .data_o({mapped, values})
  );

  for (genvar lane = 0; lane < LANES; lane += 2) begin : g_pair
    logic [7:0] first, second;
    zy_bank #(11, 8) u_tables (
        .clk_i,
        .gather_i(mapped_i), .gather_row_i({table_i, values_i[lane*16+:8]}), .gather_data_o(first),
        .shared_i(mapped_i || write_i), .shared_write_i(write_i), .shared_data_i(write_data_i),
        .shared_row_i(write_i ? write_addr_i : {table_i, values_i[lane*16+16+:8]}), .shared_data_o(second)
    );
    assign values_o[lane*16+:32] = mapped ? {values[lane*16+24+:8], second, values[lane*16+8+:8], first}
                                          : values[lane*16+:32];
  end
endmodule
