PACKAGES_bench += default-jdk-headless node-typescript

.PHONY: bench-languages

bench-languages: deps-bench
	@$(PARALLEL) -s all
	$(AS_ROOT) env KIRI_BUILD=$(abspath $(BUILD)) $(PYTHON) bench/languages/cost
	$(AS_ROOT) env KIRI_BUILD=$(abspath $(BUILD)) $(PYTHON) bench/languages/agreement
