PACKAGES_test += g++
PACKAGES_full += rustc golang-go bolt-16
PACKAGES_matrix += bolt-19
