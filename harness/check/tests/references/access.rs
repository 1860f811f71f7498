//! What RBAC and NetworkPolicies allow.

use upgauge_model::result::Verdict::{Fail, Pass, Warn};

use crate::table::{edited, expect};

const OPERATOR: &str = "
== v1 ServiceAccount robot
== apps/v1 Deployment operator
spec: {template: {spec: {serviceAccountName: robot, containers: [{name: main, image: 'op:1'}]}}}
== rbac.authorization.k8s.io/v1 ClusterRole /reader
rules: [{apiGroups: [''], resources: [pods, nodes], verbs: [get, list]}]
== rbac.authorization.k8s.io/v1 ClusterRoleBinding /reads
roleRef: {kind: ClusterRole, name: reader}
subjects: [{kind: ServiceAccount, namespace: a, name: robot}]
== v1 Service bystander
spec: {externalName: bystander.a.svc}
";
const ELECTION: &str = "rbac.authorization.k8s.io/v1 Role leader
rules: [{apiGroups: [coordination.k8s.io], resources: [leases], verbs: ['*']}]
== rbac.authorization.k8s.io/v1 RoleBinding leads
roleRef: {kind: Role, name: leader}
subjects: [{kind: ServiceAccount, name: robot}]";
const NEWER: (&str, &str) = ("op:1", "op:2");

#[test]
fn permissions_that_vanish() {
    let (no_role, no_binding) = (("-", "/reader"), ("-", "/reads"));
    let renamed =
        [("ServiceAccount robot", "ServiceAccount bot"), ("AccountName: robot", "AccountName: bot")];
    expect(
        OPERATOR,
        &[
            (
                &[no_role, no_binding, NEWER],
                Fail,
                "has lost permissions (get pods, list pods, get nodes, list nodes): ClusterRole/reader and ClusterRoleBinding/reads are gone",
            ),
            (&[no_role, no_binding, ("-", "Deployment operator")], Pass, ""),
            (
                &[
                    no_role,
                    no_binding,
                    ("{serviceAccountName", "{automountServiceAccountToken: false, serviceAccountName"),
                ],
                Pass,
                "",
            ),
            (&[("/reader", "/viewer"), ("/reads", "/views"), ("name: reader", "name: viewer")], Pass, ""),
            (&[("/reader", "/viewer"), ("name: reader", "name: viewer"), ("[get, list]", "['*']")], Pass, ""),
            (&[("[pods, nodes]", "[pods]"), NEWER], Pass, ""),
            (&[("[pods, nodes]", "[pods]")], Warn, "get nodes"),
            (&renamed, Fail, "ServiceAccount/a/bot lacks permissions that ServiceAccount/a/robot had"),
            (
                &[renamed[0], renamed[1], ("Deployment operator", "Deployment op")],
                Fail,
                "Deployment/a/op is forbidden",
            ),
            (&[renamed[0], renamed[1], ("name: robot", "name: bot")], Pass, ""),
            (
                &[(
                    "{kind: ServiceAccount, namespace: a, name: robot}",
                    "{kind: Group, name: 'system:serviceaccounts:a'}",
                )],
                Pass,
                "",
            ),
            (&[("-", "ServiceAccount robot")], Fail, "cannot start a pod without ServiceAccount/a/robot"),
        ],
    );
    expect(
        &edited(OPERATOR, &[("+", ELECTION)]),
        &[
            (&[no_role, NEWER], Fail, "ClusterRole/reader is gone"),
            (&[no_binding, NEWER], Fail, "ClusterRoleBinding/reads is gone"),
            (
                &[("namespace: a,", "namespace: b,"), NEWER],
                Fail,
                "ClusterRoleBinding/reads no longer gives it",
            ),
            (&[("name: reader", "name: raeder"), NEWER], Fail, "ClusterRole/reader"),
            (&[no_role, no_binding], Fail, "are gone"),
            (
                &[
                    ("/reader", "/viewer"),
                    ("/reads", "/views"),
                    ("name: reader", "name: viewer"),
                    (", nodes]", "]"),
                    NEWER,
                ],
                Pass,
                "",
            ),
            (
                &[
                    ("RoleBinding leads", "RoleBinding b/leads"),
                    ("Account, name:", "Account, namespace: a, name:"),
                    NEWER,
                ],
                Fail,
                "RoleBinding/b/leads names Role/b/leader, which is not there",
            ),
            (&[no_role, no_binding, NEWER], Warn, "are gone"),
        ],
    );
}

