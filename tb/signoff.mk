# The slower evidence. docs/test-plan.md says what each target shows.
.PHONY: prove coverage mutate sim-netlist

prove: $(READY)
	$(PYTHON) -m tb.formal.run $(PROOFS)

coverage: $(READY)
	$(PYTHON) -m tb.coverage.run $(MODULE)

mutate: $(READY)
	$(PYTHON) -m tb.mutation.run --seed "$(SEED)" $(MUTANTS)

sim-netlist: $(READY)
	$(PYTHON) -m tb.netlist.run $(MODULE) --device "$(DEVICE)" --seed "$(SEED)"

regress: export PYTEST_ADDOPTS += --junitxml=build/regress.xml
