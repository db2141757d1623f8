PACKAGES_full += elixir erlang-base agda-bin ghc libghc-ieee754-dev nodejs default-jdk-headless
