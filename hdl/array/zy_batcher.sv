// Collects pixels into batches that the array can read in one cycle: up to PIXELS of them, of one
// group, each in another bank. Every tap moves all of them by the same offset, so they stay apart.
module zy_batcher #(
    parameter int PIXELS = zy_pkg::PIXELS
) (
    input logic clk_i,
    input logic rst_i,

    input  logic                          valid_i,
    output logic                          ready_o,
    input  zy_pkg::conv_t                 command_i,
    input  logic [zy_pkg::ADDR_BITS-1:0]  src_i,
    input  logic [zy_pkg::COORD_BITS-1:0] x_i,
    input  logic [zy_pkg::COORD_BITS-1:0] y_i,
    input  logic                          group_end_i,

    output logic                                 valid_o,
    input  logic                                 ready_i,
    output zy_pkg::conv_t                        command_o,
    output logic [PIXELS*zy_pkg::ADDR_BITS-1:0]  src_o,
    output logic [PIXELS*zy_pkg::COORD_BITS-1:0] x_o,
    output logic [PIXELS*zy_pkg::COORD_BITS-1:0] y_o,
    output logic [PIXELS-1:0]                    used_o,
    output logic                                 group_start_o
);
  localparam int ADDR = zy_pkg::ADDR_BITS;
  localparam int COORD = zy_pkg::COORD_BITS;
  localparam int BANKS = zy_pkg::BANKS;

  logic [BANKS-1:0] banks_q;
  logic [$clog2(BANKS)-1:0] bank;
  logic [PIXELS-1:0] slot;
  logic group_end_q;

  assign bank = src_i[$clog2(BANKS)-1:0];
  assign valid_o = used_o[PIXELS-1] || used_o[0] && group_end_q || valid_i && banks_q[bank];
  assign ready_o = !valid_o || ready_i;
  assign slot = valid_o ? PIXELS'(1) : {used_o[PIXELS-2:0], 1'b1} & ~used_o;

  always_ff @(posedge clk_i) begin
    if (valid_o && ready_i) {used_o, banks_q} <= '0;
    if (valid_i && ready_o) begin
      used_o      <= (valid_o ? '0 : used_o) | slot;
      banks_q     <= (valid_o ? '0 : banks_q) | BANKS'(1) << bank;
      group_end_q <= group_end_i;
      command_o   <= command_i;
      if (slot[0]) group_start_o <= group_end_q;
      for (int p = 0; p < PIXELS; p++)
        if (slot[p]) begin
          src_o[p*ADDR+:ADDR] <= src_i;
          x_o[p*COORD+:COORD] <= x_i;
          y_o[p*COORD+:COORD] <= y_i;
        end
    end
    if (rst_i) {used_o, banks_q, group_end_q} <= (PIXELS + BANKS + 1)'(1);
  end
endmodule
