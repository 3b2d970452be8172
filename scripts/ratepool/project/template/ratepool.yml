# Brings the reports up to date on each push. Only what a change to the data or config affects is rerun.
name: Analyses

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

concurrency: analyses-${{ github.ref }}

env:
  # A git URL or a wheel. ratepool is not on PyPI, so its name alone will not do.
  RATEPOOL_SOURCE: THE_SOURCE
  RUN_STATE: |
    results
    .snakemake
    ~/.cache/ratepool/programs

jobs:
  analyses:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"

      - name: Install ratepool  # with the versions in ratepool.lock, so that a new release refits nothing
        id: install
        run: |
          python -m pip install --quiet --constraint ratepool.lock "${RATEPOOL_SOURCE:?Set it at the top of this workflow}"
          python -c 'from ratepool.fitting import cmdstan; print("cmdstan=" + cmdstan.version())' >> "$GITHUB_OUTPUT"

      # Messages can quote the data, and this log may be public. So the check and the run keep theirs back.
      - name: Check the config and the data
        run: ratepool check --quiet

      - name: Cache CmdStan and its compiler
        uses: actions/cache@v5
        with:
          path: ~/.cache/ratepool/cmdstan-${{ steps.install.outputs.cmdstan }}
          key: cmdstan-${{ runner.os }}-${{ runner.arch }}-${{ steps.install.outputs.cmdstan }}

      - name: Install CmdStan, unless it was cached
        run: python -c 'from ratepool.fitting import cmdstan; cmdstan.install()'

      - name: Restore the last results and the compiled programs
        uses: actions/cache/restore@v5
        with:
          path: ${{ env.RUN_STATE }}
          key: results-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: results-${{ runner.arch }}-

      - name: Run the analyses  # fails if a fit fails its checks
        id: run
        run: |
          if ! ratepool run > /dev/null 2>&1; then
            echo "An analysis failed its checks or did not finish. See index.html in the artifact, or run ratepool on your own computer."
            exit 1
          fi

      - name: Summarise what changed
        if: ${{ !cancelled() && steps.run.outcome != 'skipped' }}
        run: |
          # A restored file is older than the checkout, and tells of an earlier run.
          if [ results/changes.md -nt config.yaml ]; then
            cat results/changes.md
          else
            echo "Nothing was rerun."
          fi >> "$GITHUB_STEP_SUMMARY"

      - name: Gather the index, reports, tables and figures
        id: export
        if: ${{ !cancelled() && steps.run.outcome != 'skipped' }}
        run: ratepool export for-readers

      - name: Upload them
        if: ${{ !cancelled() && steps.export.outcome == 'success' }}
        uses: actions/upload-artifact@v6
        with:
          name: reports
          path: for-readers

      - name: Save the results and the compiled programs
        if: ${{ !cancelled() && steps.run.outcome != 'skipped' }}
        uses: actions/cache/save@v5
        with:
          path: ${{ env.RUN_STATE }}
          key: results-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}
