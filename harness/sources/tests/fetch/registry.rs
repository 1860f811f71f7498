use serde_json::json;
use upgauge_model::archive;
use upgauge_sources::{Error, OciReference};
use upgauge_tools::Program;
use wiremock::matchers::{basic_auth, bearer_token, path, query_param};
use wiremock::{Mock, ResponseTemplate};

use crate::machine::{Machine, PASSWORD, chart, tool};
use crate::servers::{Daemon, Mocked};

/// The user `me` with [`PASSWORD`], by bcrypt.
const HTPASSWD: &str = "me:$2b$04$abcdefghijklmnopqrstuuV3duMsC0HpUex6N9qapiuOHHWkwRXVm";
const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

/// The distribution registry with TLS and a password, to which `helm` has logged in and pushed these versions.
fn registry(machine: &mut Machine, versions: &[&str]) -> Daemon {
    let certified = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    machine.write("cert.pem", certified.cert.pem()).write("key.pem", certified.signing_key.serialize_pem());
    let settings = json!({
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": machine.path("stored")}},
        "auth": {"htpasswd": {"realm": "test", "path": "htpasswd"}},
        "http": {"addr": "127.0.0.1:0", "tls": {"certificate": "cert.pem", "key": "key.pem"}},
    });
    machine.write("htpasswd", HTPASSWD).write("registry.yml", settings.to_string());
    let (server, helm) =
        (Daemon::start(machine, "docker-registry", "serve registry.yml"), tool(Program::Helm));
    machine.set("SSL_CERT_FILE", machine.path("cert.pem").to_str().unwrap());
    machine.run(&helm, &format!("registry login {} --username me --password {PASSWORD}", server.address));
    for version in versions {
        machine
            .write("web.tgz", chart(version))
            .run(&helm, &format!("push web.tgz oci://{}/charts", server.address));
    }
    server
}

#[test]
fn a_chart_is_pulled_by_version_range_or_digest_and_then_offline() {
    let mut machine = Machine::new();
    let server = registry(&mut machine, &["1.0.0", "1.1.0+build", "2.0.0-rc.1", "2.0.0-test.1"]);
    let (fetcher, url) = (machine.fetcher(), format!("oci://{}/charts", server.address));
    for (range, version) in
        [("1.0.0", "1.0.0"), ("", "1.1.0+build"), ("=<1.0", "1.0.0"), ("1.1.0+build", "1.1.0+build")]
    {
        assert_eq!(fetcher.chart(&url, "web", range).unwrap().version, version);
    }
    assert_eq!(fetcher.chart(&url, "web", "9.0.0").unwrap_err().to_string(), "the registry has no 9.0.0");

    let pull = |wanted| fetcher.artifact(&format!("{url}/web"), wanted);
    let any = OciReference { semver: "=>1.0.0-0", media_type: CHART_LAYER, ..OciReference::default() };
    assert_eq!(pull(any).unwrap().version, "2.0.0-test.1");
    assert_eq!(pull(OciReference { semver_filter: "-rc", ..any }).unwrap().version, "2.0.0-rc.1");
    assert!(
        pull(OciReference { media_type: "other", ..any })
            .unwrap_err()
            .to_string()
            .ends_with("has no layer other")
    );
    let link = "stored/docker/registry/v2/repositories/charts/web/_manifests/tags/1.0.0/current/link";
    let digest = std::fs::read_to_string(machine.path(link)).unwrap();
    let pinned = pull(OciReference { digest: &digest, ..any }).unwrap();
    assert!(pinned.is_chart && pinned.files["Chart.yaml"].0.ends_with(b"1.0.0\n"));

    drop(server);
    assert_eq!(machine.offline().chart(&url, "web", "1.x").unwrap().version, "1.1.0+build");
    machine.assert_cache_has_no_password();
}

