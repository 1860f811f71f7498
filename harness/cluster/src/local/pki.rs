//! One cluster's certificate authority. Its key never leaves memory.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, Error,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose,
};
use serde_json::{Value, json};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

pub struct Identity {
    pub certificate: Certificate,
    pub key: KeyPair,
}

impl Authority {
    pub fn new() -> Result<Self, Error> {
        let mut params = CertificateParams::default();
        // Two authorities of one name would be taken for each other.
        let key = KeyPair::generate()?;
        params.distinguished_name =
            name(&format!("upgauge-{}", hex::encode(&key.public_key_raw()[1..5])), "upgauge");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        CertifiedIssuer::self_signed(params, key).map(Self)
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// Good both as a client, for this user and group, and as a server, for these hosts.
    pub fn issue(&self, user: &str, group: &str, hosts: &[&str]) -> Result<Identity, Error> {
        let mut params =
            CertificateParams::new(hosts.iter().map(|&host| host.to_owned()).collect::<Vec<_>>())?;
        params.distinguished_name = name(user, group);
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages =
            vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        let key = KeyPair::generate()?;
        Ok(Identity { certificate: params.signed_by(&key, &self.0)?, key })
    }

    pub fn kubeconfig(&self, server: &str, user: &str, group: &str) -> Result<String, Error> {
        let identity = self.issue(user, group, &[])?;
        let credentials = json!({
            "client-certificate-data": BASE64_STANDARD.encode(identity.certificate.pem()),
            "client-key-data": BASE64_STANDARD.encode(identity.key.serialize_pem()),
        });
        Ok(kubeconfig(server, &self.pem(), "default", &credentials))
    }
}

pub fn kubeconfig(server: &str, authority: &str, namespace: &str, credentials: &Value) -> String {
    upgauge_model::yaml::to_string(&json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{
            "name": "upgauge",
            "cluster": {"server": server, "certificate-authority-data": BASE64_STANDARD.encode(authority)},
        }],
        "users": [{"name": "upgauge", "user": credentials}],
        "contexts": [{"name": "upgauge", "context": {"cluster": "upgauge", "user": "upgauge", "namespace": namespace}}],
        "current-context": "upgauge",
    }))
}

fn name(common: &str, organisation: &str) -> DistinguishedName {
    let mut name = DistinguishedName::new();
    name.push(DnType::CommonName, common);
    name.push(DnType::OrganizationName, organisation);
    name
}