#[test]
fn a_role_that_falls_out_of_an_aggregate() {
    let aggregate = "rbac.authorization.k8s.io/v1 ClusterRole /all\naggregationRule: {clusterRoleSelectors: [{matchLabels: {part: x}}]}";
    let part = "rbac.authorization.k8s.io/v1 ClusterRole /more\nmetadata: {labels: {part: x}}\nrules: [{nonResourceURLs: [/metrics], verbs: [get]}]";
    let labelled = ("/reader\n", "/reader\nmetadata: {labels: {part: x}}\n");
    let old = edited(OPERATOR, &[labelled, ("name: reader", "name: all"), ("+", aggregate), ("+", part)]);
    expect(&old, &[(&[("{part: x}", "{part: y}"), NEWER], Fail, "no longer gives it ClusterRole/reader")]);
}

const TIERS: &str = "
== apps/v1 Deployment api
spec: {template: {metadata: {labels: {app: api}}, spec: {containers: [{name: c, ports: [{name: http, containerPort: 8080}]}]}}}
== v1 Service api
spec: {selector: {app: api}, ports: [{port: 80, targetPort: http}]}
== apps/v1 Deployment web
spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, args: ['http://api:80']}]}}}
== apps/v1 Deployment batch
spec: {template: {metadata: {labels: {app: batch}}, spec: {containers: []}}}
";

fn policy(app: &str, direction: &str, rules: &str) -> String {
    let rules = format!("{}: [{rules}]", direction.to_lowercase());
    format!(
        "networking.k8s.io/v1 NetworkPolicy fence\nspec: {{podSelector: {{matchLabels: {{app: {app}}}}}, policyTypes: [{direction}], {rules}}}"
    )
}

fn from(app: &str) -> String {
    policy(
        "api",
        "Ingress",
        &format!("{{from: [{{podSelector: {{matchLabels: {{app: {app}}}}}}}], ports: [{{port: 8080}}]}}"),
    )
}

#[test]
fn a_new_policy() {
    let to_api = "{to: [{podSelector: {matchLabels: {app: api}}}]}";
    let job = "batch/v1 Job once\nspec: {template: {metadata: {labels: {app: once}}, spec: {containers: []}}}\nstatus: {conditions: [{type: Complete, status: 'True'}]}";
    let dns = "{ports: [{port: 53, protocol: UDP}]}";
    expect(
        TIERS,
        &[
            (
                &[("+", &policy("api", "Ingress", ""))],
                Fail,
                "now drops all traffic (it opens no port) to Service/a/api",
            ),
            (&[("+", &policy("api", "Ingress", "{ports: [{port: 80}]}"))], Fail, "(it opens 80/TCP)"),
            (&[("+", &policy("api", "Ingress", "{ports: [{port: http}]}"))], Pass, ""),
            (&[("+", &policy("api", "Ingress", "{ports: [{port: 8000, endPort: 9000}]}"))], Pass, ""),
            (&[("+", &policy("batch", "Ingress", ""))], Pass, ""),
            (&[("+", &policy("once", "Ingress", ""))], Warn, "none match"),
            (&[("+", &policy("once", "Ingress", "")), ("+", job)], Pass, ""),
            (&[("+", &from("web"))], Warn, "any client that it does not list"),
            (&[("+", &from("batch"))], Fail, "from Deployment/a/web to Service/a/api"),
            (&[("+", &from("nobody"))], Fail, "every known workload"),
            (
                &[("+", &from("web")), ("{selector:", "{type: LoadBalancer, selector:")],
                Fail,
                "from outside the namespace",
            ),
            (&[("+", &policy("web", "Egress", &format!("{to_api}, {dns}")))], Pass, ""),
            (&[("+", &policy("web", "Egress", dns))], Fail, "spec.egress"),
            (&[("+", &policy("web", "Egress", to_api))], Fail, "DNS"),
            (&[("+", &policy("batch", "Egress", ""))], Warn, "DNS"),
        ],
    );
}

#[test]
fn a_policy_that_stays_while_pods_change() {
    expect(
        &edited(TIERS, &[("+", &from("batch"))]),
        &[
            (&[("labels: {app: batch}", "labels: {app: jobs}")], Fail, "from Deployment/a/batch"),
            (&[("containerPort: 8080", "containerPort: 9090")], Fail, "port 9090/TCP"),
            (&[("-", "Deployment batch")], Pass, ""),
            (&[("-", "NetworkPolicy fence")], Pass, ""),
            (
                &[("podSelector: {matchLabels: {app: api}}", "podSelector: {matchLabels: {app: apis}}")],
                Warn,
                "spec.podSelector",
            ),
        ],
    );
}
