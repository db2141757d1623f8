.PHONY: bench-tables

# The same intern table with its counting taken out, and its functions renamed.
UNCOUNTED_NAMES := intern intern_deinit intern_clear intern_string intern_find intern_key \
	intern_statistics_add

$(BUILD)/obj/bench/tables/uncounted.o: lib/base/intern.c
	@mkdir -p $(@D)
	sed -E 's/(table->statistics\.[a-z_]+( \+= .*|\+\+)|\+\+\*compares);/(void)0;/' $< | \
		$(CC) $(KIRI_CPPFLAGS) -std=gnu11 $(CFLAGS) \
		$(foreach name,$(UNCOUNTED_NAMES),-D$(name)=uncounted_$(name)) -x c -c -o $@ -

$(BUILD)/bench/table-counting: $(BUILD)/obj/bench/tables/counting_main.o \
		$(BUILD)/obj/bench/tables/uncounted.o $(ARCHIVES_lib)
	$(LINK) $(LIBS_lib)

$(BUILD)/bench/table-probes: $(call objects,bench/tables/probes_main.c) $(ARCHIVES_lib)
	$(LINK) $(LIBS_lib)

bench-tables: deps-build
	@$(PARALLEL) -s all $(BUILD)/bench/table-counting $(BUILD)/bench/table-probes
	@$(BUILD)/bench/table-counting
	@$(AS_ROOT) $(BUILD)/bin/kiri-sampled --output $(BUILD)/bench/probes.trace \
		--table emulated/i64,i64 --table stepped/i64,i64 -- $(BUILD)/bench/table-probes
