// The activation buffer. Consecutive words lie in consecutive banks.
//
// The array gathers PIXELS words, each from another bank, and has them 5 cycles later.
// The other clients share each bank's second port: the URGENT first writers, then the readers, then
// the other writers, and among each of those the lowest number. A granted read has its word 4 cycles later.
module zy_activations #(
    parameter int WRITERS = 3,
    parameter int READERS = 2,
    parameter int URGENT  = WRITERS,
    parameter int ADDR    = zy_pkg::ADDR_BITS,
    parameter int PIXELS  = zy_pkg::PIXELS
) (
    input logic clk_i,
    input logic rst_i,

    input  logic [PIXELS-1:0]      gather_i,
    input  logic [PIXELS*ADDR-1:0] gather_addr_i,
    output logic [PIXELS*64-1:0]   gather_data_o,

    input  logic [WRITERS-1:0]      write_i,
    input  logic [WRITERS*ADDR-1:0] write_addr_i,
    input  logic [WRITERS*64-1:0]   write_data_i,
    output logic [WRITERS-1:0]      write_grant_o,

    input  logic [READERS-1:0]      read_i,
    input  logic [READERS*ADDR-1:0] read_addr_i,
    output logic [READERS-1:0]      read_grant_o,
    output logic [READERS*64-1:0]   read_data_o
);
  localparam int BANKS = zy_pkg::BANKS;
  localparam int BANK = $clog2(BANKS);
  localparam int ROW = ADDR - BANK;
  localparam int CLIENTS = WRITERS + READERS;

  // Clients are numbered writers first. This is the one with the given turn.
  function automatic int in_turn(input int turn);
    in_turn = turn < URGENT ? turn : turn < URGENT + READERS ? turn - URGENT + WRITERS : turn - READERS;
  endfunction

  logic [CLIENTS-1:0] request, grant;
  logic [CLIENTS*ADDR-1:0] addr, addr_q;
  logic [WRITERS*64-1:0] write_data_q;
  logic [PIXELS*ADDR-1:0] gather_addr_q;
  logic [ROW-1:0] rows[CLIENTS];
  logic [63:0] words[WRITERS], gathered[BANKS], shared[BANKS];

  // A writer caught behind a reader that moves slowly through the banks would follow it for ever.
  // After three cycles of that, the readers stand aside for two.
  logic [WRITERS-1:0] refused, refused_q, refused_q2;
  logic [1:0] aside_q;
  assign refused = (write_i & ~write_grant_o) >> URGENT;

  always_ff @(posedge clk_i) begin
    {refused_q2, refused_q} <= {refused_q, refused};
    aside_q <= rst_i ? '0 : aside_q[0] ? aside_q >> 1 : {2{|(refused & refused_q & refused_q2)}};
  end

  assign request = {aside_q[0] ? READERS'(0) : read_i, write_i};
  assign addr = {read_addr_i, write_addr_i};
  assign {read_grant_o, write_grant_o} = grant;

  for (genvar turn = 0; turn < CLIENTS; turn++) begin : g_grant
    localparam int CLIENT = in_turn(turn);
    logic [turn:0] rivals;
    for (genvar earlier = 0; earlier <= turn; earlier++) begin : g_rival
      localparam int OTHER = in_turn(earlier);
      assign rivals[earlier] = request[OTHER] && addr[OTHER*ADDR+:BANK] == addr[CLIENT*ADDR+:BANK];
    end
    assign grant[CLIENT] = rivals == (turn + 1)'(1) << turn;
    assign rows[CLIENT] = addr_q[CLIENT*ADDR+BANK+:ROW];
    if (CLIENT < WRITERS) begin : g_writer
      logic unused_bank;
      assign unused_bank = ^addr_q[CLIENT*ADDR+:BANK];
      assign words[CLIENT] = write_data_q[CLIENT*64+:64];
    end
  end

  always_ff @(posedge clk_i) {addr_q, write_data_q, gather_addr_q} <= {addr, write_data_i, gather_addr_i};

  for (genvar bank = 0; bank < BANKS; bank++) begin : g_bank
    logic [PIXELS-1:0] lanes_q;
    logic [ROW-1:0] gather_row, gather_row_q;
    logic [$clog2(CLIENTS)-1:0] client_q;
    logic [$clog2(WRITERS)-1:0] writer;
    logic gather_q, shared_q, write_q;

    always_comb begin
      gather_row = '0;
      for (int p = 0; p < PIXELS; p++) gather_row |= gather_addr_q[p*ADDR+BANK+:ROW] & {ROW{lanes_q[p]}};
    end

    assign writer = client_q[$clog2(WRITERS)-1:0];

    always_ff @(posedge clk_i) begin
      for (int p = 0; p < PIXELS; p++) lanes_q[p] <= !rst_i && gather_i[p] && gather_addr_i[p*ADDR+:BANK] == bank;
      gather_q     <= |lanes_q;
      gather_row_q <= gather_row;
      {shared_q, write_q, client_q} <= '0;
      for (int turn = CLIENTS - 1; turn >= 0; turn--)
        if (request[in_turn(turn)] && addr[in_turn(turn)*ADDR+:BANK] == bank) begin
          shared_q <= 1'b1;
          write_q  <= in_turn(turn) < WRITERS;
          client_q <= $clog2(CLIENTS)'(in_turn(turn));
        end
    end

    zy_bank #(ROW) u_bank (
        .clk_i,
        .gather_i(gather_q), .gather_row_i(gather_row_q), .gather_data_o(gathered[bank]),
        .shared_i(shared_q), .shared_write_i(write_q), .shared_row_i(rows[client_q]),
        .shared_data_i(words[writer]), .shared_data_o(shared[bank])
    );

`ifndef SYNTHESIS
    always @(posedge clk_i)
      if (!rst_i && (lanes_q & lanes_q - 1'b1) != 0) $fatal(1, "%m: two lanes gather from one bank");
`endif
  end

  // The last choice, odd bank or even, comes after the registers, where it shares the client's LUTs.
  for (genvar p = 0; p < PIXELS; p++) begin : g_lane
    logic [BANK-1:0] bank;
    logic [63:0] odd_q, even_q;
    logic is_odd_q;
    zy_delay #(BANK, 3) u_bank (.clk_i, .rst_i(1'b0), .data_i(gather_addr_q[p*ADDR+:BANK]), .data_o(bank));
    always_ff @(posedge clk_i) {odd_q, even_q, is_odd_q} <= {gathered[{bank[BANK-1:1], 1'b1}], gathered[{bank[BANK-1:1], 1'b0}], bank[0]};
    assign gather_data_o[p*64+:64] = is_odd_q ? odd_q : even_q;
  end

  for (genvar reader = 0; reader < READERS; reader++) begin : g_reader
    logic [BANK-1:0] bank;
    logic [63:0] odd_q, even_q;
    logic is_odd_q;
    zy_delay #(BANK, 2) u_bank (
        .clk_i, .rst_i(1'b0), .data_i(addr_q[(WRITERS+reader)*ADDR+:BANK]), .data_o(bank)
    );
    always_ff @(posedge clk_i) {odd_q, even_q, is_odd_q} <= {shared[{bank[BANK-1:1], 1'b1}], shared[{bank[BANK-1:1], 1'b0}], bank[0]};
    assign read_data_o[reader*64+:64] = is_odd_q ? odd_q : even_q;
  end
endmodule
