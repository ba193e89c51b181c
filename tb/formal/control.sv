// The register port, and why a frame always ends.

// Every access gets one answer, which holds until it is taken and comes within two cycles of room for it.
module prove_registers (
    input logic clk_i, rst_i, dequeue_i, s_axi_awvalid, s_axi_wvalid, s_axi_bready, s_axi_arvalid, s_axi_rready,
    input logic [7:0] s_axi_awaddr, s_axi_araddr, status_i,
    input logic [31:0] s_axi_wdata, cycles_i, frames_i,
    input logic [3:0] s_axi_wstrb,
    input logic [zy_pkg::UNITS*32-1:0] busy_cycles_i
);
  logic s_axi_awready, s_axi_wready, s_axi_bvalid, s_axi_arready, s_axi_rvalid, frozen_q = 0;
  logic [1:0] s_axi_bresp, s_axi_rresp, writes_q, reads_q, kept_waiting_q;
  logic [31:0] s_axi_rdata;
  logic [127:0] region_base_o, region_bytes_o;
  logic [255:0] regions_q;
  power_up u_power (.*);
  zy_registers u_registers (.control_o(), .command_base_o(), .command_words_o(), .*);
  held_until_taken #(8, 1) u_aw (.valid(s_axi_awvalid), .ready(s_axi_awready), .payload(s_axi_awaddr), .*);
  held_until_taken #(4, 1) u_w (.valid(s_axi_wvalid), .ready(s_axi_wready), .payload(s_axi_wstrb), .*);
  held_until_taken #(2) u_b (.valid(s_axi_bvalid), .ready(s_axi_bready), .payload(s_axi_bresp), .*);
  held_until_taken #(34) u_r (.valid(s_axi_rvalid), .ready(s_axi_rready), .payload({s_axi_rdata, s_axi_rresp}), .*);

  always_ff @(posedge clk_i) begin
    writes_q <= writes_q + (s_axi_awvalid && s_axi_awready) - (s_axi_bvalid && s_axi_bready);
    reads_q <= reads_q + (s_axi_arvalid && s_axi_arready) - (s_axi_rvalid && s_axi_rready);
    kept_waiting_q <= s_axi_awvalid && s_axi_wvalid && !s_axi_bvalid ? kept_waiting_q + 1'b1 : '0;
    {frozen_q, regions_q} <= {status_i[zy_pkg::STATUS_BUSY] && !dequeue_i && !rst_i, region_base_o, region_bytes_o};
    if (rst_i) {writes_q, reads_q, kept_waiting_q} <= '0;
  end

  always_comb if (!rst_i) begin
    assert (writes_q == s_axi_bvalid && reads_q == s_axi_rvalid && kept_waiting_q < 3);
    assert ((s_axi_awvalid && s_axi_awready) == (s_axi_wvalid && s_axi_wready) && (s_axi_rvalid || s_axi_arready));
    if (frozen_q) assert ({region_base_o, region_bytes_o} == regions_q);
    cover (s_axi_bvalid && s_axi_bresp != 0);
  end
endmodule

// A frame ends as soon as its list is finished, or, after any fault or abort, as soon as the bus is quiet.
module prove_controller (
    input logic clk_i, rst_i, finished_i, quiet_i, bus_fault_i, range_fault_i, command_fault_i,
    input logic [3:0] control_i,
    input logic [zy_pkg::UNITS-1:0] started_i, done_i
);
  logic units_rst_o, halt_o, interrupt_o, busy, fault, stopping_q, ends_q, starts_q, busy_q;
  logic [7:0] status_o;
  power_up u_power (.*);
  zy_controller u_controller (.dequeue_o(), .cycles_o(), .frames_o(), .busy_cycles_o(), .*);
  assign busy = status_o[zy_pkg::STATUS_BUSY];
  assign fault = bus_fault_i || range_fault_i || command_fault_i || control_i[zy_pkg::CONTROL_ABORT];

  always_ff @(posedge clk_i) begin
    busy_q     <= busy;
    stopping_q <= busy && (stopping_q || fault);
    ends_q     <= busy && (stopping_q ? quiet_i : finished_i && !fault);
    starts_q   <= !busy && (control_i[zy_pkg::CONTROL_START] || status_o[zy_pkg::STATUS_QUEUED]);
    if (rst_i) {busy_q, stopping_q, ends_q, starts_q} <= '0;
  end

  always_comb if (!rst_i) begin
    assert (busy == (starts_q || busy_q && !ends_q));
    assert (units_rst_o == !busy && halt_o == (!busy || stopping_q));
    if (ends_q) assert (interrupt_o && stopping_q == (status_o[zy_pkg::STATUS_BUS_ERROR+:4] != 0));
    cover (ends_q && stopping_q);
    cover (ends_q && status_o[zy_pkg::STATUS_QUEUED]);
  end
endmodule

// Whatever the words of the list, something moves within a few cycles while words are on offer and the
// units are idle: a word is taken, a command is offered, or the frame finishes or faults.
module prove_progress (
    input logic clk_i, valid, last, input logic [63:0] word, input logic [zy_pkg::UNITS-1:0] accept, finish
);
  localparam int UNITS = zy_pkg::UNITS;
  localparam int PATIENCE = 2 * zy_pkg::QUEUE_WORDS + 4;  // a wait takes a queue two cycles
  logic rst_i = 1, valid_i, ready_o, exhausted_i, finished_o, fault_o, still;
  logic [63:0] word_i;
  logic [UNITS-1:0] push_o, full_i, offered, done_i, busy_q;
  logic [UNITS*zy_pkg::COUNT_BITS-1:0] done_counts_o;
  logic [7:0] still_q;

  zy_dispatch u_dispatch (.*);
  for (genvar unit = 0; unit < UNITS; unit++) begin : g_unit
    zy_queue #(unit == zy_pkg::UNIT_ARRAY ? zy_pkg::CONV_BITS : unit >= zy_pkg::UNIT_VECTOR ? zy_pkg::VECTOR_BITS
                                                                                            : zy_pkg::TRANSFER_BITS) u_queue (
        .clk_i, .rst_i, .push_i(push_o[unit]), .word_i, .full_o(full_i[unit]), .stop_i(fault_o),
        .done_counts_i(done_counts_o), .valid_o(offered[unit]), .ready_i(accept[unit] && !busy_q[unit]), .command_o()
    );
  end
  assign done_i = busy_q & finish;
  assign still = (valid_i && !ready_o || exhausted_i) && !offered && !busy_q && !finished_o && !fault_o;

  always_ff @(posedge clk_i) begin
    rst_i <= 0;
    if (!exhausted_i && (!valid_i || ready_o)) {valid_i, word_i, exhausted_i} <= {valid && !last, word, last};
    busy_q  <= busy_q & ~finish | offered & accept & ~busy_q;
    still_q <= still ? still_q + 1'b1 : '0;
    if (rst_i) {valid_i, exhausted_i, busy_q, still_q} <= '0;
  end

  always_comb if (!rst_i) begin
    assert (still_q < PATIENCE);
    if (finished_o) assert (!offered && !busy_q);
    cover (finished_o && done_counts_o[zy_pkg::COUNT_BITS+:2] == 1 && done_counts_o[1:0] == 1);
  end
endmodule
