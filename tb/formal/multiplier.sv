// The packed multiplier, in three steps, since a solver cannot multiply out eight products at once:
//   packing   the DSP's wide operand is high * 65536 + low (asserted in zy_mac_array)
//   chain     the cascade gives the sum of operand * pixel, less 1, for both pixels of a cycle
//   split     the accumulator recovers H and L from H * 65536 + L - 1
// The distributive law joins them.

module prove_packing (input logic clk_i, input logic [127:0] weights);
  logic [127:0] weights_i;
  always_ff @(posedge clk_i) weights_i <= weights;
  zy_mac_array #(2, 2) u_array (.clk_i, .clk_fast_i(clk_i), .weights_i);
  always_comb cover (weights_i[7] && weights_i[71]);
endmodule

// A step of the proof is a quarter of a core cycle. Every register starts with any value, and the pipeline has
// no loop, so one passage through it stands for all. Outside its own cycle, each input is free.
module prove_chain (input logic [63:0] other_pixels, input logic [255:0] other_weights);
  (* gclk *) logic step;
  (* anyconst *) logic [63:0] first, second;
  (* anyconst *) logic [255:0] weights;
  logic [4:0] now = 0;
  logic [63:0] pixel_i;
  logic [255:0] weights_i;
  logic [34:0] first_o, second_o;
  logic signed [47:0] sums[2][9];

  always_ff @(posedge step) now <= now + (now != 31);
  zy_mac_chain u_chain (.clk_i(!now[1]), .clk_fast_i(!now[0]), .*);

  for (genvar n = 0; n < 8; n++) begin : g_input
    assign weights_i[n*32+:32] = now[4:2] == n / 2 ? weights[n*32+:32] : other_weights[n*32+:32];
    assign pixel_i[n*8+:8] = now[4:2] != n / 2 ? other_pixels[n*8+:8] : now[1] ? second[n*8+:8] : first[n*8+:8];
    for (genvar half = 0; half < 2; half++) begin : g_pixel
      // In the design's own widths, so that the solver sees the same multiplier.
      logic signed [24:0] weight;
      logic signed [7:0] pixel;
      logic signed [32:0] product;
      assign {weight, pixel} = {weights[n*32+:25], half ? second[n*8+:8] : first[n*8+:8]};
      assign product = weight * pixel;
      if (n == 0) assign sums[half][0] = -48'sd1;
      assign sums[half][n+1] = sums[half][n] + 48'(product);
    end
  end

  always_comb if (now == 6 * 4) begin
    assert (first_o == sums[0][8][34:0] && second_o == sums[1][8][34:0]);
    cover (first_o != second_o);
  end
endmodule

// H and L are any dot products of eight signed bytes, and H ends in the same two bits as the operands' own.
module prove_split (
    input logic clk_i, input logic [63:0] pixel_i, high_weights_i, input logic signed [18:0] high, low
);
  localparam int LEAST = 8 * -128 * 127, MOST = 8 * -128 * -128;
  logic [1:0] ending;
  logic [7*2-1:0] endings_q;
  logic [3*38-1:0] wanted_q;
  logic [9:0] filled_q = 0;
  logic signed [zy_pkg::SUM_BITS-1:0] low_o, high_o;

  always_comb begin
    ending = 0;
    for (int n = 0; n < 8; n++) ending += pixel_i[n*8+:2] * high_weights_i[n*8+:2];
  end
  always_ff @(posedge clk_i) begin
    endings_q <= {endings_q, ending};
    wanted_q  <= {wanted_q, high, low};
    filled_q  <= {filled_q, 1'b1};
  end
  zy_accumulator u_accumulator (.packed_i(35'(high * 65536 + low - 35'sd1)), .valid_i(1'b1), .first_i(1'b1), .shift_i(1'b0), .*);

  always_comb begin
    assume (high >= LEAST && high <= MOST && low >= LEAST && low <= MOST && high[1:0] == endings_q[13:12]);
    if (filled_q[9]) begin
      assert (high_o == $signed(wanted_q[113:95]) && low_o == $signed(wanted_q[94:76]));
      cover (high_o == LEAST && low_o == MOST);
    end
  end
endmodule
