// The frame's state machine, with its status, interrupt and counters.
//
// The units are held in reset between frames, so nothing of one frame reaches the next. After a
// fault or an abort they first finish what they owe the bus, which a reset would otherwise hang.
module zy_controller (
    input logic clk_i,
    input logic rst_i,

    input logic [3:0] control_i,  // a write to CONTROL, for one cycle

    input logic finished_i,
    input logic quiet_i,
    input logic bus_fault_i,
    input logic range_fault_i,
    input logic command_fault_i,

    input logic [zy_pkg::UNITS-1:0] started_i,
    input logic [zy_pkg::UNITS-1:0] done_i,

    output logic                        units_rst_o,
    output logic                        halt_o,
    output logic                        dequeue_o,
    output logic                        interrupt_o,
    output logic [7:0]                  status_o,
    output logic [31:0]                 cycles_o,  // of the last frame that ended
    output logic [31:0]                 frames_o,  // that ended without a fault
    output logic [zy_pkg::UNITS*32-1:0] busy_cycles_o
);
  typedef enum logic [1:0] {Idle, Run, Drain} state_e;
  state_e state_q, state_d;

  logic [31:0] elapsed_q;
  logic [3:0] faults, faults_q;  // in the order of their status bits
  logic done_q, queued_q, overrun_q, restart, start;

  assign faults = {control_i[zy_pkg::CONTROL_ABORT], command_fault_i, range_fault_i, bus_fault_i};
  assign restart = state_q == Idle && control_i[zy_pkg::CONTROL_START];
  assign dequeue_o = state_q == Idle && queued_q && !restart;
  assign start = restart || dequeue_o;
  assign interrupt_o = done_q;
  assign status_o = 8'(state_q != Idle) << zy_pkg::STATUS_BUSY
                  | 8'(done_q) << zy_pkg::STATUS_DONE
                  | 8'(faults_q) << zy_pkg::STATUS_BUS_ERROR
                  | 8'(overrun_q) << zy_pkg::STATUS_START_WHILE_BUSY
                  | 8'(queued_q) << zy_pkg::STATUS_QUEUED;

  always_comb begin
    state_d = state_q;
    case (state_q)
      Idle: if (start) state_d = Run;
      Run: state_d = state_e'(faults != 0 ? Drain : finished_i ? Idle : Run);
      default: if (quiet_i) state_d = Idle;
    endcase
  end

  always_ff @(posedge clk_i) begin
    state_q     <= state_d;
    units_rst_o <= state_d == Idle;
    halt_o      <= state_d != Run;
    elapsed_q   <= start ? 32'd2 : elapsed_q + 1'b1;  // from the write itself
    if (control_i[zy_pkg::CONTROL_ACKNOWLEDGE]) done_q <= 1'b0;
    if (restart) {done_q, overrun_q, faults_q} <= '0;
    if (state_q != Idle) faults_q <= faults_q | faults;
    if (state_q != Idle && state_d == Idle) {done_q, cycles_o} <= {1'b1, elapsed_q};
    if (state_q == Run && state_d == Idle) frames_o <= frames_o + 1'b1;
    if (state_q != Idle && control_i[zy_pkg::CONTROL_START] || queued_q && control_i[zy_pkg::CONTROL_QUEUE])
      overrun_q <= 1'b1;
    // A fault drops the queued frame, and nothing more is queued until START has cleared it.
    queued_q <= (queued_q ? !dequeue_o : control_i[zy_pkg::CONTROL_QUEUE]) && faults_q == 0;
    if (rst_i) begin
      state_q <= Idle;
      {units_rst_o, halt_o} <= '1;
      {done_q, queued_q, overrun_q, faults_q, cycles_o, frames_o} <= '0;
    end
  end

  for (genvar unit = 0; unit < zy_pkg::UNITS; unit++) begin : g_unit
    logic [5:0] open_q;  // commands that the unit has started and not finished
    always_ff @(posedge clk_i) begin
      open_q <= units_rst_o ? '0 : open_q + 6'(started_i[unit]) - 6'(done_i[unit]);
      if (start || rst_i) busy_cycles_o[unit*32+:32] <= '0;
      else if (open_q != 0) busy_cycles_o[unit*32+:32] <= busy_cycles_o[unit*32+:32] + 1'b1;
    end
  end

`ifndef SYNTHESIS
  // The units' reset comes a cycle after rst_i. Until then their assertions would judge power-up values.
  /* verilator lint_off MULTIDRIVEN */
  initial units_rst_o = 1'b1;
  /* verilator lint_on MULTIDRIVEN */
`endif
endmodule
