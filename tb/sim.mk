# make sim MODULE=conv3x3 [SIM=icarus] [SEED=n] [WAVES=1] [DEVICE=name]
SIM ?= verilator
SEED ?= 1

.PHONY: sim
sim: $(READY)
	@$(PYTHON) -m tb.run "$(MODULE)" --sim "$(SIM)" --seed "$(SEED)" --device "$(DEVICE)" $(if $(filter-out 0,$(WAVES)),--waves)
