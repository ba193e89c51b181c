// The AXI4-Lite registers. Every access is answered. The buffers' addresses and sizes cannot be
// changed during a frame, nor the next frame's while it is queued: such a write gets SLVERR.
module zy_registers (
    input logic clk_i,
    input logic rst_i,

    input  logic        s_axi_awvalid,
    output logic        s_axi_awready,
    input  logic [ 7:0] s_axi_awaddr,
    input  logic        s_axi_wvalid,
    output logic        s_axi_wready,
    input  logic [31:0] s_axi_wdata,
    input  logic [ 3:0] s_axi_wstrb,
    output logic        s_axi_bvalid,
    input  logic        s_axi_bready,
    output logic [ 1:0] s_axi_bresp,
    input  logic        s_axi_arvalid,
    output logic        s_axi_arready,
    input  logic [ 7:0] s_axi_araddr,
    output logic        s_axi_rvalid,
    input  logic        s_axi_rready,
    output logic [31:0] s_axi_rdata,
    output logic [ 1:0] s_axi_rresp,

    output logic [3:0]                    control_o,
    output logic [31:0]                   command_base_o,
    output logic [31:0]                   command_words_o,
    output logic [zy_pkg::REGIONS*32-1:0] region_base_o,
    output logic [zy_pkg::REGIONS*32-1:0] region_bytes_o,

    input logic                        dequeue_i,  // the next frame's addresses become the current ones
    input logic [7:0]                  status_i,
    input logic [31:0]                 cycles_i,
    input logic [31:0]                 frames_i,
    input logic [zy_pkg::UNITS*32-1:0] busy_cycles_i
);
  localparam int REGIONS = zy_pkg::REGIONS;
  localparam int FIRST_SETTING = zy_pkg::REGISTER_COMMAND_BASE / 4;
  localparam int NEXT = 2 + 2 * REGIONS;  // the first of the two settings for a queued frame
  localparam int SETTINGS = NEXT + 2;
  localparam int COUNT = zy_pkg::REGISTER_BUSY_CYCLES / 4 + zy_pkg::UNITS;

  logic [SETTINGS*32-1:0] settings;
  logic [COUNT*32-1:0] map;
  logic [5:0] write_index, read_index;
  logic is_control, is_next, locked, unused;

  assign {write_index, read_index} = {s_axi_awaddr[7:2], s_axi_araddr[7:2]};
  assign unused = ^{s_axi_awaddr[1:0], s_axi_araddr[1:0]};
  assign is_control = write_index == 6'(zy_pkg::REGISTER_CONTROL / 4);
  assign is_next = write_index >= 6'(FIRST_SETTING + NEXT);
  assign locked = status_i[zy_pkg::STATUS_QUEUED] || status_i[zy_pkg::STATUS_BUSY] && !is_next;
  assign {region_bytes_o, region_base_o, command_words_o, command_base_o} = settings[NEXT*32-1:0];
  assign map = {busy_cycles_i, settings, frames_i, cycles_i, 32'(status_i), 32'b0,
                32'(zy_pkg::CONFIG), 32'(zy_pkg::IDENTITY)};

  assign s_axi_wready = s_axi_awready;
  assign s_axi_arready = !s_axi_rvalid;
  assign s_axi_rresp = 2'b00;

  for (genvar n = 0; n < SETTINGS; n++) begin : g_setting
    // A base address is a multiple of 128, and a size a multiple of 8.
    localparam logic [31:0] MASK = n == 1 ? ~32'd0 : n < 2 + REGIONS || n >= NEXT ? ~32'd127 : ~32'd7;
    localparam int QUEUED = n == 2 + zy_pkg::REGION_INPUT ? NEXT : n == 2 + zy_pkg::REGION_OUTPUT ? NEXT + 1 : n;
    logic [31:0] value_q;
    assign settings[n*32+:32] = value_q & MASK;

    always_ff @(posedge clk_i)
      if (rst_i) value_q <= '0;
      else if (dequeue_i) value_q <= settings[QUEUED*32+:32];
      else if (s_axi_awready && !locked && write_index == 6'(FIRST_SETTING + n))
        for (int b = 0; b < 4; b++) if (s_axi_wstrb[b]) value_q[b*8+:8] <= s_axi_wdata[b*8+:8];
  end

  always_ff @(posedge clk_i) begin
    s_axi_awready <= s_axi_awvalid && s_axi_wvalid && !s_axi_awready && !s_axi_bvalid;
    control_o     <= s_axi_awready && is_control && s_axi_wstrb[0] ? s_axi_wdata[3:0] : '0;
    if (s_axi_bready) s_axi_bvalid <= 1'b0;
    if (s_axi_awready) {s_axi_bvalid, s_axi_bresp} <= {1'b1, locked && !is_control, 1'b0};
    if (s_axi_rready) s_axi_rvalid <= 1'b0;
    if (s_axi_arvalid && s_axi_arready) begin
      s_axi_rvalid <= 1'b1;
      s_axi_rdata  <= '0;
      for (int n = 0; n < COUNT; n++) if (read_index == 6'(n)) s_axi_rdata <= map[n*32+:32];
    end
    if (rst_i) {s_axi_awready, s_axi_bvalid, s_axi_rvalid, control_o} <= '0;
  end
endmodule
