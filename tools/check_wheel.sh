#!/usr/bin/env bash
# Builds the wheel, installs it outside the checkout, and runs the main job from there.
# The new environment borrows the third-party packages of $VENV, which saves installing PyTorch twice.
set -euo pipefail
python=$(cd "${VENV:-.venv}" && pwd)/bin/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$python" -m build --wheel --outdir "$work" . >"$work/build.log" 2>&1 || { cat "$work/build.log"; exit 1; }
cd "$work"
"$python" -m venv --without-pip env
"$python" -m pip --python env/bin/python install --quiet --no-deps ./*.whl
site='import sysconfig; print(sysconfig.get_path("purelib"))'
"$python" -c "$site" >"$(env/bin/python -c "$site")/borrowed.pth"

env/bin/python - <<'PYTHON'
import sys
from importlib.resources import files

page = files("ell_annotator") / "static" / "index.html"
assert str(page).startswith(sys.prefix) and page.is_file(), page
PYTHON
env/bin/ell run --scene house:1 --agent ppo --steps 30 --out run
test -s run/report.html
echo "The wheel works."
