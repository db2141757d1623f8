PACKAGES_full += elixir erlang-base agda-bin ghc ghc-prof libghc-ieee754-dev nodejs default-jdk-headless
PACKAGES_matrix += mmdebstrap
PACKAGES_lint += default-jdk-headless
