// Walks a vector command: planes, rows, columns, then a pixel's taps. A step reads two words, A and
// B: neighbours in a row for a window, in a column for the 3x3 modes, or the same place in two tensors.
// 16-bit operands take a step for their high bytes and another for their low ones.
//
// The 3x3 modes walk their input, not their output. A plane starts with any constants, then a row that
// only fills the line buffer; a row's first two columns give no result.
module zy_tap_walker (
    input logic clk_i,
    input logic rst_i,

    input  logic            command_valid_i,
    input  zy_pkg::vector_t command_i,
    output logic            command_ready_o,
    output zy_pkg::vector_t command_o,  // holds until done_o
    input  logic            drained_i,
    output logic            done_o,

    // The step. It moves on, and counts, only in a cycle with advance_i.
    input  logic                            advance_i,
    output logic [1:0]                      used_o,  // for A, and for B
    output logic [2*zy_pkg::ADDR_BITS-1:0]  base_o,
    output logic [2*zy_pkg::COORD_BITS-1:0] x_o,
    output logic [2*zy_pkg::COORD_BITS-1:0] y_o,
    output logic                            scales_o,
    output logic                            weights_o,
    output logic                            tap_o,
    output logic                            low_half_o,
    output logic                            first_o,
    output logic                            last_o,
    output logic                            row_start_o,
    output logic                            first_row_o,
    output logic [10:0]                     x_fraction_o,
    output logic [11:0]                     y_weight_o,

    input  logic                         dst_ready_i,
    output logic                         dst_valid_o,
    output logic [zy_pkg::ADDR_BITS-1:0] dst_o
);
  localparam int ADDR = zy_pkg::ADDR_BITS;
  localparam int COORD = zy_pkg::COORD_BITS;
  localparam int FRACTION = zy_pkg::POSITION_FRACTION_BITS;
  localparam int WEIGHT_STEPS = 5;  // nine words, two a step

  typedef enum logic [2:0] {Idle, Plane, Constants, Taps, Finish} state_e;
  state_e state_q, state_d;

  zy_pkg::operand_t a, b;
  zy_pkg::limits_t limits;
  logic [COORD+FRACTION-1:0] x_q, y_q;
  logic [COORD-2:0] ky_q, column_q, rows_left_q, planes_left_q;
  logic [COORD-3:0] kx_pair_q;
  logic [ADDR-1:0] a_plane_q, b_plane_q, constants_q, dst_row_q, dst_plane_q, next_dst_row;
  logic [3:0] constants_left_q;
  logic [COORD-1:0] x, y;
  logic [11:0] y_fraction;
  logic has_constants, windowed, two_tensors, wide, low_half_q, first_q, first_row_q, row_end_q, unused;
  logic step, tap_end, tap_row_end, pixel_end, plane_end, emits;

  assign a = command_o.a;
  assign b = command_o.b;
  assign limits = command_o.limits;
  assign unused = ^{a, b, limits};
  assign has_constants = command_o.mode == zy_pkg::MODE_CONV3X3;
  assign windowed = has_constants || command_o.mode == zy_pkg::MODE_MAX3X3;
  assign two_tensors = command_o.mode == zy_pkg::MODE_ADD || command_o.mode == zy_pkg::MODE_PRODUCT;
  assign wide = a.wide || b.wide;

  assign step = state_q == Taps && advance_i && dst_ready_i;
  assign tap_end = low_half_q == wide;
  assign tap_row_end = kx_pair_q == command_o.last_kx[COORD-2:1];
  assign pixel_end = tap_end && tap_row_end && ky_q == command_o.last_ky;
  assign plane_end = pixel_end && row_end_q && rows_left_q == 0;
  assign emits = !windowed || !first_row_q && column_q >= 2 && !(command_o.skip_columns && column_q[0]);

  assign command_ready_o = state_q == Idle;
  assign dst_valid_o = step && pixel_end && emits;
  assign x = x_q[FRACTION+:COORD] + COORD'({kx_pair_q, 1'b0});
  assign y = y_q[FRACTION+:COORD] + COORD'(ky_q);
  assign y_fraction = {1'b0, y_q[FRACTION-1-:11]};
  assign next_dst_row = windowed && first_row_q ? dst_row_q : dst_row_q + command_o.dst_row_pitch;

  always_comb begin
    state_d = state_q;
    case (state_q)
      Idle: if (command_valid_i) state_d = Plane;
      Plane: state_d = state_e'(has_constants ? Constants : Taps);
      Constants: if (advance_i && constants_left_q == 1) state_d = Taps;
      Taps: if (step && plane_end) state_d = state_e'(planes_left_q == 0 ? Finish : Plane);
      default: if (drained_i) state_d = Idle;
    endcase
  end

  always_ff @(posedge clk_i) begin
    state_q <= state_d;
    done_o  <= state_q == Finish && drained_i && !rst_i;
    if (rst_i) state_q <= Idle;
  end

  always_ff @(posedge clk_i)
    if (state_q == Idle) begin
      if (command_valid_i) command_o <= command_i;
      {a_plane_q, b_plane_q} <= {command_i.a[ADDR-1:0], command_i.b[ADDR-1:0]};
      {constants_q, dst_plane_q, planes_left_q} <= {command_i.constants, command_i.dst, command_i.last_plane};
    end else if (state_q == Plane) begin
      {x_q, y_q, rows_left_q} <= {command_o.x_start, command_o.y_start, command_o.last_y};
      {kx_pair_q, ky_q, column_q, low_half_q} <= '0;
      {first_q, first_row_q, row_end_q} <= {2'b11, command_o.last_x == 0};
      {dst_o, dst_row_q} <= {2{dst_plane_q}};
      constants_left_q <= 4'(WEIGHT_STEPS + (limits.leaky ? 8 : 4));
    end else if (state_q == Constants && advance_i) begin
      constants_q      <= constants_q + ADDR'(2);
      constants_left_q <= constants_left_q - 1'b1;
    end else if (step) begin
      low_half_q <= !tap_end;
      if (tap_end) begin
        first_q   <= pixel_end;
        kx_pair_q <= tap_row_end ? '0 : kx_pair_q + 1'b1;
        if (tap_row_end) ky_q <= pixel_end ? '0 : ky_q + 1'b1;
      end
      if (pixel_end && !row_end_q) begin
        x_q       <= x_q + command_o.x_step;
        column_q  <= column_q + 1'b1;
        row_end_q <= column_q + 1'b1 == command_o.last_x;
        if (emits) dst_o <= dst_o + ADDR'(command_o.dst_x_step);
      end else if (pixel_end) begin
        {x_q, y_q} <= {command_o.x_start, y_q + command_o.y_step};
        {column_q, first_row_q} <= '0;
        row_end_q   <= command_o.last_x == 0;
        rows_left_q <= rows_left_q - 1'b1;
        {dst_o, dst_row_q} <= {2{next_dst_row}};
      end
      if (plane_end) begin
        planes_left_q <= planes_left_q - 1'b1;
        a_plane_q     <= a_plane_q + (a.plane_pitch << a.wide);
        b_plane_q     <= b_plane_q + (b.plane_pitch << b.wide);
        dst_plane_q   <= dst_plane_q + (command_o.dst_plane_pitch << command_o.dst_wide);
      end
    end

  always_ff @(posedge clk_i) begin
    if (advance_i) begin
      scales_o  <= state_q == Constants && constants_left_q > 4'(WEIGHT_STEPS);
      weights_o <= state_q == Constants && constants_left_q <= 4'(WEIGHT_STEPS);
      tap_o     <= step;
      if (state_q == Constants) begin
        {used_o, base_o} <= {2'b11, constants_q + 1'b1, constants_q};
        {x_o, y_o, low_half_o} <= '0;
      end else begin
        used_o[0] <= step && (a.wide || !low_half_q) && (!windowed || first_row_q || command_o.skip_rows);
        used_o[1] <= step && (b.wide || !low_half_q) && (windowed || two_tensors || !tap_row_end || command_o.last_kx[0]);
        base_o <= {b_plane_q + (low_half_q ? b.plane_pitch : '0), a_plane_q + (low_half_q ? a.plane_pitch : '0)};
        x_o <= {x + COORD'(!windowed && !two_tensors), x};
        y_o <= {y + COORD'(windowed), y};
        low_half_o <= low_half_q;
      end
      {first_o, last_o} <= {first_q, pixel_end && emits};
      {row_start_o, first_row_o} <= {column_q == 0, first_row_q};
      x_fraction_o <= x_q[FRACTION-1-:11];
      y_weight_o <= ky_q[0] ? y_fraction : 12'd2048 - y_fraction;
    end
    if (rst_i) {scales_o, weights_o, tap_o, used_o} <= '0;
  end
endmodule
