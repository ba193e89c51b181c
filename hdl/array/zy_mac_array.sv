// The multiply-accumulate array: each core cycle, PIXELS words of activations times OUTPUTS words of
// weights. sums_o, pixel by pixel, includes a step 10 cycles after it came in.
module zy_mac_array #(
    parameter int PIXELS  = zy_pkg::PIXELS,
    parameter int OUTPUTS = zy_pkg::OUTPUTS
) (
    input logic clk_i,
    input logic clk_fast_i,

    input logic                  valid_i,
    input logic                  first_i,
    input logic                  shift_i,
    input logic [PIXELS*64-1:0]  pixels_i,
    input logic [OUTPUTS*64-1:0] weights_i,

    output logic [PIXELS*OUTPUTS*zy_pkg::SUM_BITS-1:0] sums_o
);
  localparam int SUM = zy_pkg::SUM_BITS;

  logic first_half, valid, first, shift;

  zy_phase u_phase (.clk_i, .clk_fast_i, .first_half_o(first_half));
  zy_delay #(3, 9) u_controls (
      .clk_i, .rst_i(1'b0), .data_i({valid_i, first_i, shift_i}), .data_o({valid, first, shift})
  );

  for (genvar pair = 0; pair < OUTPUTS / 2; pair++) begin : g_weights
    logic [8*32-1:0] paired, skewed;
    for (genvar n = 0; n < 8; n++) begin : g_input
      logic [7:0] low, high;
      assign {high, low} = {weights_i[pair*128+64+n*8+:8], weights_i[pair*128+n*8+:8]};
      assign paired[n*32+:32] = {7'b0, {high[7], high} - 9'(low[7]), {8{low[7]}}, low};
    end
    zy_skew #(32) u_skew (.clk_i, .data_i(paired), .data_o(skewed));
  end

  for (genvar p = 0; p < PIXELS; p += 2) begin : g_row
    logic [63:0] first_pixel, second_pixel, pixel;
    zy_skew #(8) u_first (.clk_i, .data_i(pixels_i[p*64+:64]), .data_o(first_pixel));
    zy_skew #(8) u_second (.clk_i, .data_i(pixels_i[p*64+64+:64]), .data_o(second_pixel));
    assign pixel = first_half ? first_pixel : second_pixel;

    for (genvar o = 0; o < OUTPUTS; o += 2) begin : g_column
      logic [2*35-1:0] results;
      zy_mac_chain u_chain (
          .clk_i, .clk_fast_i, .pixel_i(pixel), .weights_i(g_weights[o/2].skewed),
          .first_o(results[0+:35]), .second_o(results[35+:35])
      );

      for (genvar half = 0; half < 2; half++) begin : g_pixel
        localparam int LOW = (p + half) * OUTPUTS + o;
        zy_accumulator u_accumulator (
            .clk_i, .pixel_i(pixels_i[(p+half)*64+:64]), .high_weights_i(weights_i[(o+1)*64+:64]),
            .packed_i(results[half*35+:35]),
            .valid_i(valid), .first_i(first), .shift_i(shift),
            .low_o(sums_o[LOW*SUM+:SUM]), .high_o(sums_o[(LOW+1)*SUM+:SUM])
        );
      end
    end
  end

`ifdef FORMAL
  for (genvar n = 0; n < OUTPUTS * 4; n++) begin : g_packing
    localparam int LOW = n / 8 * 128 + n % 8 * 8;
    always_comb
      assert ($signed(g_weights[n/8].paired[n%8*32+:25])
              == $signed(weights_i[LOW+64+:8]) * 65536 + $signed(weights_i[LOW+:8]));
  end
`endif
endmodule
