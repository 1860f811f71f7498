# shellcheck shell=bash
# How the scripts beside this file talk to GitHub's runner.

# Arguments: error|warning|notice TEXT
say() {
  local text=${2//%/%25}
  text=${text//$'\r'/%0D}
  echo "::$1 title=upgauge::${text//$'\n'/%0A}"
}

# Arguments: EXIT-CODE TEXT
fail() {
  say error "$2"
  exit "$1"
}

unguessable() { od -An -N16 -tx1 /dev/urandom | tr -d ' \n'; }

# Arguments: NAME VALUE
output() {
  local end
  end=$(unguessable)
  printf '%s<<%s\n%s\n%s\n' "$1" "$end" "$2" "$end" >>"$GITHUB_OUTPUT"
}
