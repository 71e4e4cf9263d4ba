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

# cache_folder NAME PACKAGE...: where that set of packages is kept.
cache_folder() { echo "${XDG_CACHE_HOME:-$HOME/.cache}/tinyml-$1-$(echo "${*:2}" | cksum | cut -d ' ' -f 1)"; }

# conda_environment NAME PACKAGE...: installs packages from conda-forge, once, and prints their prefix.
conda_environment() {
  local prefix
  prefix=$(cache_folder "$@")
  if [ ! -e "$prefix/complete" ]; then
    if ! command -v micromamba >/dev/null; then
      echo "This check needs micromamba, to install from conda-forge: ${*:2}" >&2
      return 1
    fi
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${@:2}" >&2 ||
      { echo "micromamba cannot install: ${*:2}" >&2 && return 1; }
    touch "$prefix/complete"
  fi
  echo "$prefix"
}

# debian_root ARCHITECTURE PACKAGE...: unpacks Debian's packages for another processor, once, and prints their folder.
debian_root() {
  local root package
  root=$(cache_folder "$@")
  local apt=(apt-get -qq -o APT::Architecture="$1" -o APT::Architectures="$1" -o Dir::State="$root/apt"
    -o Dir::State::status=/dev/null -o Dir::Cache="$root/apt")
  if [ ! -e "$root/complete" ]; then
    mkdir -p "$root"/apt/{lists,archives}/partial
    "${apt[@]}" update >&2 || return
    "${apt[@]}" install --yes --download-only --no-install-recommends "${@:2}" >&2 || return
    for package in "$root"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root" || return; done
    # A link to an absolute path would lead out of the folder.
    find "$root" -lname '/*' -exec sh -c 'ln -sfn "$0$(readlink "$1")" "$1"' "$root" {} ';'
    touch "$root/complete"
  fi
  echo "$root"
}
