#!/bin/sh
# The report is tested in a real browser. Installs Chromium with apt where none is on PATH.
set -eu
for browser in chromium chromium-browser google-chrome; do
    if command -v "$browser" >/dev/null; then exit 0; fi
done
if ! command -v apt-get >/dev/null; then
    echo "The tests need Chromium or Chrome on PATH; install one, then run make test again." >&2
    exit 1
fi
[ "$(id -u)" = 0 ] && sudo="" || sudo=sudo
$sudo apt-get update
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends chromium
