// Turns the beats of a row into words, one for each pixel of 1 to 8 bytes, at any alignment. A short
// pixel fills its word's low bytes; the others hold its neighbours, which get zero weights.
module zy_unpack #(
    parameter int TAG = 2
) (
    input logic clk_i,
    input logic rst_i,

    input  logic                             row_valid_i,
    output logic                             row_ready_o,
    input  logic [zy_pkg::ADDR_BITS-1:0]     row_addr_i,
    input  logic [zy_pkg::ROW_WORD_BITS-1:0] row_last_word_i,
    input  logic [2:0]                       row_first_byte_i,
    input  logic [2:0]                       row_last_pixel_byte_i,
    input  logic                             row_unsigned_i,  // take 128 from every byte
    input  logic [TAG-1:0]                   row_tag_i,

    input  logic        beat_valid_i,
    output logic        beat_ready_o,
    input  logic [63:0] beat_i,

    output logic                         valid_o,
    input  logic                         ready_i,
    output logic [zy_pkg::ADDR_BITS-1:0] addr_o,
    output logic [63:0]                  word_o,
    output logic                         row_end_o,
    output logic [TAG-1:0]               tag_o
);
  logic active_q, unsigned_q, last_q, emit;
  logic [zy_pkg::ADDR_BITS-1:0] addr_q;
  logic [zy_pkg::ROW_WORD_BITS-1:0] words_left_q;
  logic [2:0] start_q, last_pixel_byte_q;
  logic [3:0] end_q, next_end;  // the pixel's last byte, counted from this beat's first
  logic [TAG-1:0] tag_q;
  logic [63:0] previous_q, merged;

  assign emit = active_q && beat_valid_i && !end_q[3] && (!valid_o || ready_i);
  assign next_end = end_q - ~(4'(last_pixel_byte_q));
  assign beat_ready_o = active_q && end_q[3] || emit && (next_end[3] || last_q);
  assign row_ready_o = !active_q || emit && last_q;

  for (genvar n = 0; n < 8; n++) begin : g_byte
    assign merged[n*8+:8] = n > 0 && end_q < n ? previous_q[n*8+:8] : beat_i[n*8+:8];
  end

  always_ff @(posedge clk_i) begin
    if (ready_i) valid_o <= 1'b0;
    if (beat_valid_i && beat_ready_o) begin
      previous_q <= beat_i;
      end_q[3]   <= 1'b0;
    end
    if (emit) begin
      {valid_o, addr_o, row_end_o, tag_o} <= {1'b1, addr_q, last_q, tag_q};
      word_o       <= 64'({merged, merged} >> {start_q, 3'b0}) ^ {8{unsigned_q, 7'b0}};
      addr_q       <= addr_q + 1'b1;
      words_left_q <= words_left_q - 1'b1;
      last_q       <= words_left_q == 1;
      start_q      <= end_q[2:0] + 1'b1;
      end_q        <= {1'b0, next_end[2:0]};
    end
    if (row_ready_o) begin
      {active_q, addr_q, words_left_q, tag_q} <= {row_valid_i, row_addr_i, row_last_word_i, row_tag_i};
      {start_q, last_pixel_byte_q, unsigned_q} <= {row_first_byte_i, row_last_pixel_byte_i, row_unsigned_i};
      end_q  <= 4'(row_first_byte_i) + 4'(row_last_pixel_byte_i);
      last_q <= row_last_word_i == 0;
    end
    if (rst_i) {active_q, valid_o, previous_q} <= '0;
  end
endmodule
