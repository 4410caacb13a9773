name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    # This image has rustup, Chrome, Firefox and both drivers.
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      FENCELOG_CHROMIUM: /usr/bin/google-chrome
      # Pinned, so that a new clippy lint cannot fail an unrelated change.
      RUSTUP_TOOLCHAIN: 1.96.0
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 20
          cache: npm
          cache-dependency-path: "**/package-lock.json"
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/fencelog
            ~/.cargo/registry
          key: tools-${{ runner.os }}-${{ hashFiles('Cargo.lock', 'scripts/setup/**') }}
          restore-keys: tools-${{ runner.os }}-
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: sudo apt-get update -qq && sudo apt-get install -qq --no-install-recommends webkit2gtk-driver xvfb
      - run: npm test