#[test]
fn dockers_login_serves_too_and_each_way_to_fail_is_named() {
    let mut machine = Machine::new();
    let server = registry(&mut machine, &["1.0.0"]);
    let url = format!("oci://{}/charts", server.address);
    let pull = |machine: &Machine| machine.fetcher().chart(&url, "web", "1.0.0");
    std::fs::remove_dir_all(machine.path(".config/helm")).unwrap();
    assert!(matches!(pull(&machine), Err(Error::Anonymous { .. })));
    let login =
        |password| json!({"auths": {&server.address: {"username": "me", "password": password}}}).to_string();
    assert!(matches!(pull(machine.write(".docker/config.json", login("wrong"))), Err(Error::Refused { .. })));

    let layer = archive::digest(&chart("1.0.0"));
    let stored = format!("stored/docker/registry/v2/blobs/sha256/{}/{layer}/data", &layer[..2]);
    machine.write(".docker/config.json", login(PASSWORD)).write(&stored, chart("6.6.6"));
    assert!(matches!(pull(&machine), Err(Error::Digest { .. })));
    assert!(pull(machine.write(&stored, chart("1.0.0"))).is_ok());

    machine.set("SSL_CERT_FILE", "");
    assert!(pull(&machine).unwrap_err().to_string().contains("certificate"));
}

#[test]
fn manifests_that_flux_pushed_are_pulled_through_a_mirror() {
    let (mut machine, origin) = (Machine::new(), Mocked::start());
    let server = registry(&mut machine, &[]);
    machine.write("manifests/app/a.yaml", "a: 1").run(
        tool(Program::Flux),
        &format!("push artifact oci://{}/copy/fleet:latest --path manifests --source s --revision r --creds me:{PASSWORD}", server.address),
    );
    let url = origin.url().replace("http", "oci");
    machine.settings.mirrors.push((url.clone(), format!("oci://{}/copy", server.address)));
    let pulled = machine.fetcher().artifact(&format!("{url}/fleet"), OciReference::default()).unwrap();
    assert!(!pulled.is_chart && pulled.files["app/a.yaml"].0 == b"a: 1");
    assert!(origin.requests().is_empty());
}

#[test]
fn a_token_is_got_for_the_login_and_stays_with_the_registry() {
    let (machine, server, storage, archive) =
        (Machine::new(), Mocked::start(), Mocked::start(), chart("1.1.0"));
    let (host, digest) =
        (server.url().replace("http://", ""), format!("sha256:{}", archive::digest(&archive)));
    machine.write(
        ".docker/config.json",
        json!({"auths": {&host: {"username": "me", "password": PASSWORD}}}).to_string(),
    );
    let ok = |body| ResponseTemplate::new(200).set_body_json(body);
    let granted = |at: &str| Mock::given(path(format!("/v2/web/{at}"))).and(bearer_token("granted"));
    let token = Mock::given(basic_auth("me", PASSWORD)).and(query_param("scope", "repository:web:pull"));
    let challenge = format!(r#"Bearer realm="{}/token",service="test""#, server.url());
    server
        .mount(token.respond_with(ok(json!({"token": "granted"}))))
        .mount(
            granted("tags/list")
                .and(query_param("last", "1.0.0"))
                .respond_with(ok(json!({"tags": ["1.1.0"]}))),
        )
        .mount(
            granted("tags/list").respond_with(
                ok(json!({"tags": ["1.0.0"]}))
                    .insert_header("link", r#"</v2/web/tags/list?last=1.0.0>; rel="next""#),
            ),
        )
        .mount(
            granted("manifests/1.1.0")
                .respond_with(ok(json!({"layers": [{"mediaType": CHART_LAYER, "digest": digest}]}))),
        )
        .mount(
            granted(&format!("blobs/{digest}"))
                .respond_with(ResponseTemplate::new(307).insert_header("location", storage.url())),
        )
        .mount(
            Mock::given(wiremock::matchers::any())
                .respond_with(ResponseTemplate::new(401).insert_header("www-authenticate", challenge)),
        );
    storage.answer("/", ResponseTemplate::new(200).set_body_bytes(archive));
    assert_eq!(machine.fetcher().chart(&format!("oci://{host}"), "web", "*").unwrap().version, "1.1.0");
    storage.assert_got_no_credentials();
}
