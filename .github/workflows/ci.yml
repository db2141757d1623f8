name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  debian:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [test, lint, test-full, test-arm64, deb]
    container:
      image: debian:12
      # The tests load BPF programs, and make cgroups and namespaces. --init reaps their orphans.
      options: --privileged --init
    steps:
      - name: Install what a clone needs
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends bzip2 ca-certificates git make
      - uses: actions/checkout@v4
      - name: Trust the checkout, which belongs to the runner's user
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Install micromamba, for a linter and the programs that results are checked against
        if: matrix.target != 'deb'
        uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Let users profile their own programs, which the tests without root need
        if: startsWith(matrix.target, 'test')
        run: echo 2 > /proc/sys/kernel/perf_event_paranoid
      - run: make ${{ matrix.target }}
      - if: matrix.target == 'deb'
        uses: actions/upload-artifact@v4
        with:
          name: debian-package
          path: build/*.deb
