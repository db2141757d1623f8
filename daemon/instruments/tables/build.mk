PACKAGES_test += g++ clang zstd
