# shellcheck shell=bash
# What a night runs. The shards and the gate both read it, so the gate requires what the shards were to run.
# docs/nightly.md describes the variables.

: "${UPGAUGE:?set it to the path of the upgauge binary}"
: "${NIGHTLY_OUT:=upgauge-out/nightly}" "${SHARDS:=2}"
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
read -ra clusters <<<"${CLUSTERS:-local}"

# The case that is also run from each earlier release.
upgrade_scenario=worker-hold
upgrade_case=sync-first

refuse() {
  echo "error: $1" >&2
  exit 2
}

[[ $SHARDS =~ ^[1-9][0-9]*$ ]] || refuse "SHARDS=$SHARDS: expected a number of at least 1"

# Sets `scenarios` to those for a cluster. A scenario that needs `local` would be skipped on kind, and a
# skipped case closes the gate.
choose_scenarios() {
  local file
  read -ra scenarios <<<"${SCENARIOS:-}"
  ((${#scenarios[@]} == 0)) || return 0
  for file in "$root"/scenarios/*/scenario.yaml; do
    if [[ $1 == local ]] || ! grep -q '^needs:.*local' "$file"; then
      scenarios+=("$(basename "$(dirname "$file")")")
    fi
  done
}

# Sets `target` and `earlier`, the versions to upgrade to and from, and `notes` on what is left out.
# The reference platform's versions stand for its tags.
choose_versions() {
  local versions name version code
  versions=${VERSIONS:-$(sed -n 's/^versions: *\[\(.*\)\]/\1/p' "$root/fixtures/platform/platform.yaml" | tr -d ' ')}
  target=${TARGET_VERSION:-${versions##*,}}
  earlier=() notes=()
  if [[ -n ${SCENARIOS:-} && " $SCENARIOS " != *" $upgrade_scenario "* ]]; then
    notes+=("The version matrix was not run, because SCENARIOS leaves out $upgrade_scenario.")
    return 0
  fi
  for name in previous-patch previous-minor; do
    code=0
    version=$("$UPGAUGE" resolve "$name" --among "$versions" --target "$target") || code=$?
    case $code in
      0) earlier+=("$version") ;;
      3) notes+=("$target has no $name release, so no upgrade from one was run.") ;;
      *) exit "$code" ;;
    esac
  done
}

# Prints the gate's --require list.
required_cases() {
  local cluster from
  for cluster in "${clusters[@]}"; do
    choose_scenarios "$cluster"
    "$UPGAUGE" list "${scenarios[@]}" |
      awk -v cluster="$cluster" '/^ / { print scenario "/" $1, "cluster=" cluster; next } { sub(/:.*/, ""); scenario = $0 }'
    for from in "${earlier[@]}"; do
      echo "$upgrade_scenario/$upgrade_case cluster=$cluster from=$from to=$target"
    done
  done
}
