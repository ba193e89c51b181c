// Shift-RAM windowing: two rows of words pass through a line buffer, so that each new word completes
// a 3x3 window, two cycles later. Rows are at least three words long.
//
// A step brings the bottom row. With two_rows_i it brings the middle row too, as the first row of a
// plane must; with skip_rows_i the next window starts at this one's bottom row (stride 2).
module zy_window (
    input logic clk_i,

    input logic        valid_i,
    input logic        row_start_i,
    input logic        two_rows_i,
    input logic        skip_rows_i,
    input logic [63:0] middle_i,
    input logic [63:0] bottom_i,

    output logic [9*64-1:0] window_o  // row by row from the top left
);
  localparam int COLUMN = $clog2(zy_pkg::LINE_WORDS);

  logic [COLUMN-1:0] column, column_q;
  logic [63:0] middle_q, bottom_q, older, newer, middle;
  logic [3*64-1:0] entering;
  logic valid_q, two_rows_q;

  assign column = row_start_i ? '0 : column_q + 1'b1;
  assign middle = two_rows_q ? middle_q : newer;
  assign entering = {bottom_q, middle, older};

  zy_ram #(128, zy_pkg::LINE_WORDS) u_lines (
      .clk_i,
      .write_i(valid_q), .write_addr_i(column_q), .write_data_i({skip_rows_i ? bottom_q : middle, bottom_q}),
      .read_i(valid_i), .read_addr_i(column), .read_data_o({older, newer})
  );

  always_ff @(posedge clk_i) begin
    valid_q <= valid_i;
    if (valid_i) {column_q, middle_q, bottom_q, two_rows_q} <= {column, middle_i, bottom_i, two_rows_i};
    if (valid_q)
      for (int row = 0; row < 3; row++)
        window_o[row*192+:192] <= {entering[row*64+:64], window_o[row*192+64+:128]};
  end
endmodule
