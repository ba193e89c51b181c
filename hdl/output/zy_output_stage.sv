// Turns sums into activations: bias, scale (with another slope below zero, if leaky), round, add the
// zero point, clamp, and map through a table if asked. Every input belongs to the same cycle, and
// the results come 10 cycles later. An 8-bit result is the low byte of its lane.
module zy_output_stage #(
    parameter int LANES = zy_pkg::LANES
) (
    input logic clk_i,
    input logic clk_fast_i,
    input logic rst_i,

    input logic        table_write_i,
    input logic [18:0] table_entry_i,  // the table, the value, and what it maps to

    input logic                                 valid_i,
    input logic [LANES*zy_pkg::SUM_BITS-1:0]    sums_i,
    input logic [LANES*zy_pkg::SCALE_BITS-1:0]  scales_i,
    input logic [LANES*18-1:0]                  leaks_i,
    input zy_pkg::limits_t                      limits_i,

    output logic                valid_o,
    output logic [LANES*16-1:0] values_o
);
  localparam int SUM = zy_pkg::SUM_BITS;
  localparam int FRACTION = zy_pkg::PRODUCT_SHIFT;
  localparam int WHOLE = 43 - FRACTION;

  logic first_half, scaled;
  logic [15:0] zero, low, high;
  logic [42:0] addend;
  logic [LANES*16-1:0] clamped_q;

  zy_phase u_phase (.clk_i, .clk_fast_i, .first_half_o(first_half));
  zy_delay #(16, 5) u_zero (.clk_i, .rst_i(1'b0), .data_i(limits_i.zero), .data_o(zero));
  zy_delay #(32, 7) u_range (
      .clk_i, .rst_i(1'b0), .data_i({limits_i.low, limits_i.high}), .data_o({low, high})
  );
  zy_delay #(1, 7) u_scaled (.clk_i, .rst_i, .data_i(valid_i), .data_o(scaled));

  assign addend = {{(WHOLE - 16) {zero[15]}}, zero, 1'b1, {(FRACTION - 1) {1'b0}}};

  function automatic logic [15:0] clamped(input logic signed [WHOLE-1:0] value,
                                          input logic signed [15:0] least, most);
    clamped = value < WHOLE'(least) ? least : value > WHOLE'(most) ? most : value[15:0];
  endfunction

  for (genvar pair = 0; pair < LANES / 2; pair++) begin : g_pair
    logic [2*25-1:0] values;
    logic [2*18-1:0] multipliers;
    logic [2*43-1:0] results;

    zy_product_pair u_products (
        .clk_i, .clk_fast_i, .first_half_i(first_half),
        .values_i(values), .multipliers_i(multipliers), .addend_i(addend), .results_o(results)
    );

    for (genvar half = 0; half < 2; half++) begin : g_lane
      localparam int LANE = 2 * pair + half;
      logic unused_fraction;
      assign unused_fraction = ^results[half*43+:FRACTION];

      zy_narrow u_narrow (
          .clk_i, .valid_i,
          .sum_i(sums_i[LANE*SUM+:SUM]), .scale_i(scales_i[LANE*64+:64]),
          .leaky_i(limits_i.leaky), .leak_i(leaks_i[LANE*18+:18]),
          .value_o(values[half*25+:25]), .multiplier_o(multipliers[half*18+:18])
      );

      always_ff @(posedge clk_i)
        if (scaled) clamped_q[LANE*16+:16] <= clamped(results[half*43+FRACTION+:WHOLE], low, high);
    end
  end

  zy_delay #(1, 3) u_valid (.clk_i, .rst_i, .data_i(scaled), .data_o(valid_o));

  if (zy_pkg::COMPACT == 0) begin : g_lookup
    logic mapped;
    logic [2:0] number;
    zy_delay #(4, 8) u_table (
        .clk_i, .rst_i, .data_i({valid_i && limits_i.mapped, limits_i.table_number}), .data_o({mapped, number})
    );
    zy_lookup #(LANES) u_lookup (
        .clk_i, .write_i(table_write_i), .write_addr_i(table_entry_i[18:8]), .write_data_i(table_entry_i[7:0]),
        .mapped_i(mapped), .table_i(number), .values_i(clamped_q), .values_o
    );
  end else begin : g_no_lookup
    logic unused;
    assign unused = ^{table_write_i, table_entry_i, limits_i.mapped, limits_i.table_number};
    zy_delay #(LANES * 16, 2) u_values (.clk_i, .rst_i(1'b0), .data_i(clamped_q), .data_o(values_o));
  end
endmodule
