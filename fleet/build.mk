# The tests unpack clickhouse-server themselves, as installing it would start a system service.
PACKAGES_full += $(if $(filter 12,$(DEBIAN_RELEASE)),clickhouse-common)

# Each command is a symlink to its script, which finds its modules and SQL beside its real path.
FLEET_COMMANDS := load query
SCRIPTS += $(FLEET_COMMANDS:%=$(BUILD)/bin/kiri-fleet-%)
DEB_RECOMMENDS += python3
INSTALL_STEPS += install-fleet
.PHONY: install-fleet

all: $(FLEET_COMMANDS:%=$(BUILD)/bin/kiri-fleet-%)

$(BUILD)/bin/kiri-fleet-%: fleet/%.py
	@mkdir -p $(@D)
	ln -sfr $< $@

install-fleet:
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/kiri/fleet fleet/*.py
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/kiri/fleet/sql fleet/sql/*.sql
	install -d $(DESTDIR)$(PREFIX)/bin
	set -e; for command in $(FLEET_COMMANDS); do \
		chmod 755 $(DESTDIR)$(PREFIX)/share/kiri/fleet/$$command.py; \
		ln -sf ../share/kiri/fleet/$$command.py $(DESTDIR)$(PREFIX)/bin/kiri-fleet-$$command; \
	done
