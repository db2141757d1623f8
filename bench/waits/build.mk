.PHONY: bench-waits

$(BUILD)/bench/ping_pong: $(call objects,tests/cases/ping_pong.c)
	$(LINK)

# BENCH='--rounds 9 --beside OTHER/kiri-sampled' passes options on.
bench-waits: deps-bench
	@$(PARALLEL) -s all $(BUILD)/bench/ping_pong
	$(AS_ROOT) env KIRI_BUILD=$(abspath $(BUILD)) $(PYTHON) bench/waits/run $(BENCH)
