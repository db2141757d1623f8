PACKAGES_build += help2man python3
PACKAGES_deb += dpkg-dev
PACKAGES_test += systemd man-db
PACKAGES_full += dpkg-dev git

# Other folders add to PROGRAMS, to SCRIPTS (commands that they install themselves) and to
# DEB_RECOMMENDS (what those need).
COMMANDS = $(notdir $(PROGRAMS) $(SCRIPTS))
SHARE = $(DESTDIR)$(PREFIX)/share
UNIT = $(DESTDIR)$(PREFIX)/lib/systemd/system/kiri-sampled.service

INSTALL_STEPS += install-manuals install-completion install-unit
.PHONY: install-manuals install-completion install-unit deb portable

# Made afresh at each installation, as a script's --help depends on more than its own file.
install-manuals: $$(PROGRAMS) $$(SCRIPTS)
	install -d $(SHARE)/man/man1
	set -e; umask 022; for command in $(COMMANDS); do \
		packaging/make-manual $(BUILD)/bin/$$command $(VERSION) $(sort $(COMMANDS)) \
			> $(SHARE)/man/man1/$$command.1; \
	done
	install -D -m 644 -t $(SHARE)/doc/kiri-profiler LICENSE $(wildcard *.md)
	install -D -m 644 -t $(SHARE)/doc/kiri-profiler/docs $(wildcard docs/*.*)
	install -D -m 644 -t $(SHARE)/doc/kiri-profiler/docs/images docs/images/*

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

$(BUILD)/launcher: packaging/launcher.c
	$(CC) $(KIRI_CPPFLAGS) $(WARNINGS) -Os -static -s -o $@ $<

portable: deps-build
	@$(PARALLEL) -s all $(BUILD)/launcher
	@packaging/make-portable $(BUILD)/kiri-profiler-$(VERSION)-$(ARCH) $(BUILD)/launcher $(PROGRAMS)
