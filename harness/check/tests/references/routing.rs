//! The way from outside to a pod.

use upgauge_model::result::Verdict::{Fail, Pass, Warn};

use crate::table::{edited, expect};

const SHOP: &str = "
== apps/v1 Deployment shop
spec:
  template:
    metadata: {labels: {app: shop, tier: front}}
    spec: {containers: [{name: main, ports: [{name: web, containerPort: 8080}, {containerPort: 9090}]}]}
== v1 Service front
metadata: {labels: {scraped: here}}
spec:
  selector: {app: shop, tier: front}
  ports: [{name: http, port: 80, targetPort: web}, {name: metrics, port: 443, targetPort: 9090}]
== v1 Secret tls
data: {tls.crt: x}
== v1 ServiceAccount other
== v1 Secret token
type: kubernetes.io/service-account-token
metadata: {annotations: {kubernetes.io/service-account.name: other}}
";
const INGRESS: &str = "networking.k8s.io/v1 Ingress door
spec:
  tls: [{secretName: tls}]
  rules: [{http: {paths: [{path: /, backend: {service: {name: front, port: {name: http}}}}]}}]";

#[test]
fn services_and_their_pods() {
    let (unlabelled, removed) = ((", tier: front}}", "}}"), ("-", "Deployment shop"));
    let cron = "batch/v1 CronJob report\nspec: {jobTemplate: {spec: {template: {metadata: {labels: {app: shop, tier: front}}, spec: {containers: []}}}}}";
    expect(
        SHOP,
        &[
            (&[unlabelled], Fail, "it matched Deployment/a/shop, which now has `app=shop`"),
            (&[unlabelled, ("+", cron)], Fail, "none match"),
            (&[unlabelled, ("+", INGRESS)], Fail, "so Ingress/a/door relies on Service/a/front in vain"),
            (&[unlabelled, ("  template:", "  replicas: 0\n  template:")], Pass, ""),
            (
                &[("selector: {app: shop", "selector: {app: store")],
                Fail,
                "before, it had Pods with the labels `app=shop,tier=front`",
            ),
            (
                &[("selector: {app: shop", "selector: {app: store"), ("Service front", "Service store")],
                Fail,
                "Service/a/store",
            ),
            (&[removed], Fail, "which is gone"),
            (&[("selector: {app: shop, tier: front}", "selector: {}")], Fail, "with no selector"),
            (&[removed, ("-", "Service front")], Pass, ""),
            (&[removed, ("+", "example.com/v1 Shop shop")], Warn, "Service/a/front"),
            (&[("Deployment shop", "Deployment store")], Pass, ""),
            (&[("apps/v1 Deployment shop", "argoproj.io/v1alpha1 Rollout shop")], Pass, ""),
            (&[("+", "v1 Service extra\nspec: {selector: {role: primary}}")], Warn, "Service/a/extra"),
            (&[("+", cron)], Warn, "takes in the pods of CronJob/a/report"),
            (&[("name: web,", "name: site,")], Fail, "port `web` of Deployment/a/shop"),
            (&[("containerPort: 8080", "containerPort: 8000")], Pass, ""),
            (&[("containerPort: 9090", "containerPort: 9100")], Fail, "found: web (8080/TCP), 9100/TCP"),
            (&[("containerPort: 9090", "containerPort: 9090, protocol: UDP")], Fail, "9090/UDP"),
            (&[(", {containerPort: 9090}]", "], args: ['--metrics=:9090']")], Pass, ""),
            (&[("targetPort: web", "targetPort: 80")], Fail, "port `80`"),
            (&[("9090}]\n==", "9090}, {name: debug, port: 6060}]\n==")], Warn, "port `6060`"),
            (
                &[("9090}]\n==", "9090}, {name: debug, port: 6060, targetPort: debug}]\n==")],
                Fail,
                "port `debug`",
            ),
            (&[("-", "ServiceAccount other")], Fail, "Secret/a/token"),
        ],
    );
}

#[test]
fn a_port_that_only_the_configuration_has() {
    let edits = [
        ("name: main,", "name: main, envFrom: [{configMapRef: {name: c}}],"),
        ("+", "v1 ConfigMap c\ndata: {a: TEXT}"),
    ];
    let moved = ("targetPort: 9090", "targetPort: 4318");
    expect(
        &edited(SHOP, &edits),
        &[
            (&[moved, ("TEXT", "'listen 0.0.0.0:4318'")], Pass, ""),
            (&[moved, ("TEXT", "'export to collector:4318'")], Fail, "port `4318`"),
        ],
    );
}

#[test]
fn a_headless_service_needs_only_one_of_its_ports() {
    let renamed = ("name: web,", "name: site,");
    expect(
        &edited(SHOP, &[("  selector:", "  clusterIP: None\n  selector:")]),
        &[
            (&[renamed], Warn, "port `web`"),
            (&[renamed, (", {name: metrics, port: 443, targetPort: 9090}", "")], Fail, "port `web`"),
        ],
    );
}

#[test]
fn a_selector_that_never_matched_may_change() {
    let old = edited(SHOP, &[("+", "v1 Service operated\nspec: {selector: {role: primary}}")]);
    expect(&old, &[(&[("role: primary", "role: leader")], Pass, "")]);
}

