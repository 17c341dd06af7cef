#!/usr/bin/env bash
# Installs the last commit outside the checkout, as users do, and tries it: with pip from a git URL at the newest
# versions, and then the base and each extra alone, from a wheel, at the lowest that pyproject.toml allows.
# Name parts to check only those: scripts/check_install.sh base export
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-$repo/.venv/bin/python}
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH PYTHONDONTWRITEBYTECODE

fail() { echo "check_install: $*" >&2; exit 1; }
earmark() { "$work/env/bin/earmark" "$@"; }

# prints TEXT ARGUMENT...: earmark succeeds, and TEXT is in its output.
prints() {
  earmark "${@:2}" >output.txt
  grep --quiet -- "$1" output.txt || fail "no '$1' from earmark ${*:2}: $(cat output.txt)"
}

# asks_for EXTRA ARGUMENT...: earmark fails with the line that installs EXTRA.
asks_for() {
  if earmark "${@:2}" 2>output.txt || ! grep --quiet "pip install .*$1" output.txt; then
    fail "earmark ${*:2} did not ask for the $1 extra: $(cat output.txt)"
  fi
}

uv() { "$python" -m uv --quiet --no-config "$@"; }

new_environment() {
  rm -rf "$work/env"
  "$python" -m venv --without-pip "$work/env"
}

install_lowest() {
  new_environment
  uv pip install --python "$work/env" --only-binary :all: --resolution lowest-direct \
    --requirements "$work/source/pyproject.toml" "$@" "$work"/earmark-*.whl
}

check_git() {
  new_environment
  "$python" -m pip --python "$work/env/bin/python" install --quiet --no-compile "git+file://$repo"
  prints siren detect scene.wav --report report.html
  # A data file that pyproject.toml forgets is missed only by those who install.
  git -C "$work/source/src" ls-files | while read -r file; do
    [ -f "$work"/env/lib/*/site-packages/"$file" ] || fail "$file is not installed; add it to package-data"
  done
}

check_base() {
  install_lowest
  prints default models
  prints scene.wav classify scene.wav
  prints siren detect scene.wav --start 2027-01-01T21:30:00 --report report.html --store site.db
  prints siren diary site.db
  prints laeq_db levels scene.wav
  prints siren detect scene.opus
  prints siren detect scene.wav --model "$repo/tests/stored/format-1.earmark"
  printf '3\t10\tsiren\n' >scene.txt
  prints siren evaluate scene.wav
  asks_for train inspect paper
  asks_for plot plot scene.wav
  asks_for export export --to c -o c
  asks_for live listen --list-devices
  asks_for cluster detect scene.wav --scheduler tcp://127.0.0.1:1
}

check_plot() {
  install_lowest --extra plot
  earmark plot scene.wav -o scene.png
}

check_export() {
  install_lowest --extra export
  earmark export --to tflite -o model.tflite
  uv pip uninstall --python "$work/env" ai-edge-litert
  earmark export --to c -o c
  earmark export --to onnx -o model.onnx
}

check_live() {
  install_lowest --extra live
  "$work/env/bin/python" -c 'import earmark.sinks.mqtt'
  earmark listen --list-devices
}

check_review() {
  install_lowest --extra review
  earmark detect scene.wav --store site.db >/dev/null
  "$work/env/bin/python" - <<'END'
import earmark
import urllib.request

with earmark.review("site.db", port=0) as server, urllib.request.urlopen(server.url) as page:
    assert b"<html" in page.read()
END
}

check_cluster() {
  install_lowest --extra cluster
  "$work/env/bin/python" - <<'END'
import distributed
import subprocess
import sys

options = {"host": "127.0.0.1", "protocol": "tcp://", "processes": False, "dashboard_address": None}
with distributed.LocalCluster(n_workers=1, **options) as cluster:
    detect = ["detect", "scene.wav", "--scheduler", cluster.scheduler_address, "-o", "events.csv"]
    subprocess.run([sys.executable, "-m", "earmark", *detect], check=True)
END
  grep --quiet siren events.csv
}

check_train() {
  # Another PyTorch would be a download of up to 3 GB, so the lowest that is allowed is the one in .venv.
  local torch
  torch=$("$python" -c 'import importlib.metadata as m; print(m.version("torch"))')
  grep --quiet "\"torch>=${torch%.*}\"" "$work/source/pyproject.toml" || fail "the lowest torch is not $torch"
  case $torch in
    *+cpu) install_lowest --extra train --torch-backend cpu ;;
    *) install_lowest --extra train ;;
  esac
  PYTHONPATH=$work/source "$python" -c 'import pathlib, tests.sounds as s; s.write_class_folders(pathlib.Path("sounds"))'
  # An epoch of three steps uses every library that a whole one does.
  "$work/env/bin/python" - train sounds --from default --epochs 1 -o mine.earmark <<'END'
from earmark.cli.main import entry
from earmark.training.scenes.task import SceneTask

SceneTask.steps_per_epoch = 3
entry()
END
  prints warble classify sounds/beeps --model mine.earmark

  local crossval=(crossval sounds --arch paper --epochs 3 --folds 1 -o run)
  "$work/env/bin/earmark" "${crossval[@]}" &
  until [ -e run/fold-1/checkpoint.npz ]; do
    kill -0 $! || fail "crossval ended with no checkpoint"
    sleep 0.05
  done
  kill -KILL $!
  wait $! 2>/dev/null || true
  prints accuracy "${crossval[@]}"
}

git clone --quiet "$repo" source
uv build --python "$python" --wheel --out-dir . source
PYTHONPATH=source/src "$python" source/scripts/make_scene.py scene.wav >/dev/null
PYTHONPATH=source "$python" -c 'import soundfile, tests.sounds as s; s.encode("scene.opus", soundfile.read("scene.wav")[0], "libopus")'

extras=$("$python" -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["project"]["optional-dependencies"])' \
  <source/pyproject.toml)
for part in ${*:-git base $extras}; do
  SECONDS=0
  mkdir "$work/$part"
  cd "$work/$part"
  cp ../scene.* .
  "check_$part"
  echo "$part works (${SECONDS} s)"
done
