# Avnet ZedBoard. Vivado knows its DDR and pins.
set part xc7z020clg484-1
set processing_system {preset ZedBoard}
