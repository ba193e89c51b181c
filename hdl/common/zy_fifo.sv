// A first-word-fall-through queue in LUT RAM. DEPTH is a power of two.
module zy_fifo #(
    parameter int WIDTH = 16,
    parameter int DEPTH = 8
) (
    input logic clk_i,
    input logic rst_i,

    input  logic             push_i,
    input  logic [WIDTH-1:0] data_i,
    output logic             full_o,

    input  logic             pop_i,
    output logic [WIDTH-1:0] data_o,
    output logic             valid_o
);
  localparam int INDEX = $clog2(DEPTH);

  (* ram_style = "distributed" *) logic [WIDTH-1:0] entries[DEPTH];
  logic [INDEX-1:0] write_q, read_q;
  logic one_left, one_free;

  assign data_o   = entries[read_q];
  assign one_left = write_q == read_q + 1'b1;
  assign one_free = read_q == write_q + 1'b1;

  always_ff @(posedge clk_i) if (push_i) entries[write_q] <= data_i;

  always_ff @(posedge clk_i) begin
    if (push_i) write_q <= write_q + 1'b1;
    if (pop_i) read_q <= read_q + 1'b1;
    if (push_i != pop_i) begin
      valid_o <= push_i || !one_left;
      full_o  <= push_i && one_free;
    end
    if (rst_i) {write_q, read_q, valid_o, full_o} <= '0;
  end

`ifndef SYNTHESIS
  always @(posedge clk_i)
    if (!rst_i) begin
      if (push_i && full_o) $fatal(1, "%m: push when full");
      if (pop_i && !valid_o) $fatal(1, "%m: pop when empty");
    end
`endif

`ifdef FORMAL
  // Any one word is followed from its push to its pop.
  (* anyseq *) logic follow;
  logic followed_q;
  logic [INDEX:0] count_q, ahead_q;
  logic [WIDTH-1:0] word_q;

  always_ff @(posedge clk_i) begin
    count_q <= count_q + push_i - pop_i;
    if (followed_q && pop_i) {followed_q, ahead_q} <= {ahead_q != 0, ahead_q - 1'b1};
    if (!followed_q && push_i && follow) {followed_q, ahead_q, word_q} <= {1'b1, count_q - pop_i, data_i};
    if (rst_i) {count_q, followed_q} <= '0;
  end

  always_comb
    if (!rst_i) begin
      assert (!(push_i && full_o) && !(pop_i && !valid_o));
      assert (count_q <= DEPTH && full_o == (count_q == DEPTH) && valid_o == (count_q != 0));
      assert (INDEX'(read_q + count_q) == write_q);
      if (followed_q) assert (ahead_q < count_q && entries[INDEX'(read_q + ahead_q)] == word_q);
      if (followed_q && ahead_q == 0) assert (data_o == word_q);
    end
`endif
endmodule
