// Deals command words to the units' queues, and counts what each unit has been given and has done.
// A command may wait only for commands before it in the list, so the units cannot deadlock.
// A command's body, and each of its waits, ends in a CRC. If that is wrong, fault_o rises in the
// cycle after the word was pushed, in time to stop the queue from using it.
module zy_dispatch (
    input logic clk_i,
    input logic rst_i,

    input  logic        valid_i,
    output logic        ready_o,
    input  logic [63:0] word_i,
    input  logic        exhausted_i,

    output logic [zy_pkg::UNITS-1:0] push_o,
    input  logic [zy_pkg::UNITS-1:0] full_i,

    input  logic [zy_pkg::UNITS-1:0]                    done_i,
    output logic [zy_pkg::UNITS*zy_pkg::COUNT_BITS-1:0] done_counts_o,
    output logic                                        finished_o,
    output logic                                        fault_o
);
  localparam int UNITS = zy_pkg::UNITS;
  localparam int COUNT = zy_pkg::COUNT_BITS;
  localparam int CHECK = zy_pkg::CHECK_BITS;
  localparam logic [CHECK*64-1:0] TAPS = zy_pkg::CHECK_TAPS;

  zy_pkg::header_t header;
  zy_pkg::wait_t awaited;
  logic [COUNT-1:0] given_q[UNITS];
  logic [UNITS-1:0] caught_up;
  logic [2:0] unit_q, waits_q;
  logic [4:0] left_q;  // words of this command; zero while a header is due
  logic [3:0] body_words;
  logic [CHECK-1:0] remainder_q, remainder;
  logic in_command_q, take, record_end;

  assign header = word_i[zy_pkg::HEADER_BITS-1:0];
  assign awaited = word_i[zy_pkg::WAIT_BITS-1:0];
  assign body_words = header.unit == 3'(zy_pkg::UNIT_ARRAY)  ? 4'((zy_pkg::CONV_BITS + CHECK + 63) / 64)
                    : header.unit >= 3'(zy_pkg::UNIT_VECTOR) ? 4'((zy_pkg::VECTOR_BITS + CHECK + 63) / 64)
                                                             : 4'((zy_pkg::TRANSFER_BITS + CHECK + 63) / 64);
  assign ready_o = in_command_q && !fault_o && !full_i[unit_q];
  assign take = valid_i && ready_o;
  assign push_o = take ? UNITS'(1) << unit_q : '0;
  assign record_end = left_q <= 5'(waits_q) + 1'b1;

  for (genvar n = 0; n < CHECK; n++) begin : g_check
    assign remainder[n] = ^((word_i ^ 64'(remainder_q)) & TAPS[n*64+:64]);
  end

  always_ff @(posedge clk_i) begin
    finished_o <= exhausted_i && !in_command_q && &caught_up;
    if (valid_i && !in_command_q) begin
      {in_command_q, unit_q, waits_q} <= {1'b1, header.unit, header.waits};
      left_q <= 5'(body_words) + 5'(header.waits);
      if (header.unit >= 3'(UNITS)) fault_o <= 1'b1;
    end
    if (take) begin
      left_q       <= left_q - 1'b1;
      in_command_q <= left_q != 1;
      remainder_q  <= record_end ? CHECK'(zy_pkg::CHECK_START) : remainder;
      if (record_end && remainder != 0) fault_o <= 1'b1;
      if (left_q <= 5'(waits_q) && (awaited.unit >= 3'(UNITS) || awaited.count > given_q[awaited.unit]))
        fault_o <= 1'b1;
    end
    if (exhausted_i && in_command_q) fault_o <= 1'b1;
    if (rst_i) begin
      {in_command_q, finished_o, fault_o} <= '0;
      remainder_q <= CHECK'(zy_pkg::CHECK_START);
    end
  end

  for (genvar unit = 0; unit < UNITS; unit++) begin : g_unit
    logic [COUNT-1:0] done_q;
    assign done_counts_o[unit*COUNT+:COUNT] = done_q;
    // Fewer than 256 commands fit in a unit and its queue.
    assign caught_up[unit] = done_q[7:0] == given_q[unit][7:0];

    always_ff @(posedge clk_i) begin
      if (push_o[unit] && left_q == 1) given_q[unit] <= given_q[unit] + 1'b1;
      if (done_i[unit]) done_q <= done_q + 1'b1;
      if (rst_i) {given_q[unit], done_q} <= '0;
    end
  end
endmodule
