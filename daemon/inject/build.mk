PACKAGES_test += g++
PACKAGES_full += rustc golang-go $(if $(filter 12,$(DEBIAN_RELEASE)),bolt-16,bolt-19)
PACKAGES_matrix += bolt-19
