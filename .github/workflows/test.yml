name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # The image runs as root, so the command installs the system packages that it needs.
    container: rust:1.100-bookworm
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - run: apt-get update && apt-get install --yes python3-dev python3-venv
      - run: rustup component add clippy rustfmt
      - run: cargo xtask test
