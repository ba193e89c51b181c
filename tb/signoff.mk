# The slower evidence. docs/test-plan.md says what each target shows.
.PHONY: prove coverage mutate sim-netlist

prove: $(READY)
	$(PYTHON) -m tb.formal.run $(PROOFS)

coverage: $(READY)
	$(PYTHON) -m tb.coverage.run $(MODULE)

# A kill means something only if the bench passes on the unchanged RTL.
mutate: $(READY)
	$(PYTHON) -m pytest -q -n auto tb/test_benches.py::test_bench -k icarus
	$(PYTHON) -m tb.mutation.run --seed "$(SEED)" $(MUTANTS)

sim-netlist: $(READY)
	$(PYTHON) -m tb.netlist.run $(MODULE) --device "$(DEVICE)" --seed "$(SEED)"

regress: export PYTEST_ADDOPTS += --junitxml=build/regress.xml
