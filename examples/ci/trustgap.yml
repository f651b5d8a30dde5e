name: trustgap
on:
  workflow_dispatch:
  pull_request:
    paths: [audit.toml, "models/**"]
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/pip
            ~/.cache/huggingface
            ~/.cache/trustgap
          key: trustgap-${{ vars.TRUSTGAP_URL }}-${{ hashFiles('audit.toml') }}
      - name: Install
        env:
          TRUSTGAP_URL: ${{ vars.TRUSTGAP_URL }}
          # The cached llama.cpp must also run on a runner with an older processor.
          CMAKE_ARGS: -DLLAVA_BUILD=OFF -DGGML_NATIVE=OFF -DGGML_AVX2=ON -DGGML_FMA=ON -DGGML_F16C=ON
        run: pip install "trustgap @ $TRUSTGAP_URL"
      - name: Audit
        id: audit
        run: trustgap audit audit.toml --out runs/release
      - name: Report
        if: ${{ !cancelled() && steps.audit.outcome != 'skipped' }}
        run: |
          trustgap report runs/release --no-examples --format md >> "$GITHUB_STEP_SUMMARY"
          trustgap report runs/release --no-examples --format junit > trustgap.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: trustgap
          path: trustgap.xml
