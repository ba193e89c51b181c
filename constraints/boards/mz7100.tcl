# Milianke MZ7100. We found no public source for its DDR settings, so it needs PRESET=.
set part xc7z100ffg900-2