#[test]
fn ingresses() {
    expect(
        &edited(SHOP, &[("+", INGRESS)]),
        &[
            (
                &[("name: http, port", "name: http-web, port")],
                Fail,
                "Ingress/a/door needs the port `http` of Service/a/front",
            ),
            (&[("port: 80,", "port: 8080,")], Pass, ""),
            (&[("{name: http}", "{number: 8080}")], Fail, "found: http (80), metrics (443)"),
            (&[("Service front", "Service store")], Fail, "Service/a/store is new"),
            (&[("name: front,", "name: frontend,")], Fail, "Service/a/frontend"),
            (
                &[("name: front, port: {name: http}", "name: redirect, port: {name: use-annotation}")],
                Pass,
                "",
            ),
            (&[("-", "Secret tls")], Fail, "Secret/a/tls"),
            (&[("tls.crt", "cert.pem")], Fail, "key `tls.crt`"),
            (
                &[
                    ("-", "Secret tls"),
                    ("door\n", "door\nmetadata: {annotations: {cert-manager.io/issuer: x}}\n"),
                ],
                Pass,
                "",
            ),
        ],
    );
}

#[test]
fn webhooks_api_services_and_monitors() {
    let webhook = "admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration /guard\n\
                   webhooks: [{name: w, clientConfig: {service: {namespace: a, name: front}}}]";
    let api = "apiregistration.k8s.io/v1 APIService /v1.example.com\n\
               metadata: {annotations: {upgauge.invalid/service: '{\"namespace\": \"a\", \"name\": \"front\"}'}}";
    let definition = "apiextensions.k8s.io/v1 CustomResourceDefinition /shops\n\
                      spec: {versions: [{name: v1}, {name: v2}], conversion: {webhook: {clientConfig: {service: {namespace: a, name: front}}}}}";
    for (caller, name) in [(webhook, "guard"), (api, "v1.example.com"), (definition, "shops")] {
        expect(&edited(SHOP, &[("+", caller)]), &[(&[("port: 443", "port: 9443")], Fail, name)]);
    }
    let monitor = "monitoring.coreos.com/v1 ServiceMonitor m\nspec: {selector: {matchLabels: {scraped: here}}, endpoints: [{port: metrics}]}";
    let pod_monitor = "monitoring.coreos.com/v1 PodMonitor p\nspec: {selector: {matchLabels: {app: shop}}, podMetricsEndpoints: [{port: metrics}]}";
    expect(
        &edited(SHOP, &[("+", monitor)]),
        &[
            (&[("name: metrics,", "name: telemetry,")], Warn, "port `metrics` of Service/a/front"),
            (&[("scraped: here", "scraped: there")], Warn, "Services with the labels `scraped=here`"),
            (&[("+", pod_monitor)], Warn, "port `metrics` of Deployment/a/shop"),
        ],
    );
}

const GATEWAY: &str = "
== gateway.networking.k8s.io/v1 GatewayClass /main
== gateway.networking.k8s.io/v1 Gateway edge/gate
spec:
  gatewayClassName: main
  listeners:
    - {name: https, port: 443, protocol: HTTPS, hostname: '*.example.com', allowedRoutes: {namespaces: {from: All}}, tls: {certificateRefs: [{name: tls}]}}
== v1 Secret edge/tls
== v1 Service back/api
spec: {ports: [{port: 80}]}
== gateway.networking.k8s.io/v1 ReferenceGrant back/grant
spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: a}], to: [{group: '', kind: Service, name: api}]}
== gateway.networking.k8s.io/v1 HTTPRoute route
spec:
  hostnames: [shop.example.com]
  parentRefs: [{namespace: edge, name: gate, sectionName: https}]
  rules: [{backendRefs: [{namespace: back, name: api, port: 80}]}]
";

#[test]
fn gateways_and_routes() {
    expect(
        GATEWAY,
        &[
            (&[("-", "/main")], Fail, "GatewayClass/main"),
            (&[("-", "edge/tls")], Fail, "Secret/edge/tls"),
            (&[("-", "edge/gate")], Fail, "Gateway/edge/gate"),
            (&[("{name: https,", "{name: websecure,")], Fail, "listener `https`"),
            (&[("from: All", "from: Same")], Fail, "that admits HTTPRoutes of the namespace a"),
            (&[("protocol: HTTPS", "protocol: TCP")], Fail, "that admits"),
            (&[("shop.example.com", "shop.example.org")], Fail, "shop.example.org"),
            (&[("shop.example.com", "store.example.com")], Pass, ""),
            (&[("[{port: 80}]", "[{port: 8080}]")], Fail, "port `80` of Service/back/api"),
            (&[("-", "back/grant")], Fail, "ReferenceGrant for HTTPRoutes"),
            (&[("Service, name: api", "Service, name: other")], Fail, "found: ReferenceGrant/back/grant"),
            (&[("port: 80}]}]", "port: 80}, {name: canary, port: 80, weight: 0}]}]")], Pass, ""),
        ],
    );
}

#[test]
fn a_resource_that_is_applied_in_a_version_that_is_no_longer_served() {
    let manifests = "
== apiextensions.k8s.io/v1 CustomResourceDefinition /shops.example.com
spec: {group: example.com, names: {kind: Shop}, versions: [{name: v1beta1, served: true}, {name: v1, served: true}]}
== example.com/v1 Shop main
== kustomize.toolkit.fluxcd.io/v1 Kustomization apps
status: {inventory: {entries: [{id: a_main_example.com_Shop, v: v1beta1}]}}
== v1 ConfigMap made
metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Shop, name: main, uid: Shop-main}]}
";
    expect(
        manifests,
        &[
            (&[("served: true", "served: false")], Fail, "served version `v1beta1`"),
            (&[("served: true", "served: false"), ("v: v1beta1", "v: v1")], Pass, ""),
            (&[("Shop main\n", "Shop main\nmetadata: {uid: second}\n")], Fail, "UID `Shop-main`"),
        ],
    );
}
