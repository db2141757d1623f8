PACKAGES_build += help2man python3
PACKAGES_deb += dpkg-dev
PACKAGES_test += systemd man-db
PACKAGES_full += dpkg-dev git

# Other folders add to PROGRAMS, to SCRIPTS (commands that they install themselves) and to
# DEB_RECOMMENDS (what those need).
COMMANDS = $(notdir $(PROGRAMS) $(SCRIPTS))
MANUALS = $(COMMANDS:%=$(BUILD)/man/%.1)
SHARE = $(DESTDIR)$(PREFIX)/share
UNIT = $(DESTDIR)$(PREFIX)/lib/systemd/system/kiri-sampled.service

INSTALL_STEPS += install-manuals install-completion install-unit
.PHONY: install-manuals install-completion install-unit deb

$(BUILD)/man/%.1: $(BUILD)/bin/% $$(wildcard packaging/man/$$*.h2m)
	@mkdir -p $(@D)
	help2man --no-info --source='Kiri profiler $(VERSION)' --version-string=$(VERSION) \
		--opt-include=packaging/man/$*.h2m $< > $@
	@printf '.SH "SEE ALSO"\n' >> $@
	@printf '.BR %s (1),\n' $(filter-out $*,$(COMMANDS)) >> $@
	@printf 'and the manual in share/doc/kiri-profiler under the prefix of the installation.\n' >> $@

install-manuals: $$(MANUALS)
	install -D -m 644 -t $(SHARE)/man/man1 $^
	install -D -m 644 -t $(SHARE)/doc/kiri-profiler LICENSE $(wildcard *.md)
	install -D -m 644 -t $(SHARE)/doc/kiri-profiler/docs $(wildcard docs/*.*)

install-completion:
	set -e; for command in $(COMMANDS); do \
		install -D -m 644 packaging/completion.bash $(SHARE)/bash-completion/completions/$$command; \
	done

install-unit:
	sed 's|@PREFIX@|$(PREFIX)|' packaging/kiri-sampled.service.in | install -D -m 644 /dev/stdin $(UNIT)

deb: deps-deb
	@rm -rf $(BUILD)/deb
	@$(PARALLEL) -s install PREFIX=/usr DESTDIR=$(abspath $(BUILD))/deb/debian/tmp
	@packaging/make-deb $(BUILD)/deb $(VERSION) $(sort $(DEB_RECOMMENDS))
