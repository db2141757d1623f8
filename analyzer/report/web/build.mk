PACKAGES_test += chromium chromium-driver python3-selenium fonts-dejavu-core

$(call objects,analyzer/report/web/assets.c): $(wildcard analyzer/report/web/browser/*)
