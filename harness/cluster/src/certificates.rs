//! A fake of cert-manager: one authority signs every Certificate, and is injected wherever one is asked for.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use upgauge_api::resource::{API_SERVICE, CRD, MUTATING_WEBHOOKS, SECRET, VALIDATING_WEBHOOKS};
use upgauge_api::{Client, Informer, Objects, Resource};
use upgauge_kube::object::{is_true, items, text};

use crate::error::Error;
use crate::local::pki::Authority;

static CERTIFICATE: Resource = Resource::namespaced("cert-manager.io/v1", "Certificate", "certificates");
static INJECTED: [&Resource; 4] = [&API_SERVICE, &CRD, &MUTATING_WEBHOOKS, &VALIDATING_WEBHOOKS];

struct Issuer {
    client: Client,
    authority: Authority,
}

/// Returns its loop. The CRD of Certificate may come later.
pub fn start(client: &Client) -> Result<impl Future<Output = ()> + use<>, Error> {
    let issuer = Issuer { client: client.clone(), authority: Authority::new()? };
    Ok(async move {
        let informer = Informer::start(&issuer.client, &INJECTED).await;
        let crd = "certificates.cert-manager.io";
        informer.until(|seen| is_true(seen.get(&CRD, "", crd)?, "Established").then_some(())).await;
        informer.follow(&CERTIFICATE);
        informer.control(|seen| issuer.pass(seen)).await
    })
}

impl Issuer {
    async fn pass(&self, seen: Objects) -> Result<(), upgauge_api::Error> {
        for certificate in seen.all(&CERTIFICATE) {
            let issued = &certificate["status"]["conditions"][0]["observedGeneration"];
            if *issued != certificate["metadata"]["generation"] {
                self.issue(certificate).await?;
            }
        }
        let bundle = BASE64_STANDARD.encode(self.authority.pem());
        for resource in INJECTED {
            for object in seen.all(resource) {
                if let Some(patch) = injection(object, &bundle) {
                    self.client.merge(resource, object, &patch).await?;
                }
            }
        }
        Ok(())
    }

    async fn issue(&self, certificate: &Value) -> Result<(), upgauge_api::Error> {
        let hosts =
            ["/spec/dnsNames", "/spec/ipAddresses"].into_iter().flat_map(|list| items(certificate, list));
        let hosts: Vec<&str> = hosts.filter_map(Value::as_str).collect();
        let (status, reason, message) = match self.authority.issue(
            text(certificate, "/metadata/name"),
            "upgauge",
            &hosts,
        ) {
            Err(error) => ("False", "Failed", error.to_string()),
            Ok(identity) => {
                let secret = json!({
                    "apiVersion": "v1",
                    "kind": "Secret",
                    "type": "kubernetes.io/tls",
                    "metadata": {"namespace": certificate["metadata"]["namespace"], "name": certificate["spec"]["secretName"]},
                    "stringData": {"tls.crt": identity.certificate.pem(), "tls.key": identity.key.serialize_pem(), "ca.crt": self.authority.pem()},
                });
                self.client.apply(&SECRET, &secret).await?;
                ("True", "Ready", "Issued by upgauge".to_owned())
            }
        };
        let mut ready = upgauge_api::condition(certificate, "Ready", status, reason, &message);
        ready["observedGeneration"] = certificate["metadata"]["generation"].clone();
        let status = json!({"conditions": [ready]});
        match self.client.merge_status(&CERTIFICATE, certificate, &status).await {
            // With no status subresource, this write is itself a new generation.
            Err(error) if error.code() == Some(404) => {
                let mut status = status;
                status["conditions"][0]["observedGeneration"] =
                    json!(certificate["metadata"]["generation"].as_u64().map(|it| it + 1));
                self.client.merge(&CERTIFICATE, certificate, &json!({"status": status})).await.map(drop)
            }
            written => written.map(drop),
        }
    }
}

/// The patch that an object needs, if it asks for an authority and lacks this one.
fn injection(object: &Value, bundle: &str) -> Option<Value> {
    object["metadata"]["annotations"].get("cert-manager.io/inject-ca-from")?;
    let mut wanted = object.clone();
    match text(object, "/kind") {
        "APIService" => wanted["spec"]["caBundle"] = bundle.into(),
        "CustomResourceDefinition" => {
            wanted.pointer_mut("/spec/conversion/webhook/clientConfig")?["caBundle"] = bundle.into()
        }
        _ => wanted["webhooks"]
            .as_array_mut()?
            .iter_mut()
            .for_each(|it| it["clientConfig"]["caBundle"] = bundle.into()),
    }
    (wanted != *object).then_some(wanted)
}
