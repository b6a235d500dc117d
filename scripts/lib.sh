# shellcheck shell=bash
# Shared by the scripts here, which set `root` to the checkout before they source it.
: "${root:?}"

say() { printf 'skillcell: %s\n' "$*" >&2; }

fail() { say "$*"; exit 4; }

have() { command -v "$1" >/dev/null; }

# is_done STEP FILE...: STEP was finished in this very folder, and no FILE has changed since.
# It starts no process, as every call of scripts/skillcell pays for it.
is_done() {
  local stamp=$root/.venv/done-$1 place file
  shift
  [[ -f $stamp && -x $root/.venv/bin/python ]] && read -r place <"$stamp" && [[ $place == "$root" ]] || return
  for file; do [[ $root/$file -nt $stamp ]] && return 1; done
  return 0
}

mark_done() { printf '%s\n' "$root" >"$root/.venv/done-$1"; }

python_is_ready() { is_done "$1" pyproject.toml "requirements/$1.txt"; }

machine_is_ready() { is_done machine Dockerfile requirements/cell.txt requirements/runtime.txt; }

# Run a command with the settings UPSTREAM_PROXY and EXTRA_CA in the variables that installers read.
online() { PYTHONPATH=$root/client "$root/.venv/bin/python" -m skillcell.company_network "$@"; }

# Install those of the Debian packages that are missing.
apt_install() {
  local package missing=() as_root=()
  have apt-get || fail "this needs Debian's packages $*, or their like, and there is no apt-get"
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID)); then
    [[ ${CI:-} ]] || fail "this needs root. Run this, then try again:
  sudo sh -c 'apt-get update && apt-get install -y --no-install-recommends ${missing[*]}'"
    as_root=(sudo --non-interactive "--preserve-env=http_proxy,https_proxy,no_proxy")
  fi
  say "installing with apt-get: ${missing[*]}"
  # One unreachable source of the machine's should not stop an install from the others.
  online "${as_root[@]}" apt-get update -qq >&2 || true
  online "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Make ready all that the tests use, and put it on PATH.
prepare_for_tests() {
  "$root/scripts/setup" dev machine
  "$root/scripts/tools" || say "going on without those tools; the tests that need them will say so"
  PATH=$root/.venv/bin:$root/.tools/bin:$PATH
  local folder
  for folder in /usr/lib/postgresql/*/bin; do [[ -d $folder ]] && PATH=$PATH:$folder; done
  export PATH
}
