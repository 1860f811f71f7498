//! What pods refer to, and what refers to pods.

use upgauge_model::result::Verdict::{Fail, Pass, Warn};

use crate::table::{edited, expect};

const APP: &str = "
== v1 Secret login
data: {password: x}
== v1 ConfigMap files
data: {app.yaml: 'cache: http://cache:6379', site.conf: y}
== v1 Service cache
spec: {ports: [{port: 6379}]}
== v1 Service ledger
spec: {ports: [{port: 5432}]}
== apps/v1 Deployment web
spec:
  replicas: 2
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: main
          args: [--config=/etc/app/app.yaml, --zone=$(ZONE)]
          ports: [{name: http, containerPort: 8080}, {containerPort: 8081}]
          readinessProbe: {httpGet: {port: http}}
          livenessProbe: {httpGet: {port: 8081}}
          resources: {requests: {cpu: 1m}}
          env:
            - {name: ZONE, value: north}
            - {name: LABEL, value: $(ZONE)-1}
            - {name: DB_HOST, value: ledger}
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: login, key: password}}}
          volumeMounts:
            - {name: files, mountPath: /etc/app}
            - {name: files, mountPath: /etc/site, subPath: site.conf}
      volumes: [{name: files, configMap: {name: files}}]
== autoscaling/v2 HorizontalPodAutoscaler scaler
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  metrics: [{resource: {name: cpu, target: {averageUtilization: 80}}}]
== policy/v1 PodDisruptionBudget budget
spec: {selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}
";
const ENV: &str = "            - {name: DB_HOST";

fn with_variable(variable: &str) -> String {
    format!("            - {variable}\n{ENV}")
}

#[test]
fn secrets_and_config_maps() {
    let external = with_variable("{name: KEY, valueFrom: {secretKeyRef: {name: license, key: k}}}");
    let unknown_key = with_variable("{name: USER, valueFrom: {secretKeyRef: {name: login, key: user}}}");
    let certificate = ("+", "cert-manager.io/v1 Certificate c\nspec: {secretName: license}");
    let job = (
        "+",
        "batch/v1 Job maker\nspec: {template: {spec: {containers: [{name: c, args: [--secret=license]}]}}}",
    );
    expect(
        APP,
        &[
            (
                &[("{password: x}", "{pass: x}")],
                Fail,
                "key `password` of Secret/a/login at spec.template.spec.containers[main].env[PASSWORD], which is no longer there (found: pass)",
            ),
            (&[("{password: x}", "{pass: x}"), ("key: password", "key: pass")], Pass, ""),
            (&[("-", "Secret login")], Fail, "the upgrade removed it"),
            (&[("-", "ConfigMap files")], Fail, "ConfigMap/a/files"),
            (&[("Secret login", "Secret web-login")], Fail, "Secret/a/web-login is new"),
            (&[("name: login", "name: logins")], Fail, "before, it had the key `password` of Secret/a/login"),
            (&[("name: login", "name: by-hand"), ("-", "Secret login")], Warn, "neither version provides"),
            (&[("-", "Secret login"), ("key: password", "key: password, optional: true")], Pass, ""),
            (&[("-", "Secret login"), ("replicas: 2", "replicas: 0")], Pass, ""),
            (
                &[
                    ("-", "Secret login"),
                    (
                        "+",
                        "external-secrets.io/v1 ExternalSecret login\nspec: {data: [{secretKey: password}]}",
                    ),
                ],
                Pass,
                "",
            ),
            (
                &[
                    ("-", "Secret login"),
                    ("+", "external-secrets.io/v1 ExternalSecret login\nspec: {data: [{secretKey: pw}]}"),
                ],
                Fail,
                "found: pw",
            ),
            (&[(ENV, &external)], Warn, "Secret/a/license"),
            (&[(ENV, &external), certificate], Pass, ""),
            (&[(ENV, &external), job], Pass, ""),
            (&[(ENV, &unknown_key)], Fail, "key `user`"),
            (&[("site.conf: y", "site.ini: y")], Fail, "subPath"),
            (&[("{app.yaml:", "{app.yml:")], Fail, "file `/etc/app/app.yaml`"),
            (&[("mountPath: /etc/app}", "mountPath: /config}")], Fail, "file `/etc/app/app.yaml`"),
            (&[("=/etc/app/app.yaml", "=/etc/app/other.yaml")], Fail, "other.yaml"),
            (&[("=/etc/app/app.yaml", "=/usr/share/default.yaml")], Pass, ""),
        ],
    );
}

#[test]
fn what_missed_before_is_no_finding_even_under_new_names() {
    let sloppy =
        edited(APP, &[("-", "Secret login"), ("site.conf: y", "other: y"), ("$(ZONE)-1", "$(NOWHERE)")]);
    expect(
        &sloppy,
        &[
            (&[("key: password", "key: other")], Pass, ""),
            (&[("name: main", "name: app")], Pass, ""),
            (&[("ConfigMap files", "ConfigMap files-2"), ("{name: files}}", "{name: files-2}}")], Pass, ""),
            (&[("Deployment web", "Deployment site"), ("name: web}", "name: site}")], Pass, ""),
        ],
    );
}

