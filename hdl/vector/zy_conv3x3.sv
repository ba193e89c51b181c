// Depthwise 3x3 convolution of one plane: 72 multipliers in LUTs and an adder tree for each lane.
// A window's sums come 6 cycles later. Pixels count as unsigned (value + 128); the bias makes up for it.
//
// Weights shift in two words a cycle, five times, of which the last word is spare. They must hold
// for a window's first two cycles.
module zy_conv3x3 (
    input logic clk_i,
    input logic rst_i,

    input logic            load_i,
    input logic [2*64-1:0] weights_i,

    input logic            valid_i,
    input logic [9*64-1:0] window_i,

    output logic            valid_o,
    output logic [8*20-1:0] sums_o
);
  // One row of a radix-4 multiplier, which maps to a LUT for each bit.
  function automatic logic signed [9:0] multiple(input logic [1:0] digit, input logic [7:0] weight,
                                                 input logic [9:0] triple);
    multiple = digit[1] ? (digit[0] ? triple : {weight[7], weight, 1'b0})
                        : (digit[0] ? {{2{weight[7]}}, weight} : 10'b0);
  endfunction

  // The rows so far, plus the next: 10 bits that carry on, over the 2 that are now settled.
  function automatic logic [11:0] add_row(input logic [9:0] above, row);
    add_row = {{{2{above[9]}}, above[9:2]} + row, above[1:0]};
  endfunction

  function automatic logic [15:0] finish(input logic [11:0] half, input logic [9:0] third, fourth);
    logic [11:0] three_rows;
    three_rows = add_row(half[11:2], third);
    finish = {add_row(three_rows[11:2], fourth), three_rows[1:0], half[1:0]};
  endfunction

  logic [10*64-1:0] weights_q;
  logic [10*80-1:0] triples_q;
  logic [4:0] valid_q;

  always_ff @(posedge clk_i) begin
    {valid_o, valid_q} <= rst_i ? '0 : {valid_q, valid_i};
    if (load_i) begin
      weights_q <= {weights_i, weights_q[10*64-1:2*64]};
      triples_q[0+:8*80] <= triples_q[2*80+:8*80];
      for (int n = 0; n < 16; n++)
        triples_q[8*80+n*10+:10] <= {{2{weights_i[n*8+7]}}, weights_i[n*8+:8]} + {weights_i[n*8+7], weights_i[n*8+:8], 1'b0};
    end
  end

  for (genvar lane = 0; lane < 8; lane++) begin : g_lane
    for (genvar tap = 0; tap < 9; tap++) begin : g_tap
      localparam int N = tap * 8 + lane;
      logic [7:0] pixel, weight;
      logic [9:0] triple;
      logic [11:0] half_q;
      logic [3:0] upper_q;
      logic signed [15:0] product_q;

      assign {pixel, weight, triple} = {window_i[N*8+:8] ^ 8'h80, weights_q[N*8+:8], triples_q[N*10+:10]};

      always_ff @(posedge clk_i) begin
        if (valid_i) begin
          half_q  <= add_row(multiple(pixel[1:0], weight, triple), multiple(pixel[3:2], weight, triple));
          upper_q <= pixel[7:4];
        end
        if (valid_q[0])
          product_q <= finish(half_q, multiple(upper_q[1:0], weight, triple), multiple(upper_q[3:2], weight, triple));
      end
    end

    logic signed [16:0] two_q0, two_q1, two_q2, two_q3;
    logic signed [17:0] four_q0, four_q1;
    logic signed [18:0] eight_q;
    logic signed [15:0] ninth_q, ninth_q2, ninth_q3;

    always_ff @(posedge clk_i) begin
      if (valid_q[1]) begin
        two_q0  <= 17'(g_tap[0].product_q) + 17'(g_tap[1].product_q);
        two_q1  <= 17'(g_tap[2].product_q) + 17'(g_tap[3].product_q);
        two_q2  <= 17'(g_tap[4].product_q) + 17'(g_tap[5].product_q);
        two_q3  <= 17'(g_tap[6].product_q) + 17'(g_tap[7].product_q);
        ninth_q <= g_tap[8].product_q;
      end
      if (valid_q[2]) {four_q0, four_q1, ninth_q2} <= {18'(two_q0) + 18'(two_q1), 18'(two_q2) + 18'(two_q3), ninth_q};
      if (valid_q[3]) {eight_q, ninth_q3} <= {19'(four_q0) + 19'(four_q1), ninth_q2};
      if (valid_q[4]) sums_o[lane*20+:20] <= 20'(eight_q) + 20'(ninth_q3);
    end
  end
endmodule
