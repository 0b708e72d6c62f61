# shellcheck shell=bash
# Installs the conda environments that ./dev uses. They live in the user's cache
# and are named after their contents, so that checkouts share them and an edited
# file gets a new one.

JOIST_CACHE=${JOIST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/joist}

# Prints the prefix of the environment that a file describes, after installing it if need be.
environment() {
  local file=$1 prefix installer
  prefix=$JOIST_CACHE/envs/$(basename "$file" .yml)-$(sha256sum <"$file" | cut -c1-10)
  if [[ ! -e $prefix/.installed ]]; then
    installer=$(find_installer) || return
    mkdir -p "$JOIST_CACHE/envs"
    (
      flock 9
      [[ -e $prefix/.installed ]] && exit
      echo "Installing $file into $prefix" >&2
      rm -rf "$prefix"
      # Installers write scratch files beside the file that they are given.
      cp "$file" "$prefix.yml"
      if ! "$installer" env create --yes --prefix "$prefix" --file "$prefix.yml" &>"$prefix.log"; then
        tail -n 30 "$prefix.log" >&2
        exit 1
      fi
      touch "$prefix/.installed"
    ) 9>"$prefix.lock" || return
  fi
  echo "$prefix"
}

find_installer() {
  command -v micromamba || command -v mamba || command -v conda
}
