// 3x3 max pooling behind the line buffer: the largest byte of each lane in the last three columns.
// The result for a column with emit_i comes 4 cycles later.
module zy_max3x3 (
    input logic clk_i,
    input logic rst_i,

    input logic            valid_i,
    input logic            emit_i,
    input logic [3*64-1:0] column_i,

    output logic        valid_o,
    output logic [63:0] word_o
);
  function automatic logic [63:0] larger(input logic [63:0] one, other);
    for (int n = 0; n < 64; n += 8) larger[n+:8] = $signed(one[n+:8]) > $signed(other[n+:8]) ? one[n+:8] : other[n+:8];
  endfunction

  logic [63:0] upper_q, bottom_q, right_q, middle_q, left_q, two_q, left_q2;
  logic valid_q;
  logic [2:0] emit_q;

  always_ff @(posedge clk_i) begin
    valid_q <= valid_i;
    {valid_o, emit_q} <= rst_i ? '0 : {emit_q, valid_i && emit_i};
    if (valid_i) {upper_q, bottom_q} <= {larger(column_i[0+:64], column_i[64+:64]), column_i[128+:64]};
    if (valid_q) {left_q, middle_q, right_q} <= {middle_q, right_q, larger(upper_q, bottom_q)};
    if (emit_q[1]) {two_q, left_q2} <= {larger(middle_q, right_q), left_q};
    if (emit_q[2]) word_o <= larger(two_q, left_q2);
  end
endmodule
