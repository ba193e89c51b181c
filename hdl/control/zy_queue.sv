// One unit's command queue. It gathers a command's words, and offers the command once each of the
// waits that follow it is met.
module zy_queue #(
    parameter int BITS = zy_pkg::TRANSFER_BITS
) (
    input logic clk_i,
    input logic rst_i,

    input  logic        push_i,
    input  logic [63:0] word_i,
    output logic        full_o,
    input  logic        stop_i,  // the newest word may be corrupt, so take no more from the queue

    input logic [zy_pkg::UNITS*zy_pkg::COUNT_BITS-1:0] done_counts_i,

    output logic            valid_o,
    input  logic            ready_i,
    output logic [BITS-1:0] command_o
);
  localparam int WORDS = (BITS + zy_pkg::CHECK_BITS + 63) / 64;
  localparam int COUNT = zy_pkg::COUNT_BITS;

  typedef enum logic [1:0] {Gather, NextWait, Wait, Offer} state_e;
  state_e state_q, state_d;

  zy_pkg::header_t header;
  zy_pkg::wait_t awaited_q;
  logic [WORDS*64-1:0] words_q;
  logic [$clog2(WORDS)-1:0] gathered_q;
  logic [2:0] waits_q;
  logic [63:0] word;
  logic [COUNT-1:0] done_counts[zy_pkg::UNITS];
  logic held, queued, pop, last_word, met, unused;

  for (genvar unit = 0; unit < zy_pkg::UNITS; unit++) begin : g_unit
    assign done_counts[unit] = done_counts_i[unit*COUNT+:COUNT];
  end

  assign header = word[zy_pkg::HEADER_BITS-1:0];
  assign unused = ^{header, words_q};
  assign last_word = gathered_q == $clog2(WORDS)'(WORDS - 1);
  assign queued = held && !stop_i;
  assign pop = queued && (state_q == Gather || state_q == NextWait);
  assign met = done_counts[awaited_q.unit] >= awaited_q.count;
  assign valid_o = state_q == Offer;
  assign command_o = words_q[BITS-1:0];

  zy_fifo #(64, zy_pkg::QUEUE_WORDS) u_words (
      .clk_i, .rst_i, .push_i, .data_i(word_i), .full_o, .pop_i(pop), .data_o(word), .valid_o(held)
  );

  always_comb begin
    state_d = state_q;
    case (state_q)
      Gather: if (queued && last_word) state_d = state_e'(waits_q == 0 ? Offer : NextWait);
      NextWait: if (queued) state_d = Wait;
      Wait: if (met) state_d = state_e'(waits_q == 0 ? Offer : NextWait);
      default: if (ready_i) state_d = Gather;
    endcase
  end

  always_ff @(posedge clk_i) begin
    state_q <= state_d;
    if (queued && state_q == Gather) begin
      words_q    <= {word, words_q[WORDS*64-1:64]};
      gathered_q <= last_word ? '0 : gathered_q + 1'b1;
      if (gathered_q == 0) waits_q <= header.waits;
    end
    if (queued && state_q == NextWait) {awaited_q, waits_q} <= {word[zy_pkg::WAIT_BITS-1:0], waits_q - 1'b1};
    if (rst_i) begin
      state_q    <= Gather;
      gathered_q <= '0;
    end
  end
endmodule
