// Models of the 7-series block RAMs after Xilinx's UG473, since Yosys's cell library has only their ports.
// They take what the engine needs (one clock, widths from 9 up, no output register) and refuse the rest.
// They are stricter than the silicon: the contents start unknown, and so is a read that meets a write.
module block_ram #(
    parameter int BYTES = 4096,
    parameter int WIDTH = 9,
    parameter MODE_A = "WRITE_FIRST",
    parameter MODE_B = "WRITE_FIRST"
) (
    input logic clock,
    input logic enable_a, enable_b,
    input logic [$clog2(BYTES)+2:0] address_a, address_b,  // in bits
    input logic [7:0] write_a, write_b,
    input logic [71:0] in_a, in_b,  // eight parity bits over eight bytes
    output logic [71:0] out_a, out_b
);
  localparam int LANES = WIDTH / 9;
  localparam int LOW = 3 + $clog2(LANES);
  localparam logic [71:0] USED = {8'((1 << LANES) - 1), 64'((65'd1 << 8 * LANES) - 1)};

  logic [71:0] words[BYTES/LANES];
  wire [$clog2(BYTES)+2-LOW:0] row_a = address_a >> LOW, row_b = address_b >> LOW;
  wire writes_a = enable_a && |write_a[LANES-1:0], writes_b = enable_b && |write_b[LANES-1:0];

  function automatic logic [71:0] merged(input logic [71:0] old, fresh, input logic [7:0] write);
    merged = old;
    for (int n = 0; n < LANES; n++)
      {merged[64+n], merged[n*8+:8]} = write[n] ? {fresh[64+n], fresh[n*8+:8]} : {old[64+n], old[n*8+:8]};
  endfunction

  function automatic logic [71:0] read(input logic [71:0] word, input logic collides);
    read = (collides ? 'x : word) & USED | 'x & ~USED;
  endfunction

  initial if (WIDTH < 9) $fatal(1, "%m: a width of %0d is not modelled", WIDTH);

  always @(posedge clock) begin
    if (enable_a !== 1'b0 && !(writes_a === 1'b1 && MODE_A == "NO_CHANGE"))
      out_a <= enable_a ? read(words[row_a], writes_a || writes_b && row_a == row_b) : 'x;
    if (enable_b !== 1'b0 && !(writes_b === 1'b1 && MODE_B == "NO_CHANGE"))
      out_b <= enable_b ? read(words[row_b], writes_b || writes_a && row_a == row_b) : 'x;
    if (writes_a !== 1'b0) words[row_a] <= writes_a ? merged(words[row_a], in_a, write_a) : 'x;
    if (writes_b !== 1'b0) words[row_b] <= writes_b ? merged(words[row_b], in_b, write_b) : 'x;
  end
endmodule

// B is the bytes of one data port. In simple dual-port mode, port A reads and port B writes both ports' pins.
`define BLOCK_RAM(NAME, B) \
module NAME #( \
    parameter RAM_MODE = "TDP", WRITE_MODE_A = "WRITE_FIRST", WRITE_MODE_B = "WRITE_FIRST", \
    parameter RAM_EXTENSION_A = "NONE", RAM_EXTENSION_B = "NONE", \
    parameter int DOA_REG = 0, DOB_REG = 0, READ_WIDTH_A = 0, READ_WIDTH_B = 0, WRITE_WIDTH_A = 0, WRITE_WIDTH_B = 0 \
) ( \
    input CLKARDCLK, CLKBWRCLK, ENARDEN, ENBWREN, REGCEAREGCE, REGCEB, \
    input RSTRAMARSTRAM, RSTRAMB, RSTREGARSTREG, RSTREGB, \
    input [11+B:0] ADDRARDADDR, ADDRBWRADDR, \
    input [B-1:0] WEA, DIPADIP, DIPBDIP, \
    input [2*B-1:0] WEBWE, \
    input [8*B-1:0] DIADI, DIBDI, \
    output [8*B-1:0] DOADO, DOBDO, \
    output [B-1:0] DOPADOP, DOPBDOP \
); \
  localparam int WIDTH = READ_WIDTH_A | READ_WIDTH_B | WRITE_WIDTH_A | WRITE_WIDTH_B; \
  localparam bit SIMPLE = RAM_MODE == "SDP"; \
  wire [71:0] a, b; \
  wire [71:0] in_a = {8'({DIPBDIP, DIPADIP}), 64'({DIBDI, DIADI})}, in_b = {8'(DIPBDIP), 64'(DIBDI)}; \
  assign {DOPADOP, DOADO} = {a[64+:B], a[0+:8*B]}; \
  assign {DOPBDOP, DOBDO} = SIMPLE ? {a[64+B+:B], a[8*B+:8*B]} : {b[64+:B], b[0+:8*B]}; \
  block_ram #(1024 * B, WIDTH, WRITE_MODE_A, WRITE_MODE_B) u_ram ( \
      .clock(CLKARDCLK), .enable_a(ENARDEN), .enable_b(ENBWREN), \
      .address_a(ADDRARDADDR[12+B/2:0]), .address_b(ADDRBWRADDR[12+B/2:0]), \
      .write_a(WRITE_WIDTH_A ? 8'(WEA) : 8'b0), .write_b(WRITE_WIDTH_B ? 8'(WEBWE) : 8'b0), \
      .in_a, .in_b(SIMPLE ? in_a : in_b), .out_a(a), .out_b(b) \
  ); \
  always @(negedge CLKARDCLK) \
    if (DOA_REG || DOB_REG || RAM_EXTENSION_A != "NONE" || RSTRAMARSTRAM || RSTRAMB || $countones(WIDTH) != 2 \
        || SIMPLE && WIDTH != 18 * B) \
      $fatal(1, "%m: this use of the block RAM is not modelled"); \
endmodule

`BLOCK_RAM(RAMB18E1, 2)
`BLOCK_RAM(RAMB36E1, 4)
