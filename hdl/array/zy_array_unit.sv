// Runs convolution commands on the array: walker -> batcher -> stepper -> buffers -> array -> drain.
module zy_array_unit (
    input logic clk_i,
    input logic clk_fast_i,
    input logic rst_i,

    input logic        table_write_i,
    input logic [18:0] table_entry_i,

    input  logic          command_valid_i,
    input  zy_pkg::conv_t command_i,
    output logic          command_ready_o,
    output logic          done_o,

    output logic [zy_pkg::PIXELS-1:0]                   gather_o,
    output logic [zy_pkg::PIXELS*zy_pkg::ADDR_BITS-1:0] gather_addr_o,
    input  logic [zy_pkg::PIXELS*64-1:0]                gather_data_i,

    output logic                               weight_read_o,
    output logic [zy_pkg::WEIGHT_ROW_BITS-1:0] weight_row_o,
    input  logic [zy_pkg::OUTPUTS*64-1:0]      weights_i,

    output logic [zy_pkg::OUTPUTS/8-1:0]                   write_o,
    output logic [zy_pkg::OUTPUTS/8*zy_pkg::ADDR_BITS-1:0] write_addr_o,
    output logic [zy_pkg::OUTPUTS*8-1:0]                   write_data_o
);
  localparam int PIXELS = zy_pkg::PIXELS;
  localparam int OUTPUTS = zy_pkg::OUTPUTS;
  localparam int ADDR = zy_pkg::ADDR_BITS;
  localparam int COORD = zy_pkg::COORD_BITS;
  localparam int GATHER_LATENCY = 5;
  localparam int WEIGHT_LATENCY = 2;
  localparam int OPERAND_LATENCY = GATHER_LATENCY + 1;
  localparam int ARRAY_LATENCY = 10;

  zy_pkg::conv_t pixel_command, batch_command, step_command;
  logic pixel_valid, batcher_ready, drain_ready, group_end, command_end;
  logic [OUTPUTS/8-1:0] pixel_words;
  logic [ADDR-1:0] pixel_src, pixel_dst;
  logic [COORD-1:0] pixel_x, pixel_y;

  zy_pixel_walker u_walker (
      .clk_i, .rst_i, .command_valid_i, .command_i, .command_ready_o,
      .valid_o(pixel_valid), .ready_i(batcher_ready && drain_ready), .command_o(pixel_command),
      .src_o(pixel_src), .x_o(pixel_x), .y_o(pixel_y), .dst_o(pixel_dst),
      .words_o(pixel_words), .group_end_o(group_end), .command_end_o(command_end)
  );

  logic batch_valid, batch_ready, batch_group_start;
  logic [PIXELS*ADDR-1:0] batch_src;
  logic [PIXELS*COORD-1:0] batch_x, batch_y;
  logic [PIXELS-1:0] batch_used;

  zy_batcher u_batcher (
      .clk_i, .rst_i,
      .valid_i(pixel_valid && drain_ready), .ready_o(batcher_ready), .command_i(pixel_command),
      .src_i(pixel_src), .x_i(pixel_x), .y_i(pixel_y), .group_end_i(group_end),
      .valid_o(batch_valid), .ready_i(batch_ready), .command_o(batch_command),
      .src_o(batch_src), .x_o(batch_x), .y_o(batch_y), .used_o(batch_used), .group_start_o(batch_group_start)
  );

  logic scales_taken, step_scales, step_leaks, step_mac, step_first, step_shift, step_last, step_group_start;
  logic [zy_pkg::WEIGHT_ROW_BITS-1:0] step_row;
  logic [PIXELS-1:0] step_used;
  logic [63:0] step_pad;
  logic [2:0] step_in_row, row_step;
  logic step_diagonal, diagonal, unused_command;
  assign unused_command = ^step_command;

  zy_stepper u_stepper (
      .clk_i, .rst_i,
      .valid_i(batch_valid), .ready_o(batch_ready), .command_i(batch_command),
      .src_i(batch_src), .x_i(batch_x), .y_i(batch_y), .used_i(batch_used), .group_start_i(batch_group_start),
      .scales_taken_i(scales_taken), .scales_o(step_scales), .leaks_o(step_leaks), .mac_o(step_mac),
      .weight_row_o(step_row), .row_step_o(step_in_row), .diagonal_o(step_diagonal),
      .addr_o(gather_addr_o), .read_o(gather_o), .pad_o(step_pad),
      .first_o(step_first), .shift_o(step_shift), .last_o(step_last), .used_o(step_used),
      .group_start_o(step_group_start), .command_o(step_command)
  );

  logic [PIXELS-1:0] gathered, sums_used;
  logic [63:0] pad;
  logic [PIXELS*64-1:0] pixels_q;
  logic [OUTPUTS*64-1:0] weights;
  logic row_scales, row_leaks, mac, first, shift, sums_valid, sums_group_start;
  logic [PIXELS*OUTPUTS*zy_pkg::SUM_BITS-1:0] sums;

  zy_delay #(zy_pkg::WEIGHT_ROW_BITS + 1, OPERAND_LATENCY - WEIGHT_LATENCY - 1) u_weight_row (
      .clk_i, .rst_i(1'b0),
      .data_i({step_scales || step_leaks || step_mac, step_row}), .data_o({weight_read_o, weight_row_o})
  );
  zy_delay #(PIXELS, GATHER_LATENCY) u_gathered (.clk_i, .rst_i(1'b0), .data_i(gather_o), .data_o(gathered));
  zy_delay #(64, GATHER_LATENCY) u_pad (.clk_i, .rst_i(1'b0), .data_i(step_pad), .data_o(pad));
  zy_delay #(5, OPERAND_LATENCY) u_controls (
      .clk_i, .rst_i,
      .data_i({step_scales, step_leaks, step_mac, step_first, step_shift}),
      .data_o({row_scales, row_leaks, mac, first, shift})
  );
  zy_delay #(PIXELS + 2, OPERAND_LATENCY + ARRAY_LATENCY) u_batch (
      .clk_i, .rst_i,
      .data_i({step_last, step_group_start, step_used}), .data_o({sums_valid, sums_group_start, sums_used})
  );

  always_ff @(posedge clk_i)
    for (int p = 0; p < PIXELS; p++) pixels_q[p*64+:64] <= gathered[p] ? gather_data_i[p*64+:64] : pad;

  zy_delay #(4, OPERAND_LATENCY - 1) u_row_step (
      .clk_i, .rst_i(1'b0), .data_i({step_diagonal, step_in_row}), .data_o({diagonal, row_step})
  );
  zy_diagonal u_diagonal (.clk_i, .diagonal_i(diagonal), .step_i(row_step), .row_i(weights_i), .weights_o(weights));

  zy_mac_array u_array (
      .clk_i, .clk_fast_i,
      .valid_i(mac), .first_i(first), .shift_i(shift), .pixels_i(pixels_q), .weights_i(weights), .sums_o(sums)
  );

  zy_drain u_drain (
      .clk_i, .clk_fast_i, .rst_i, .table_write_i, .table_entry_i,
      .pixel_valid_i(pixel_valid && batcher_ready), .pixel_ready_o(drain_ready), .pixel_dst_i(pixel_dst),
      .pixel_planes_i(pixel_words), .pixel_last_i(command_end),
      .settings_i(step_scales), .limits_i(step_command.limits), .wide_i(step_command.dst_wide),
      .plane_pitch_i(step_command.dst_plane_pitch), .word_step_i(step_command.dst_word_step),
      .scales_i(row_scales), .leaks_i(row_leaks), .row_i(weights), .scales_taken_o(scales_taken),
      .batch_i(sums_valid), .group_start_i(sums_group_start), .used_i(sums_used), .sums_i(sums),
      .write_o, .addr_o(write_addr_o), .data_o(write_data_o), .done_o
  );
endmodule
