// A cover becomes the assertion that it never happens, which the solver must then refute.
module \$cover (input A, EN);
  \$assert _TECHMAP_REPLACE_ (.A(!A), .EN(EN));
endmodule
