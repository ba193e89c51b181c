// An AXI read master that streams the frame's command words. It asks only for what it has room
// for, so it never holds up the bus. Reset arms it with the list's address and length.
module zy_fetch (
    input logic clk_i,
    input logic rst_i,

    input logic [31:0] base_i,  // a multiple of 128
    input logic [31:0] words_i,

    output logic        m_axi_arvalid,
    input  logic        m_axi_arready,
    output logic [31:0] m_axi_araddr,
    output logic [ 3:0] m_axi_arlen,
    input  logic        m_axi_rvalid,  // always accepted
    input  logic [63:0] m_axi_rdata,
    input  logic [ 1:0] m_axi_rresp,

    output logic        valid_o,
    input  logic        ready_i,
    output logic [63:0] word_o,
    output logic        exhausted_o,

    input  logic halt_i,
    output logic quiet_o,
    output logic bus_fault_o
);
  localparam int DEPTH = 64;

  logic [31:0] left_q;
  logic [6:0] reserved_q, owed_q, asked;
  logic [63:0] word;
  logic issue, queued, pop, full_burst, unused_full;

  assign full_burst = left_q[31:4] != 0;
  assign issue = !halt_i && !m_axi_arvalid && left_q != 0 && reserved_q <= 7'(DEPTH - 16);
  assign asked = m_axi_arvalid && m_axi_arready ? 7'(m_axi_arlen) + 1'b1 : '0;
  assign pop = queued && (!valid_o || ready_i);
  assign quiet_o = owed_q == 0 && !m_axi_arvalid;
  assign exhausted_o = left_q == 0 && reserved_q == 0 && !m_axi_arvalid && !valid_o;

  zy_fifo #(64, DEPTH) u_words (
      .clk_i, .rst_i, .push_i(m_axi_rvalid), .data_i(m_axi_rdata), .full_o(unused_full),
      .pop_i(pop), .data_o(word), .valid_o(queued)
  );

  always_ff @(posedge clk_i) begin
    if (m_axi_arvalid && m_axi_arready) {m_axi_arvalid, m_axi_araddr} <= {1'b0, m_axi_araddr + 32'd128};
    if (issue) begin
      m_axi_arvalid <= 1'b1;
      m_axi_arlen   <= full_burst ? 4'd15 : left_q[3:0] - 1'b1;
      left_q        <= full_burst ? left_q - 32'd16 : '0;
    end
    reserved_q  <= reserved_q + asked - 7'(pop);
    owed_q      <= owed_q + asked - 7'(m_axi_rvalid);
    bus_fault_o <= m_axi_rvalid && m_axi_rresp != 0;
    if (!valid_o || ready_i) {valid_o, word_o} <= {queued, word};
    if (rst_i) begin
      {m_axi_araddr, left_q} <= {base_i, words_i};
      {m_axi_arvalid, reserved_q, owed_q, valid_o, bus_fault_o} <= '0;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) if (!rst_i && m_axi_rvalid && owed_q == 0) $fatal(1, "%m: a beat that was not asked for");
`endif
endmodule
