# `definition` or `component`.
route: definition

# An expression is about DataVolumes unless it names another kind.
rows:
  unset: {}
  always-current:
    expressions: [{current: "true"}]
  never-current:
    expressions: [{current: status.phase == "Succeeded"}]
  unevaluable:
    expressions: [{current: status.noSuchField == "Succeeded"}]
  syntax-error:
    expressions: [{current: status.phase ==}]
  failed:
    expressions: [{failed: status.phase == "ImportInProgress", current: "false"}]
  absent-kind:
    expressions: [{current: "true"}, {apiVersion: example.com/v1, kind: Absent, current: "false"}]
  legacy:
    waitStrategy: legacy
  legacy-expression:
    waitStrategy: legacy
    expressions: [{current: "false"}]
  legacy-deployment:
    waitStrategy: legacy
    values: {deployment: true}
  disable-wait:
    disableWait: true
    expressions: [{current: "false"}]
