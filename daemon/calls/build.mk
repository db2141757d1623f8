PACKAGES_build += libzydis-dev
PACKAGES_test += g++
PACKAGES_full += rustc golang-go

LIBS_daemon += -lZydis

$(BUILD)/lib/daemon.a: $(BUILD)/obj/daemon/calls/routines_x86_64.o

$(BUILD)/obj/daemon/calls/%.o: daemon/calls/%.S
	@mkdir -p $(@D)
	$(CC) $(KIRI_CPPFLAGS) $(CPPFLAGS) -MMD -MP -c -o $@ $<
