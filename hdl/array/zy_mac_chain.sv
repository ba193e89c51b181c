// Eight cascaded DSPs that give four dot products of eight bytes each core cycle: two pixels, one in
// each half of the cycle, by two outputs, whose weights share the wide operand as high * 65536 + low.
//
// Input n comes n / 2 core cycles late. Six cycles after input 0, each pixel's result is its sum
// less 1, which makes the low dot product fit 18 signed bits at its one extreme.
module zy_mac_chain (
    input logic clk_i,
    input logic clk_fast_i,

    input  logic [8*8-1:0]  pixel_i,
    input  logic [8*32-1:0] weights_i,  // 25 bits in each 32
    output logic [34:0]     first_o,
    output logic [34:0]     second_o
);
  for (genvar n = 0; n < 8; n++) begin : g_dsp
    logic signed [24:0] weights_q, weights_q2;
    logic signed [7:0] pixel_q, pixel_q2;
    logic signed [32:0] product_q;
    logic signed [47:0] sum_q, cascade;
    logic unused;
    assign unused = ^weights_i[n*32+25+:7];

    if (n == 0) begin : g_start
      assign cascade = -48'sd1;
    end else begin : g_link
      assign cascade = g_dsp[n-1].sum_q;
    end

    always_ff @(posedge clk_fast_i) begin
      weights_q  <= weights_i[n*32+:25];
      pixel_q    <= pixel_i[n*8+:8];
      weights_q2 <= weights_q;
      pixel_q2   <= pixel_q;
      if (n % 2 == 0) product_q <= weights_q * pixel_q;
      else product_q <= weights_q2 * pixel_q2;
      sum_q <= cascade + 48'(product_q);
    end
  end

  logic [34:0] first_q;
  logic unused_top;
  assign unused_top = ^g_dsp[7].sum_q[47:35];

  always_ff @(posedge clk_fast_i) first_q <= g_dsp[7].sum_q[34:0];
  always_ff @(posedge clk_i) {first_o, second_o} <= {first_q, g_dsp[7].sum_q[34:0]};
endmodule
