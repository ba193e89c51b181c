// The AXI rules, written once for every port.

// An offer neither changes nor goes away. Asserted of the design, or assumed of what drives it.
module held_until_taken #(parameter int WIDTH = 1, parameter bit ASSUMED = 0) (
    input logic clk_i, rst_i, valid, ready,
    input logic [WIDTH-1:0] payload
);
  logic waiting_q = 0;
  logic [WIDTH-1:0] payload_q;
  always_ff @(posedge clk_i) {waiting_q, payload_q} <= {valid && !ready && !rst_i, payload};
  always_comb
    if (waiting_q && !rst_i)
      if (ASSUMED) assume (valid && payload == payload_q);
      else assert (valid && payload == payload_q);
endmodule

// An address channel: offers hold, bursts are aligned and stay within 4 KB, and none is raised after a halt.
module address_rules (
    input logic clk_i, rst_i, halt_i, valid, ready,
    input logic [31:0] addr,
    input logic [3:0] len
);
  logic must_rest_q = 0;
  held_until_taken #(36) u_held (.clk_i, .rst_i, .valid, .ready, .payload({addr, len}));
  always_ff @(posedge clk_i) must_rest_q <= halt_i && (!valid || ready);
  always_comb
    if (!rst_i && valid) assert (addr[2:0] == 0 && 10'(addr[11:3]) + len < 512 && !must_rest_q);
endmodule

// Counts what the bus owes. It may answer only that, and the master may say `quiet` only when it is nothing.
module owed_rules (
    input logic clk_i, rst_i, asking, answering, answered, quiet,
    input logic [4:0] asked
);
  logic [6:0] owed_q;
  always_ff @(posedge clk_i) owed_q <= rst_i ? '0 : owed_q + asked - answered;
  always_comb begin
    if (answering) assume (owed_q != 0 && !rst_i);
    if (!rst_i) assert (quiet == (owed_q == 0 && !asking));
  end
endmodule

// Reset comes in the first cycle, and may come again in any other.
module power_up (input logic clk_i, rst_i);
  logic first_q = 1;
  always_ff @(posedge clk_i) first_q <= 0;
  always_comb if (first_q) assume (rst_i);
endmodule