#[test]
fn variables_ports_and_addresses() {
    let early = "            - {name: FIRST, value: $(ZONE)}\n            - {name: ZONE";
    expect(
        APP,
        &[
            (&[("{name: ZONE,", "{name: REGION,")], Fail, "variable `ZONE`"),
            (&[("            - {name: ZONE", early)], Fail, "only further down"),
            (&[("--zone=$(ZONE)", "$(hostname)")], Pass, ""),
            (
                &[("name: http,", "name: web,")],
                Fail,
                "port `http` at spec.template.spec.containers[main].readinessProbe",
            ),
            (&[("containerPort: 8081", "containerPort: 9091")], Fail, "port `8081`"),
            (&[(", {containerPort: 8081}", "")], Pass, ""),
            (&[("{port: http}", "{port: 9440}")], Pass, ""),
            (&[("Service cache", "Service cache-primary")], Fail, "ConfigMap/a/files names Service/a/cache"),
            (&[("port: 6379", "port: 6380")], Fail, "port `6379` of Service/a/cache"),
            (&[("Service ledger", "Service ledger-rw")], Fail, "env[DB_HOST]"),
            (&[("-", "Service ledger"), ("value: ledger", "value: db.example.com")], Pass, ""),
            (&[("-", "Service ledger"), ("+", "db.example.com/v1 Cluster ledger")], Warn, "Service/a/ledger"),
            (&[("value: ledger", "value: ledger.other.svc")], Warn, "Service/other/ledger"),
        ],
    );
}

#[test]
fn autoscalers_and_selectors() {
    let worker = "apps/v1 Deployment worker\nspec: {template: {metadata: {labels: {app: web}}, spec: {containers: []}}}";
    let sidecar = ("      volumes:", "        - {name: proxy}\n      volumes:");
    let defaults =
        ("+", "v1 LimitRange range\nspec: {limits: [{type: Container, defaultRequest: {cpu: 1m}}]}");
    let by_container = ("{resource: {name: cpu,", "{containerResource: {name: cpu, container: app,");
    expect(
        APP,
        &[
            (
                &[("Deployment web", "Deployment site")],
                Fail,
                "HorizontalPodAutoscaler/a/scaler names Deployment/a/web",
            ),
            (&[("apiVersion: apps/v1", "apiVersion: extensions/v1beta1")], Fail, "found: apps/v1"),
            (&[sidecar], Fail, "none in the container proxy"),
            (&[sidecar, defaults], Pass, ""),
            (&[("requests:", "limits:")], Pass, ""),
            (&[by_container], Fail, "container `app`"),
            (
                &[("{app: web}", "{app: site}")],
                Warn,
                "PodDisruptionBudget/a/budget selects Pods with the labels `app in (web)`",
            ),
            (&[("+", worker)], Warn, "takes in the pods of Deployment/a/worker"),
        ],
    );
}

#[test]
fn what_a_namespace_newly_demands_of_pods() {
    let enforce = |level| {
        format!("v1 Namespace /a\nmetadata: {{labels: {{pod-security.kubernetes.io/enforce: {level}}}}}")
    };
    expect(
        APP,
        &[
            (&[("+", &enforce("restricted"))], Fail, "forbids pods without runAsNonRoot"),
            (&[("+", &enforce("baseline"))], Pass, ""),
            (
                &[("+", "v1 ResourceQuota q\nspec: {hard: {limits.memory: 1Gi}}")],
                Fail,
                "states no limits.memory",
            ),
            (&[("+", "v1 ResourceQuota q\nspec: {hard: {requests.cpu: '1', pods: '9'}}")], Pass, ""),
            (
                &[("+", "v1 LimitRange r\nspec: {limits: [{type: Container, min: {cpu: 10m}}]}")],
                Fail,
                "cpu 1m of main is below 10m",
            ),
        ],
    );
}

const SET: &str = "
== v1 ConfigMap one
== v1 Service peers
spec: {clusterIP: None, selector: {app: db}}
== storage.k8s.io/v1 StorageClass /fast
== apps/v1 StatefulSet db
spec:
  serviceName: peers
  volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: fast}}]
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: main, envFrom: [{configMapRef: {name: one}}], volumeMounts: [{name: data, mountPath: /d}]}]}
== v1 Pod db-0
metadata: {labels: {app: db}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]}
spec: {containers: [{name: main, envFrom: [{configMapRef: {name: one}}]}]}
status: {phase: Running}
";

#[test]
fn a_stateful_set_does_not_rest_on_a_service_that_is_not_headless() {
    expect(
        &edited(SET, &[("clusterIP: None, ", "")]),
        &[(&[("-", "Service peers")], Warn, "spec.serviceName")],
    );
}

#[test]
fn stateful_sets_and_the_pods_that_they_keep() {
    let renamed = [("ConfigMap one", "ConfigMap two"), ("name: one", "name: two")];
    let relabelled =
        [("selector: {app: db}", "selector: {app: pg}"), ("{labels: {app: db}}", "{labels: {app: pg}}")];
    expect(
        SET,
        &[
            (&renamed, Fail, "of its running pod db-0"),
            (&[renamed[0], renamed[1], renamed[1]], Pass, ""),
            (&[renamed[0], renamed[1], ("Running", "Succeeded")], Pass, ""),
            (&relabelled, Fail, "pods that were not replaced"),
            (&[("Service peers", "Service db-headless")], Fail, "spec.serviceName"),
            (&[("-", "/fast")], Fail, "StorageClass/fast"),
            (&[("name: data, mountPath", "name: store, mountPath")], Fail, "volume `store`"),
            (
                &[
                    ("selector: {app: db}", "selector: {app: db, statefulset.kubernetes.io/pod-name: db-0}"),
                    ("{labels: {app: db},", "{labels: {app: db, statefulset.kubernetes.io/pod-name: db-0},"),
                ],
                Pass,
                "",
            ),
        ],
    );
}
