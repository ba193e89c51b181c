// Steps a batch of pixels through its taps, one a cycle: planes, then across the kernel, then down
// it, then again for each further pair of digits of 16-bit operands, highest first.
// The first batch of a group starts by reading the group's scales, and its leaks if it has any.
module zy_stepper #(
    parameter int PIXELS = zy_pkg::PIXELS
) (
    input logic clk_i,
    input logic rst_i,

    input  logic                                 valid_i,
    output logic                                 ready_o,
    input  zy_pkg::conv_t                        command_i,
    input  logic [PIXELS*zy_pkg::ADDR_BITS-1:0]  src_i,
    input  logic [PIXELS*zy_pkg::COORD_BITS-1:0] x_i,
    input  logic [PIXELS*zy_pkg::COORD_BITS-1:0] y_i,
    input  logic [PIXELS-1:0]                    used_i,
    input  logic                                 group_start_i,
    input  logic                                 scales_taken_i,  // the drain has room for more scales

    output logic                                scales_o,
    output logic                                leaks_o,
    output logic                                mac_o,
    output logic [zy_pkg::WEIGHT_ROW_BITS-1:0]  weight_row_o,
    output logic [2:0]                          row_step_o,
    output logic                                diagonal_o,
    output logic [PIXELS*zy_pkg::ADDR_BITS-1:0] addr_o,
    output logic [PIXELS-1:0]                   read_o,  // the others read padding
    output logic [63:0]                         pad_o,
    output logic                                first_o,
    output logic                                shift_o,
    output logic                                last_o,
    output logic [PIXELS-1:0]                   used_o,
    output logic                                group_start_o,
    output zy_pkg::conv_t                       command_o  // holds in the cycle of scales_o
);
  localparam int ADDR = zy_pkg::ADDR_BITS;
  localparam int COORD = zy_pkg::COORD_BITS;
  localparam int ROW = zy_pkg::WEIGHT_ROW_BITS;

  typedef enum logic [1:0] {Idle, Scales, Leaks, Mac} state_e;
  state_e state_q, state_d;

  zy_pkg::limits_t limits, next_limits;
  logic [PIXELS*ADDR-1:0] src_q;
  logic [PIXELS*COORD-1:0] x_q, y_q;
  logic [PIXELS-1:0] used_q;
  logic [2*PIXELS-1:0] draining_q;  // a bit for each cycle that the last batch still needs the drain
  logic [COORD-2:0] planes_left_q;
  logic [zy_pkg::KERNEL_BITS-1:0] kx_q, ky_q;
  logic [COORD-1:0] dx_q, dy_q;
  logic [ADDR-1:0] offset_q, tap_offset_q, row_offset_q, next_tap, next_row, pass_offset;
  logic [ROW+2:0] row_q, first_row_q;  // in eighths: a depthwise row holds eight steps
  logic low_src_q, low_weights_q, first_q, shift_q, group_start_q, scales_held_q;
  logic tap_end_q, row_end, pass_end, weights_left, last, step, take, leaky, unused;

  assign limits = command_o.limits;
  assign next_limits = command_i.limits;
  assign unused = ^{limits, next_limits};
  assign leaky = limits.leaky;
  assign row_end = tap_end_q && kx_q == 0;
  assign pass_end = row_end && ky_q == 0;
  assign weights_left = command_o.weights_wide && !low_weights_q;
  assign last = pass_end && !weights_left && low_src_q == command_o.src_wide;
  assign step = state_q == Mac && !(last && draining_q[1]);
  assign ready_o = state_q == Idle || step && last;
  assign take = valid_i && ready_o;

  assign next_tap = tap_offset_q + ADDR'(command_o.dilation_x);
  assign next_row = row_offset_q + command_o.src_tap_row_step;
  assign pass_offset = low_src_q || !weights_left ? command_o.src_plane_pitch : '0;

  always_comb begin
    state_d = state_q;
    case (state_q)
      Scales: if (!scales_held_q) state_d = state_e'(leaky ? Leaks : Mac);
      Leaks: state_d = Mac;
      default: if (ready_o) state_d = state_e'(!valid_i ? Idle : group_start_i ? Scales : Mac);
    endcase
  end

  always_ff @(posedge clk_i) begin
    state_q  <= state_d;
    scales_o <= state_q == Scales && !scales_held_q;
    leaks_o  <= state_q == Leaks;
    mac_o    <= step;
    last_o   <= step && last;
    if (scales_taken_i) scales_held_q <= 1'b0;
    if (state_q == Scales && !scales_held_q) scales_held_q <= 1'b1;
    draining_q <= draining_q >> 1;
    if (step && last)
      for (int n = 0; n < 2 * PIXELS; n++)
        draining_q[n] <= command_o.dst_wide ? used_q[n/2] : n < PIXELS && used_q[n%PIXELS];
    if (rst_i) begin
      state_q <= Idle;
      {scales_o, leaks_o, mac_o, last_o, scales_held_q, draining_q} <= '0;
    end
  end

  always_ff @(posedge clk_i)
    if (take) begin
      command_o <= command_i;
      {src_q, x_q, y_q, used_q, group_start_q} <= {src_i, x_i, y_i, used_i, group_start_i};
      {planes_left_q, kx_q, ky_q} <= {command_i.last_plane, command_i.last_kx, command_i.last_ky};
      tap_end_q <= command_i.last_plane == 0;
      {dx_q, dy_q, offset_q, tap_offset_q, row_offset_q, low_src_q, low_weights_q, shift_q} <= '0;
      first_q <= 1'b1;
      {row_q, first_row_q} <= {2{command_i.weights + ROW'({next_limits.leaky, !next_limits.leaky}), 3'b0}};
    end else if (step) begin
      first_q       <= 1'b0;
      shift_q       <= 1'b0;
      row_q         <= row_q + (ROW + 3)'(command_o.diagonal ? 1 : 8);
      planes_left_q <= tap_end_q ? command_o.last_plane : planes_left_q - 1'b1;
      tap_end_q     <= tap_end_q ? command_o.last_plane == 0 : planes_left_q == 1;
      if (!tap_end_q) begin
        offset_q <= offset_q + (command_o.src_plane_pitch << command_o.src_wide);
      end else if (!row_end) begin
        kx_q <= kx_q - 1'b1;
        dx_q <= dx_q + COORD'(command_o.dilation_x);
        {offset_q, tap_offset_q} <= {2{next_tap}};
      end else if (!pass_end) begin
        {kx_q, dx_q} <= {command_o.last_kx, COORD'(0)};
        ky_q <= ky_q - 1'b1;
        dy_q <= dy_q + COORD'(command_o.dilation_y);
        {offset_q, tap_offset_q, row_offset_q} <= {3{next_row}};
      end else begin
        {kx_q, ky_q, dx_q, dy_q} <= {command_o.last_kx, command_o.last_ky, (2 * COORD)'(0)};
        {offset_q, tap_offset_q, row_offset_q} <= {3{pass_offset}};
        low_weights_q <= weights_left;
        low_src_q     <= low_src_q || !weights_left;
        // High by low and low by high weigh the same, so no shift comes between them.
        shift_q       <= weights_left || !command_o.weights_wide;
        if (!weights_left) row_q <= first_row_q;
      end
    end

  always_ff @(posedge clk_i) begin
    weight_row_o <= state_q == Mac ? row_q[ROW+2:3] : command_o.weights + ROW'(state_q == Leaks);
    {diagonal_o, row_step_o} <= {state_q == Mac && command_o.diagonal, row_q[2:0]};
    pad_o <= low_src_q ? {8{command_o.pad_low}} : command_o.pad;
    {first_o, shift_o, used_o, group_start_o} <= {first_q, shift_q, used_q, group_start_q};
    for (int p = 0; p < PIXELS; p++) begin
      addr_o[p*ADDR+:ADDR] <= src_q[p*ADDR+:ADDR] + offset_q;
      // A negative coordinate compares as a large one.
      read_o[p] <= step && used_q[p] && x_q[p*COORD+:COORD] + dx_q < command_o.src_width
                                     && y_q[p*COORD+:COORD] + dy_q < command_o.src_height;
    end
  end
endmodule
