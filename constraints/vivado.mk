# The Vivado flow: docs/boards.md. Settings travel in the environment, where they need no quoting.
.PHONY: bitstream ooc
export BOARD CLOCK PRESET

# Unless DEVICE is given, the board chooses it.
bitstream: $(READY)
	@$(PYTHON) -m constraints.build --board "$$BOARD" --clock "$$CLOCK" --preset "$$PRESET" \
		$(if $(filter file,$(origin DEVICE)),,--device "$$DEVICE")

ooc: $(READY)
	@$(PYTHON) -m constraints.build --out-of-context --device "$(DEVICE)" --clock "$$CLOCK"
