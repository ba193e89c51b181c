"""From a quantised graph to the engine's commands. It needs only NumPy.

lower, balance     exact rewrites into what the two compute units run
storage            tensors as planes of stores
search             tries residency (what stays on chip) with the planner (segments and tiles)
emitter            tasks from the kernels, transfers and constants, and their hazards
timeline, program  order, cycle estimate and encoding
"""
