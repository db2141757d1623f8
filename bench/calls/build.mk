.PHONY: bench-calls soak-calls

PACKAGES_soak := g++ python3

# BENCH='--rounds 2' passes options on.
bench-calls: deps-bench
	@$(PARALLEL) -s all
	$(AS_ROOT) env KIRI_BUILD=$(abspath $(BUILD)) $(PYTHON) bench/calls/run $(BENCH)

# Likewise SOAK='--attaches 100 -- --wall'.
soak-calls: deps-soak
	@$(PARALLEL) -s all
	$(AS_ROOT) env KIRI_BUILD=$(abspath $(BUILD)) $(PYTHON) bench/calls/soak $(SOAK)
