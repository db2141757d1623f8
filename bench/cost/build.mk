PACKAGES_bench += linux-perf nodejs

.PHONY: bench

$(BUILD)/bench/gaps: $(call objects,bench/cost/gaps_main.c)
	$(LINK)

# BENCH='--rounds 5 --only size' passes options on.
bench: deps-bench
	@$(PARALLEL) -s all $(BUILD)/bench/gaps
	$(AS_ROOT) env KIRI_BUILD=$(abspath $(BUILD)) $(PYTHON) bench/cost/run $(BENCH)
	$(if $(BENCH),,@$(MAKE) --no-print-directory bench-analyzer)
