// Takes the zero point from a word of values, on the 16-bit scale: an 8-bit value counts as a high
// byte. The result follows a word of high bytes, or the word of low bytes after it, by a cycle.
module zy_centre (
    input logic clk_i,

    input logic        valid_i,
    input logic        low_half_i,
    input logic [63:0] word_i,
    input logic [15:0] zero_i,

    output logic [8*17-1:0] values_o
);
  function automatic logic [16:0] centred(input logic [15:0] value, input logic [16:0] offset);
    centred = offset + {value[15], value};
  endfunction

  // Adding one shared offset leaves each bit's LUT room to choose its byte too.
  logic [16:0] offset;
  logic [63:0] high_q;

  assign offset = -{zero_i[15], zero_i};

  always_ff @(posedge clk_i)
    if (valid_i) begin
      high_q <= word_i;
      for (int lane = 0; lane < 8; lane++)
        values_o[lane*17+:17] <= centred(
            low_half_i ? {high_q[lane*8+:8], word_i[lane*8+:8] ^ 8'h80} : {word_i[lane*8+:8], 8'b0}, offset);
    end
endmodule
