#!/usr/bin/env bash
# Installs earmark outside the checkout, as users do, and tries it: from a git URL, from a wheel, and each extra alone.
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
python=$repo/.venv/bin/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

git clone --quiet "$repo" source
"$python" -m build --wheel --outdir . source >build.log 2>&1 || { cat build.log; exit 1; }
wheel=$(echo "$work"/earmark-*.whl)
"$python" "$repo/scripts/make_scene.py" scene.wav

install() {
  echo "== ${*: -1}"
  rm -rf env
  "$python" -m venv --without-pip env
  "$python" -m pip --python env/bin/python install --quiet --no-compile --constraint "$repo/requirements-dev.txt" "$@" \
    2>pip.log || { cat pip.log; exit 1; }
}

for source in "git+file://$repo" "$wheel"; do
  install "$source"
  env/bin/earmark classify scene.wav | grep scene.wav >/dev/null
  env/bin/earmark detect scene.wav --report report.html | grep siren >/dev/null
done
for command in "inspect paper" "plot scene.wav" "export --to c -o c" "listen --list-devices" \
  "detect scene.wav --scheduler tcp://127.0.0.1:1"; do
  # shellcheck disable=SC2086
  (env/bin/earmark $command 2>&1 || true) | grep 'pip install' >/dev/null
done

install "$wheel[plot]"
env/bin/earmark plot scene.wav -o scene.png

install "$wheel[export]"
env/bin/earmark export --to c -o c
env/bin/earmark export --to tflite -o model.tflite

install "$wheel[live]"
env/bin/python -c 'import earmark.sinks.mqtt'
env/bin/earmark listen --list-devices

install "$wheel[cluster]"
env/bin/python -c '
import subprocess, distributed
with distributed.LocalCluster(n_workers=1, host="127.0.0.1", protocol="tcp://", processes=False, dashboard_address=None) as cluster:
    subprocess.run(["env/bin/earmark", "detect", "scene.wav", "--scheduler", cluster.scheduler_address, "-o", "events.csv"], check=True)'
grep siren events.csv >/dev/null

# The same build of PyTorch as in .venv, so that no CUDA build is pulled.
torch=torch==$("$python" -c 'import importlib.metadata as m; print(m.version("torch"))')
index=()
"$python" -m pip download --quiet --no-deps --dest wheels "$torch" 2>/dev/null \
  || index=(--extra-index-url https://download.pytorch.org/whl/cpu)
install "${index[@]}" "$torch" "$wheel[train]"
PYTHONPATH=$repo "$python" -c 'from pathlib import Path; from tests.sounds import write_class_folders; write_class_folders(Path("sounds"))'
env/bin/earmark train sounds --from default --epochs 1 -o mine.earmark | grep accuracy
echo "installs work"
