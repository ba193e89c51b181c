// Takes a finished batch off the array and writes it through the output stage, a pixel a cycle
// (a 16-bit pixel takes two). It never stalls: its writes have first call on the banks.
module zy_drain #(
    parameter int PIXELS  = zy_pkg::PIXELS,
    parameter int OUTPUTS = zy_pkg::OUTPUTS
) (
    input logic clk_i,
    input logic clk_fast_i,
    input logic rst_i,

    input logic        table_write_i,
    input logic [18:0] table_entry_i,

    // Each pixel's destination, in order, well ahead of its sums.
    input  logic                         pixel_valid_i,
    output logic                         pixel_ready_o,
    input  logic [zy_pkg::ADDR_BITS-1:0] pixel_dst_i,
    input  logic [OUTPUTS/8-1:0]         pixel_planes_i,
    input  logic                         pixel_last_i,

    // The next group's settings, held until its first batch arrives.
    input  logic                         settings_i,
    input  zy_pkg::limits_t              limits_i,
    input  logic                         wide_i,
    input  logic [zy_pkg::ADDR_BITS-1:0] plane_pitch_i,  // from a high byte to its low one
    input  logic [zy_pkg::ADDR_BITS-1:0] word_step_i,    // from each eight outputs to the next
    input  logic                         scales_i,
    input  logic                         leaks_i,
    input  logic [OUTPUTS*64-1:0]        row_i,
    output logic                         scales_taken_o,

    input logic                                       batch_i,
    input logic                                       group_start_i,
    input logic [PIXELS-1:0]                          used_i,
    input logic [PIXELS*OUTPUTS*zy_pkg::SUM_BITS-1:0] sums_i,

    output logic [OUTPUTS/8-1:0]                   write_o,
    output logic [OUTPUTS/8*zy_pkg::ADDR_BITS-1:0] addr_o,
    output logic [OUTPUTS*8-1:0]                   data_o,
    output logic                                   done_o
);
  localparam int ADDR = zy_pkg::ADDR_BITS;
  localparam int PLANES = OUTPUTS / 8;
  localparam int PIXEL_SUMS = OUTPUTS * zy_pkg::SUM_BITS;
  localparam int OUTPUT_LATENCY = 10;

  zy_pkg::limits_t next_limits_q, limits_q;
  logic [OUTPUTS*64-1:0] next_scales_q, scales_q;
  logic [OUTPUTS*18-1:0] next_leaks_q, leaks_q;
  logic [ADDR-1:0] next_pitch_q, pitch_q, next_step_q, step_q;
  logic next_wide_q, wide_q;

  logic [PIXELS*PIXEL_SUMS-1:0] held_q;
  logic [PIXEL_SUMS-1:0] held[PIXELS], sums_q;
  logic [PIXELS-1:0] left_q;
  logic [$clog2(PIXELS)-1:0] pixel_q;
  logic low_half_q, pixel_done, valid_q, full, unused_queued;

  logic [ADDR-1:0] dst, dst_late, step_late;
  logic [PLANES-1:0] planes, planes_late;
  logic last, last_late, low_half_late, high_half_late, valid_late;
  logic [OUTPUTS*16-1:0] values;

  assign pixel_done = left_q[0] && low_half_q == wide_q;
  assign pixel_ready_o = !full;

  for (genvar p = 0; p < PIXELS; p++) begin : g_held
    assign held[p] = held_q[p*PIXEL_SUMS+:PIXEL_SUMS];
  end

  zy_fifo #(ADDR + PLANES + 1, 1 << $clog2(4 * PIXELS + 24)) u_destinations (
      .clk_i, .rst_i,
      .push_i(pixel_valid_i && !full), .data_i({pixel_dst_i, pixel_planes_i, pixel_last_i}), .full_o(full),
      .pop_i(pixel_done), .data_o({dst, planes, last}), .valid_o(unused_queued)
  );

  always_ff @(posedge clk_i) begin
    if (settings_i) {next_limits_q, next_wide_q, next_pitch_q, next_step_q} <= {limits_i, wide_i, plane_pitch_i, word_step_i};
    if (scales_i) next_scales_q <= row_i;
    if (leaks_i) for (int o = 0; o < OUTPUTS; o++) next_leaks_q[o*18+:18] <= row_i[o*64+:18];
    if (batch_i && group_start_i) {wide_q, pitch_q, step_q} <= {next_wide_q, next_pitch_q, next_step_q};
    // A cycle later, since the last group's last pixel is then still on its way in.
    if (scales_taken_o) {limits_q, scales_q, leaks_q} <= {next_limits_q, next_scales_q, next_leaks_q};
  end

  always_ff @(posedge clk_i) begin
    scales_taken_o <= batch_i && group_start_i;
    valid_q        <= left_q[0];
    if (left_q[0]) begin
      sums_q <= held[pixel_q];
      low_half_q <= !pixel_done;
    end
    if (pixel_done) {left_q, pixel_q} <= {left_q >> 1, pixel_q + 1'b1};
    if (batch_i) begin
      held_q <= sums_i;
      left_q <= used_i;
      {pixel_q, low_half_q} <= '0;
    end
    if (rst_i) {left_q, valid_q, scales_taken_o} <= '0;
  end

  zy_output_stage #(OUTPUTS) u_output (
      .clk_i, .clk_fast_i, .rst_i, .table_write_i, .table_entry_i,
      .valid_i(valid_q), .sums_i(sums_q), .scales_i(scales_q), .leaks_i(leaks_q), .limits_i(limits_q),
      .valid_o(valid_late), .values_o(values)
  );

  zy_delay #(2 * ADDR + PLANES + 3, OUTPUT_LATENCY + 1) u_destination (
      .clk_i, .rst_i(1'b0),
      .data_i({dst + (low_half_q ? pitch_q : '0), step_q, planes, last && pixel_done,
               low_half_q, wide_q && !low_half_q}),
      .data_o({dst_late, step_late, planes_late, last_late, low_half_late, high_half_late})
  );

  always_ff @(posedge clk_i) begin
    write_o <= valid_late && !rst_i ? planes_late : '0;
    done_o  <= valid_late && !rst_i && last_late;
    if (valid_late) begin
      for (int plane = 0; plane < PLANES; plane++)
        addr_o[plane*ADDR+:ADDR] <= dst_late + (plane[0] ? step_late : '0) + (plane[1] ? step_late << 1 : '0);
      // A low byte is stored less 128, so that the array can take it as signed.
      for (int o = 0; o < OUTPUTS; o++)
        data_o[o*8+:8] <= high_half_late ? values[o*16+8+:8] : values[o*16+:8] ^ {low_half_late, 7'b0};
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i)
    if (!rst_i && batch_i && left_q[0] && !(pixel_done && !left_q[1]))
      $fatal(1, "%m: a batch arrived before the last had left");
`endif
endmodule
