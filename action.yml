name: elitea-policy check
description: Checks agent, pipeline and policy files, and annotates the pull request.

inputs:
  paths:
    description: The files and folders to check, one on each line.
    default: .
  policy:
    description: The policy for every path. By default, each path uses its nearest one.
    default: ""
  tier:
    description: The lowest risk tier of every file.
    default: ""
  deny-warnings:
    description: Fail on a warning too.
    default: "false"

runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      run: |
        rustup toolchain install 1.100 --profile minimal --no-self-update
        cargo +1.100 install --locked --root "$RUNNER_TEMP/elitea-policy" \
          --path "$GITHUB_ACTION_PATH/crates/elitea-policy-cli"
        echo "$RUNNER_TEMP/elitea-policy/bin" >> "$GITHUB_PATH"
    - name: Check
      shell: bash
      # Inputs go through the environment, so that none can become shell code.
      env:
        PATHS: ${{ inputs.paths }}
        POLICY: ${{ inputs.policy }}
        TIER: ${{ inputs.tier }}
        DENY_WARNINGS: ${{ inputs.deny-warnings }}
      run: |
        arguments=(--format github ${POLICY:+"--policy=$POLICY"} ${TIER:+"--tier=$TIER"})
        case "$DENY_WARNINGS" in
          true) arguments+=(--deny-warnings) ;;
          false) ;;
          *) echo "::error::deny-warnings must be true or false"; exit 2 ;;
        esac
        arguments+=(--)
        while IFS= read -r path; do
          if [ -n "$path" ]; then arguments+=("$path"); fi
        done <<< "$PATHS"
        elitea-policy check "${arguments[@]}"
