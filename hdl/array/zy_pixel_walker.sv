// Walks a convolution's output pixels, one a cycle: along rows, down the tile, then again for each
// group of output channels. A pixel carries where its first tap lies and where its result goes.
module zy_pixel_walker (
    input logic clk_i,
    input logic rst_i,

    input  logic          command_valid_i,
    input  zy_pkg::conv_t command_i,
    output logic          command_ready_o,

    output logic                          valid_o,
    input  logic                          ready_i,
    output zy_pkg::conv_t                 command_o,  // with `weights` moved on to this group's rows
    output logic [zy_pkg::ADDR_BITS-1:0]  src_o,
    output logic [zy_pkg::COORD_BITS-1:0] x_o,
    output logic [zy_pkg::COORD_BITS-1:0] y_o,
    output logic [zy_pkg::ADDR_BITS-1:0]  dst_o,
    output logic [zy_pkg::OUTPUTS/8-1:0]  words_o,  // which eights of the outputs exist
    output logic                          group_end_o,
    output logic                          command_end_o
);
  localparam int ADDR = zy_pkg::ADDR_BITS;
  localparam int COORD = zy_pkg::COORD_BITS;

  logic [COORD-2:0] columns_left_q, rows_left_q;
  logic [ADDR-1:0] src_row_q, dst_row_q, next_src_row, next_dst_row, next_src, next_dst;
  logic row_end, last_group;

  // The command's own src, dst, weights and last_group fields count the groups.
  assign row_end = columns_left_q == 0;
  assign group_end_o = row_end && rows_left_q == 0;
  assign last_group = command_o.last_group == 0;
  assign command_end_o = group_end_o && last_group;
  // A depthwise group's words are rows of one plane, so there it is the last row that may be short.
  assign words_o = (command_o.diagonal ? rows_left_q == 0 : last_group) ? command_o.last_words : command_o.words;
  assign command_ready_o = !valid_o;

  assign next_src_row = src_row_q + command_o.src_row_step;
  assign next_dst_row = dst_row_q + command_o.dst_row_pitch;
  assign next_src = command_o.src + command_o.src_group_step;
  assign next_dst = command_o.dst + command_o.dst_group_step;

  always_ff @(posedge clk_i) begin
    if (!valid_o) begin
      valid_o                       <= command_valid_i;
      command_o                     <= command_i;
      {src_o, src_row_q}            <= {2{command_i.src}};
      {dst_o, dst_row_q}            <= {2{command_i.dst}};
      {x_o, y_o}                    <= {command_i.src_x, command_i.src_y};
      {columns_left_q, rows_left_q} <= {command_i.last_x, command_i.last_y};
    end else if (ready_i) begin
      columns_left_q <= row_end ? command_o.last_x : columns_left_q - 1'b1;
      x_o            <= row_end ? command_o.src_x : x_o + COORD'(command_o.stride_x);
      if (!row_end) begin
        src_o <= src_o + ADDR'(command_o.stride_x);
        dst_o <= dst_o + 1'b1;
      end else if (!group_end_o) begin
        rows_left_q        <= rows_left_q - 1'b1;
        y_o                <= y_o + COORD'(command_o.stride_y);
        {src_o, src_row_q} <= {2{next_src_row}};
        {dst_o, dst_row_q} <= {2{next_dst_row}};
      end else begin
        valid_o              <= !last_group;
        rows_left_q          <= command_o.last_y;
        y_o                  <= command_o.src_y;
        {src_o, src_row_q}   <= {2{next_src}};
        {dst_o, dst_row_q}   <= {2{next_dst}};
        command_o.src        <= next_src;
        command_o.dst        <= next_dst;
        command_o.weights    <= command_o.weights + command_o.group_rows;
        command_o.last_group <= command_o.last_group - 1'b1;
      end
    end
    if (rst_i) valid_o <= 1'b0;
  end
endmodule
