# shellcheck shell=bash
# Installs the conda environments that ./dev uses. They live in the user's cache
# and are named after their contents, so that checkouts share them and an edited
# file gets a new one.

JOIST_CACHE=${JOIST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/joist}

# Prints the prefix of the environment that a file describes, after installing it if need be.
# NAME.sh beside NAME.yml adds what conda lacks, such as Go programs. It runs in the prefix.
environment() {
  local file=$1 prefix installer recipe=("$1") script=$PWD/${1%.yml}.sh
  [[ ! -e $script ]] || recipe+=("$script")
  prefix=$JOIST_CACHE/envs/$(basename "$file" .yml)-$(cat "${recipe[@]}" | sha256sum | cut -c1-10)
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
      if ! {
        "$installer" env create --yes --prefix "$prefix" --file "$prefix.yml" &&
          if [[ -e $script ]]; then cd "$prefix" && PATH=$prefix/bin:$PATH bash "$script"; fi
      } &>"$prefix.log"; then
        tail -n 30 "$prefix.log" >&2
        exit 1
      fi
      touch "$prefix/.installed"
    ) 9>"$prefix.lock" || return
  fi
  echo "$prefix"
}

find_installer() {
  command -v micromamba || command -v mamba || command -v conda || fetch_micromamba
}

# Prints the path of micromamba's own release, after fetching and checking it if need be.
fetch_micromamba() {
  local version=2.9.0-0 platform checksum
  case $(uname -sm) in
    "Linux x86_64")
      platform=linux-64
      checksum=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3
      ;;
    "Linux aarch64")
      platform=linux-aarch64
      checksum=9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7
      ;;
    *)
      echo "error: Joist builds on Linux for x86-64 and Arm64, and this is $(uname -sm)" >&2
      return 1
      ;;
  esac
  local program=$JOIST_CACHE/micromamba-$version/micromamba
  local url=https://github.com/mamba-org/micromamba-releases/releases/download/$version/micromamba-$platform
  if [[ ! -x $program ]]; then
    echo "Fetching $url" >&2
    mkdir -p "$(dirname "$program")"
    local download=(curl --fail --silent --show-error --location --output)
    command -v curl >/dev/null || download=(wget --quiet --output-document)
    if ! "${download[@]}" "$program.part" "$url"; then
      echo "error: cannot fetch micromamba; install micromamba, mamba or conda and try again" >&2
      return 1
    fi
    if [[ $(sha256sum <"$program.part") != "$checksum "* ]]; then
      rm "$program.part"
      echo "error: the fetched micromamba does not have the checksum $checksum" >&2
      return 1
    fi
    chmod +x "$program.part"
    mv "$program.part" "$program"
  fi
  echo "$program"
}
