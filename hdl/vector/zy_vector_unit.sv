// Runs the layers that keep channels apart, a word of eight channels at a time:
//
//   walker -> operands -+-> window -> conv3x3 -+-> output stage -> writeback
//                       |          -> max3x3 --+
//                       +-> centre -> blend ---+
//                                  -> pool ----+
module zy_vector_unit (
    input logic clk_i,
    input logic clk_fast_i,
    input logic rst_i,

    // The first vector unit loads the tables of every output stage: bit 0 the vector units', bit 1 the array's.
    output logic [ 1:0] table_write_o,
    output logic [18:0] table_entry_o,
    input  logic        table_write_i,
    input  logic [18:0] table_entry_i,

    input  logic            command_valid_i,
    input  zy_pkg::vector_t command_i,
    output logic            command_ready_o,
    output logic            done_o,

    output logic [1:0]                     read_o,
    output logic [2*zy_pkg::ADDR_BITS-1:0] read_addr_o,
    input  logic [1:0]                     read_grant_i,
    input  logic [2*64-1:0]                read_data_i,

    output logic                         write_o,
    output logic [zy_pkg::ADDR_BITS-1:0] write_addr_o,
    output logic [63:0]                  write_data_o,
    input  logic                         write_grant_i
);
  localparam int ADDR = zy_pkg::ADDR_BITS;
  localparam int COORD = zy_pkg::COORD_BITS;
  localparam int SUM = zy_pkg::SUM_BITS;

  typedef struct packed {
    logic scales, weights, tap, low_half, first, last, row_start, first_row;
    logic [10:0] x_fraction;
    logic [11:0] y_weight;
  } step_t;

  zy_pkg::vector_t command;
  zy_pkg::operand_t a, b;
  zy_pkg::limits_t limits;
  step_t walked, step, step_q;
  logic advance, drained, dst_ready, dst_valid, conv_q, max_q, windowed, pool_q, unused;
  logic [1:0] used;
  logic [2*ADDR-1:0] base;
  logic [2*COORD-1:0] x, y;
  logic [ADDR-1:0] dst;
  logic [2*64-1:0] words;

  assign {b, a, limits} = {command.b, command.a, command.limits};
  assign windowed = conv_q || max_q;
  assign unused = ^{command, a, b, step_q};

  always_ff @(posedge clk_i) begin
    conv_q <= command.mode == zy_pkg::MODE_CONV3X3;
    pool_q <= command.mode == zy_pkg::MODE_MAX || command.mode == zy_pkg::MODE_ARGMAX;
    max_q  <= zy_pkg::COMPACT == 0 && command.mode == zy_pkg::MODE_MAX3X3;
    step_q <= step;
  end

  zy_tap_walker u_walker (
      .clk_i, .rst_i, .command_valid_i, .command_i, .command_ready_o, .command_o(command),
      .drained_i(drained), .done_o,
      .advance_i(advance), .used_o(used), .base_o(base), .x_o(x), .y_o(y),
      .scales_o(walked.scales), .weights_o(walked.weights), .tap_o(walked.tap), .low_half_o(walked.low_half),
      .first_o(walked.first), .last_o(walked.last), .row_start_o(walked.row_start), .first_row_o(walked.first_row),
      .x_fraction_o(walked.x_fraction), .y_weight_o(walked.y_weight),
      .dst_ready_i(dst_ready), .dst_valid_o(dst_valid), .dst_o(dst)
  );

  zy_operands #(31) u_operands (
      .clk_i, .rst_i, .operands_i({b, a}), .clamp_i(command.clamp),
      .advance_o(advance), .used_i(used), .base_i(base), .x_i(x), .y_i(y), .low_half_i(walked.low_half), .tag_i(walked),
      .read_o, .addr_o(read_addr_o), .grant_i(read_grant_i), .data_i(read_data_i),
      .words_o(words), .tag_o(step)
  );

  // 3x3 windows.
  logic [9*64-1:0] window;
  logic [8*20-1:0] conv_sums;
  logic [16*64-1:0] next_constants_q;  // eight leaks, then eight scales
  logic [8*64-1:0] conv_scales_q;
  logic [8*18-1:0] conv_leaks_q;
  logic [63:0] max_word;
  logic window_valid, window_last, conv_valid, max_valid;

  zy_window u_window (
      .clk_i, .valid_i(step.tap && windowed), .row_start_i(step.row_start),
      .two_rows_i(step.first_row || command.skip_rows), .skip_rows_i(command.skip_rows),
      .middle_i(words[63:0]), .bottom_i(words[127:64]), .window_o(window)
  );
  zy_delay #(2, 2) u_window_valid (.clk_i, .rst_i, .data_i({step.tap, step.last}), .data_o({window_valid, window_last}));
  zy_max3x3 u_max3x3 (
      .clk_i, .rst_i, .valid_i(window_valid && max_q), .emit_i(window_last),
      .column_i({window[8*64+:64], window[5*64+:64], window[2*64+:64]}), .valid_o(max_valid), .word_o(max_word)
  );
  zy_conv3x3 u_conv3x3 (
      .clk_i, .rst_i, .load_i(step.weights), .weights_i(words),
      .valid_i(window_valid && window_last && conv_q), .window_i(window), .valid_o(conv_valid), .sums_o(conv_sums)
  );

  always_ff @(posedge clk_i) begin
    if (step.scales) next_constants_q <= {words, next_constants_q[16*64-1:2*64]};
    // By a plane's first row, the sums of the plane before have all left.
    if (step.tap && step.first_row && conv_q) begin
      conv_scales_q <= next_constants_q[8*64+:8*64];
      for (int lane = 0; lane < 8; lane++) conv_leaks_q[lane*18+:18] <= next_constants_q[lane*64+:18];
    end
  end

  // Everything else.
  logic [8*17-1:0] a_values, b_values;
  logic [8*16-1:0] a_levels, b_levels, pool_values;
  logic [8*SUM-1:0] blend_sums;
  logic centred, blend_valid, pool_valid, entry_valid;
  logic [7:0] entry_q;

  assign entry_valid = step.tap && command.mode == zy_pkg::MODE_LOAD_TABLE;

  always_ff @(posedge clk_i) begin
    table_write_o <= entry_valid && !rst_i ? command.table_owner : '0;
    table_entry_o <= {limits.table_number, entry_q, words[7:0]};
    entry_q       <= rst_i ? '0 : entry_q + 8'(entry_valid);
  end

  assign centred = step_q.tap && !windowed && step_q.low_half == (a.wide || b.wide);
  for (genvar lane = 0; lane < 8; lane++) begin : g_level
    assign {a_levels[lane*16+:16], b_levels[lane*16+:16]} = {a_values[lane*17+:16], b_values[lane*17+:16]};
  end

  zy_centre u_centre_a (
      .clk_i, .valid_i(step.tap && !windowed), .low_half_i(step.low_half), .word_i(words[63:0]), .zero_i(a.zero),
      .values_o(a_values)
  );
  zy_centre u_centre_b (
      .clk_i, .valid_i(step.tap && !windowed), .low_half_i(step.low_half), .word_i(words[127:64]), .zero_i(b.zero),
      .values_o(b_values)
  );
  zy_blend u_blend (
      .clk_i, .rst_i, .mode_i(command.mode), .a_weight_i(a.weight), .b_weight_i(b.weight),
      .entry_valid_i(entry_valid && command.table_owner == 0), .entry_i(words[32:0]),
      .valid_i(centred && !pool_q), .first_i(step_q.first), .last_i(step_q.last),
      .x_fraction_i(step_q.x_fraction), .y_weight_i(step_q.y_weight), .a_i(a_values), .b_i(b_values),
      .valid_o(blend_valid), .sums_o(blend_sums)
  );
  zy_pool u_pool (
      .clk_i, .rst_i, .argmax_i(command.mode == zy_pkg::MODE_ARGMAX), .last_channel_i(command.last_channel),
      .valid_i(centred && pool_q), .first_i(step_q.first), .last_i(step_q.last), .a_i(a_levels), .b_i(b_levels),
      .valid_o(pool_valid), .values_o(pool_values)
  );

  logic [8*SUM-1:0] sums_q;
  logic [8*64-1:0] scales_q;
  logic [8*18-1:0] leaks_q;
  logic [8*16-1:0] values;
  logic sums_valid, sums_valid_q, values_valid;

  assign sums_valid = conv_valid || max_valid || blend_valid || pool_valid;

  always_ff @(posedge clk_i) begin
    sums_valid_q <= sums_valid && !rst_i;
    if (sums_valid) begin
      for (int lane = 0; lane < 8; lane++)
        sums_q[lane*SUM+:SUM] <= conv_q ? {{(SUM - 20) {conv_sums[lane*20+19]}}, conv_sums[lane*20+:20]}
                               : max_q  ? SUM'({max_word[lane*8+:8] ^ 8'h80, 8'b0})
                               : pool_q ? SUM'(pool_values[lane*16+:16]) : blend_sums[lane*SUM+:SUM];
      scales_q <= conv_q ? conv_scales_q : {8{command.multiplier, command.shift, SUM'(0)}};
      leaks_q  <= conv_q ? conv_leaks_q : {8{command.leak}};
    end
  end

  zy_output_stage #(8) u_output (
      .clk_i, .clk_fast_i, .rst_i, .table_write_i, .table_entry_i,
      .valid_i(sums_valid_q), .sums_i(sums_q), .scales_i(scales_q), .leaks_i(leaks_q), .limits_i(limits),
      .valid_o(values_valid), .values_o(values)
  );

  zy_writeback u_writeback (
      .clk_i, .rst_i,
      .wide_i(command.dst_wide), .discard_i(command.mode == zy_pkg::MODE_LOAD_TABLE),
      .plane_pitch_i(command.dst_plane_pitch),
      .dst_valid_i(dst_valid), .dst_ready_o(dst_ready), .dst_i(dst), .valid_i(values_valid), .values_i(values),
      .write_o, .grant_i(write_grant_i), .addr_o(write_addr_o), .data_o(write_data_o), .drained_o(drained)
  );
endmodule
