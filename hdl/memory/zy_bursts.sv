// Cuts a transfer (planes of rows of bytes) into AXI bursts, and drives an address channel.
// Bursts end at 128-byte boundaries, so none is over 16 beats or crosses 4 KB. A row outside its
// region, or a write to a region that is read-only, raises a fault and issues nothing.
module zy_bursts #(
    parameter bit WRITES = 1'b0
) (
    input logic clk_i,
    input logic rst_i,

    input logic [zy_pkg::REGIONS*32-1:0] region_base_i,
    input logic [zy_pkg::REGIONS*32-1:0] region_bytes_i,

    input  logic              command_valid_i,
    input  zy_pkg::transfer_t command_i,
    output logic              command_ready_o,

    output logic        axi_valid_o,
    input  logic        axi_ready_i,
    output logic [31:0] axi_addr_o,
    output logic [ 3:0] axi_len_o,

    // What the data side needs to know, in the cycle that a burst is issued.
    input  logic                         room_i,
    output logic                         issue_o,
    output zy_pkg::transfer_t            command_o,
    output logic [zy_pkg::ADDR_BITS-1:0] chip_o,
    output logic [3:0]                   len_o,
    output logic [2:0]                   first_byte_o,
    output logic                         row_start_o,
    output logic                         row_end_o,
    output logic                         last_row_o,

    input  logic retire_i,  // a burst has finished on the bus
    input  logic halt_i,
    output logic quiet_o,
    output logic fault_o
);
  localparam int ADDR = zy_pkg::ADDR_BITS;
  localparam int WORDS = zy_pkg::ROW_WORD_BITS + 1;

  typedef enum logic [2:0] {Idle, Measure, Check, Issue, Fault} state_e;
  state_e state_q, state_d;

  logic [31:0] row_q, plane_q, bytes_q, next_plane;
  logic [32:0] row_last_q;
  logic [28:0] beat_q;
  logic [WORDS-1:0] beats_left_q;  // less one
  logic [ADDR-1:0] chip_row_q, next_chip_plane;
  logic [zy_pkg::COORD_BITS-2:0] rows_left_q;
  logic [4:0] open_q;
  logic [3:0] to_boundary;
  logic allowed;

  assign to_boundary = ~beat_q[3:0];
  assign row_end_o = beats_left_q <= WORDS'(to_boundary);
  assign len_o = row_end_o ? beats_left_q[3:0] : to_boundary;
  assign first_byte_o = row_q[2:0];
  assign last_row_o = rows_left_q == 0 && command_o.last_plane == 0;
  assign issue_o = state_q == Issue && room_i && !halt_i && !open_q[4] && !axi_valid_o;
  assign allowed = row_last_q < {1'b0, bytes_q} && (!WRITES || command_o.region >= 2'(zy_pkg::REGION_SCRATCH));
  assign next_plane = plane_q + 32'(command_o.plane_stride);
  assign next_chip_plane = command_o.chip + command_o.chip_plane_pitch;

  assign command_ready_o = state_q == Idle;
  assign fault_o = state_q == Fault;
  assign quiet_o = open_q == 0;

  always_comb begin
    state_d = state_q;
    case (state_q)
      Idle: if (command_valid_i) state_d = Measure;
      Measure: state_d = Check;
      Check: state_d = state_e'(allowed ? Issue : Fault);
      Issue: if (issue_o && row_end_o) state_d = state_e'(last_row_o ? Idle : Measure);
      default: ;
    endcase
  end

  always_ff @(posedge clk_i) begin
    state_q <= state_d;
    open_q  <= open_q + 5'(issue_o) - 5'(retire_i);
    if (axi_ready_i) axi_valid_o <= 1'b0;
    if (issue_o) {axi_valid_o, axi_addr_o, axi_len_o} <= {1'b1, beat_q, 3'b0, len_o};
    if (rst_i) begin
      state_q <= Idle;
      {open_q, axi_valid_o} <= '0;
    end
  end

  // The command's own chip and last_plane fields count the planes.
  always_ff @(posedge clk_i)
    if (state_q == Idle) begin
      command_o        <= command_i;
      {row_q, plane_q} <= {2{32'(command_i.offset)}};
      chip_row_q       <= command_i.chip;
      rows_left_q      <= command_i.last_row;
    end else if (state_q == Measure) begin
      row_last_q   <= 33'(row_q) + 33'(command_o.last_byte);
      beats_left_q <= WORDS'(((WORDS + 3)'(row_q[2:0]) + (WORDS + 3)'(command_o.last_byte)) >> 3);
      bytes_q      <= region_bytes_i[command_o.region*32+:32];
      beat_q       <= region_base_i[command_o.region*32+3+:29] + row_q[31:3];
      chip_o       <= chip_row_q;
      row_start_o  <= 1'b1;
    end else if (issue_o) begin
      row_start_o  <= 1'b0;
      beat_q       <= {beat_q[28:4] + 1'b1, 4'b0};
      beats_left_q <= beats_left_q + ~(WORDS'(to_boundary));
      chip_o       <= chip_o - ~(ADDR'(to_boundary));
      if (row_end_o && rows_left_q != 0) begin
        rows_left_q <= rows_left_q - 1'b1;
        row_q       <= row_q + 32'(command_o.row_stride);
        chip_row_q  <= chip_row_q + command_o.chip_row_pitch;
      end else if (row_end_o) begin
        rows_left_q          <= command_o.last_row;
        {row_q, plane_q}     <= {2{next_plane}};
        chip_row_q           <= next_chip_plane;
        command_o.chip       <= next_chip_plane;
        command_o.last_plane <= command_o.last_plane - 1'b1;
      end
    end

`ifndef SYNTHESIS
  always @(posedge clk_i)
    if (!rst_i) begin
      if (retire_i && quiet_o) $fatal(1, "%m: a burst ended that had not begun");
      if (axi_valid_o && axi_len_o > ~axi_addr_o[6:3]) $fatal(1, "%m: a burst crosses 128 bytes");
    end
`endif

`ifdef FORMAL
  // Every burst lies in its command's region. All of these count beats.
  logic [29:0] first, size, reached, last;
  assign first = region_base_i[command_o.region*32+3+:29];
  assign size = region_bytes_i[command_o.region*32+3+:29];
  assign reached = 29'(beat_q - first);
  assign last = row_last_q[32:3];

  always_comb
    if (!rst_i) begin
      assert (state_q <= Fault);
      if (state_q == Check) assert (bytes_q == size << 3);
      if (state_q == Check || state_q == Issue) assert (reached + beats_left_q == last);
      if (state_q == Issue) assert (last < size && (!WRITES || command_o.region >= zy_pkg::REGION_SCRATCH));
      if (issue_o) assert (reached + len_o < size);
    end
`endif
endmodule
