PACKAGES_full += libjemalloc-dev libgoogle-perftools-dev
