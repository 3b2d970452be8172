name: Tests

on: [push, pull_request]

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, make test]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: requirements.lock

      - name: Cache CmdStan and the compiled programs
        uses: actions/cache@v5
        with:
          path: ~/.cache/ratepool
          key: toolchain-${{ runner.os }}-${{ hashFiles('stan/**', 'scripts/ratepool/fitting/cmdstan.py', 'scripts/ratepool/fitting/compiler.py', 'scripts/ratepool/fitting/toolchain.py') }}

      - run: ${{ matrix.command }}
