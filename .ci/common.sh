# Shared by the scripts in this folder, which source it. It moves to the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

heading() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# The project's files that match the given patterns, committed or not.
project_files() {
  # What a release has frozen cannot follow a later style.
  git ls-files --cached --others --exclude-standard -- "$@" ':!tests/compatibility/[0-9]*' |
    xargs -r ls -d 2>/dev/null || true
}

# conda_environment NAME PACKAGE...: installs packages from conda-forge, once, and prints their prefix.
conda_environment() {
  local prefix
  prefix=${XDG_CACHE_HOME:-$HOME/.cache}/tinyml-$1-$(echo "${*:2}" | cksum | cut -d ' ' -f 1)
  if [ ! -e "$prefix/complete" ]; then
    if ! command -v micromamba >/dev/null; then
      echo "This check needs micromamba, to install from conda-forge: ${*:2}" >&2
      return 1
    fi
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${@:2}" >&2 || return
    touch "$prefix/complete"
  fi
  echo "$prefix"
}
