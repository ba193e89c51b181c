// The FIFO and the AXI masters. Each input of a proof is free in every cycle, unless something is assumed of it.

module prove_fifo #(parameter int DEPTH = 4) (input logic clk_i, rst_i, push, pop, input logic [3:0] data_i);
  logic full_o, valid_o;
  power_up u_power (.*);
  zy_fifo #(4, DEPTH) u_fifo (.push_i(push && !full_o), .pop_i(pop && valid_o), .data_o(), .*);
  always_comb if (!rst_i) cover (push && !full_o && pop && valid_o);
endmodule

module prove_regions #(parameter bit WRITES = 0) (
    input logic clk_i, rst_i, command_valid_i, axi_ready_i, room_i, retire_i, halt_i,
    input zy_pkg::transfer_t command_i
);
  // As zy_registers gives them: aligned, and fixed during a frame.
  (* anyconst *) logic [127:0] bases, sizes;
  logic issue_o, fault_o;
  power_up u_power (.*);
  zy_bursts #(WRITES) u_bursts (
      .clk_i, .rst_i, .command_valid_i, .command_i, .axi_ready_i, .room_i, .retire_i, .halt_i, .issue_o, .fault_o,
      .region_base_i(bases & {4{~32'd127}}), .region_bytes_i(sizes & {4{~32'd7}})
  );
  always_comb if (!rst_i) begin
    cover (issue_o);
    cover (fault_o);
  end
endmodule

module prove_fetch (
    input logic clk_i, rst_i, halt_i, ready_i, m_axi_arready, m_axi_rvalid,
    input logic [31:0] base, words_i,
    input logic [63:0] m_axi_rdata,
    input logic [1:0] m_axi_rresp
);
  logic m_axi_arvalid, valid_o, exhausted_o, quiet_o, bus_fault_o;
  logic [31:0] m_axi_araddr;
  logic [3:0] m_axi_arlen;
  power_up u_power (.*);
  zy_fetch u_fetch (.base_i(base & ~32'd127), .word_o(), .*);
  address_rules u_ar (.valid(m_axi_arvalid), .ready(m_axi_arready), .addr(m_axi_araddr), .len(m_axi_arlen), .*);
  owed_rules u_r (
      .asking(m_axi_arvalid), .asked(m_axi_arvalid && m_axi_arready ? m_axi_arlen + 5'd1 : 5'd0),
      .answering(m_axi_rvalid), .answered(m_axi_rvalid), .quiet(quiet_o), .*
  );
  always_comb if (!rst_i) cover (valid_o && quiet_o);
endmodule

module prove_load (
    input logic clk_i, rst_i, halt_i, grant_i, command_valid_i, m_axi_arready, m_axi_rvalid, m_axi_rlast,
    input logic [127:0] region_base_i, region_bytes_i,
    input zy_pkg::transfer_t command_i,
    input logic [63:0] m_axi_rdata,
    input logic [1:0] m_axi_rresp
);
  logic m_axi_arvalid, m_axi_rready, quiet_o, done_o;
  logic [31:0] m_axi_araddr;
  logic [3:0] m_axi_arlen;
  power_up u_power (.*);
  zy_load u_load (
      .command_ready_o(), .write_activations_o(), .write_weights_o(), .addr_o(), .data_o(), .range_fault_o(),
      .bus_fault_o(), .*
  );
  address_rules u_ar (.valid(m_axi_arvalid), .ready(m_axi_arready), .addr(m_axi_araddr), .len(m_axi_arlen), .*);
  owed_rules u_r (
      .asking(m_axi_arvalid), .asked(5'(m_axi_arvalid && m_axi_arready)),
      .answering(m_axi_rvalid), .answered(m_axi_rvalid && m_axi_rready && m_axi_rlast), .quiet(quiet_o), .*
  );
  always_comb if (!rst_i) begin
    if (halt_i) assert (m_axi_rready);
    cover (done_o);
  end
endmodule

module prove_store #(parameter bit DATA = 0) (
    input logic clk_i, rst_i, halt_i, grant, command_valid_i, m_axi_awready, m_axi_wready, m_axi_bvalid,
    input logic [127:0] region_base_i, region_bytes_i,
    input zy_pkg::transfer_t command_i,
    input logic data,
    input logic [1:0] m_axi_bresp
);
  logic m_axi_awvalid, m_axi_wvalid, m_axi_wlast, read_o, quiet_o, done_o;
  logic [31:0] m_axi_awaddr;
  logic [3:0] m_axi_awlen;
  logic [63:0] m_axi_wdata;
  power_up u_power (.*);
  zy_store u_store (
      .grant_i(grant && read_o), .data_i(64'(data)), .command_ready_o(), .addr_o(), .range_fault_o(), .bus_fault_o(), .*
  );
  address_rules u_aw (.valid(m_axi_awvalid), .ready(m_axi_awready), .addr(m_axi_awaddr), .len(m_axi_awlen), .*);
  owed_rules u_b (
      .asking(m_axi_awvalid), .asked(5'(m_axi_awvalid && m_axi_awready)),
      .answering(m_axi_bvalid), .answered(m_axi_bvalid), .quiet(quiet_o), .*
  );
  always_comb if (!rst_i) cover (done_o);

  if (DATA) begin : g_data
    // Data may run ahead of the address's handshake, but not of its offer.
    logic [3:0] lengths[8], beat_q;
    logic [2:0] offered_q, written_q;
    logic waiting_q;
    held_until_taken #(2) u_w (.valid(m_axi_wvalid), .ready(m_axi_wready), .payload({m_axi_wlast, m_axi_wdata[0]}), .*);
    always_ff @(posedge clk_i) begin
      waiting_q <= m_axi_awvalid && !m_axi_awready;
      if (m_axi_awvalid && !waiting_q) {lengths[offered_q], offered_q} <= {m_axi_awlen, offered_q + 3'd1};
      if (m_axi_wvalid && m_axi_wready) {written_q, beat_q} <= m_axi_wlast ? {written_q + 3'd1, 4'd0} : {written_q, beat_q + 4'd1};
      if (rst_i) {waiting_q, offered_q, written_q, beat_q} <= '0;
    end
    always_comb if (!rst_i) begin
      assume (offered_q + 3'd1 != written_q || !m_axi_awvalid);
      if (m_axi_wvalid) assert (written_q != offered_q && m_axi_wlast == (beat_q == lengths[written_q]));
      cover (m_axi_wvalid && m_axi_wlast && written_q == 1 && beat_q == 2);
    end
  end
endmodule
