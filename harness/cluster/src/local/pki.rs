//! One cluster's certificate authority. Its key leaves memory only for a snapshot of an installed ref.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{
    BasicConstraints, Certificate, CertificateParams, DistinguishedName, DnType, Error,
    ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use serde_json::{Value, json};

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate: String,
}

pub struct Identity {
    pub certificate: Certificate,
    pub key: KeyPair,
}

impl Authority {
    pub fn new() -> Result<Self, Error> {
        let key = new_key()?;
        let params = own_params(&key);
        Ok(Self { certificate: params.self_signed(&key)?.pem(), issuer: Issuer::new(params, key) })
    }

    /// Its certificate and its key.
    pub(crate) fn export(&self) -> [String; 2] {
        [self.pem(), self.issuer.key().serialize_pem()]
    }

    pub(crate) fn import([certificate, key]: [String; 2]) -> Result<Self, Error> {
        let key = KeyPair::from_pem(&key)?;
        Ok(Self { certificate, issuer: Issuer::new(own_params(&key), key) })
    }

    pub fn pem(&self) -> String {
        self.certificate.clone()
    }

    /// Good both as a client, for this user and group, and as a server, for these hosts.
    pub fn issue(&self, user: &str, group: &str, hosts: &[&str]) -> Result<Identity, Error> {
        let mut params =
            CertificateParams::new(hosts.iter().map(|&host| host.to_owned()).collect::<Vec<_>>())?;
        params.distinguished_name = name(user, group);
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages =
            vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        let key = new_key()?;
        Ok(Identity { certificate: params.signed_by(&key, &self.issuer)?, key })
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

/// The API server verifies a client's certificate at every request. With rcgen's default, P-384, that takes a tenth of its time.
pub(super) fn new_key() -> Result<KeyPair, Error> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)
}

fn own_params(key: &KeyPair) -> CertificateParams {
    let mut params = CertificateParams::default();
    // Two authorities of one name would be taken for each other.
    params.distinguished_name =
        name(&format!("upgauge-{}", hex::encode(&key.public_key_raw()[1..5])), "upgauge");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
    params
}

fn name(common: &str, organisation: &str) -> DistinguishedName {
    let mut name = DistinguishedName::new();
    name.push(DnType::CommonName, common);
    name.push(DnType::OrganizationName, organisation);
    name
}
