//! Pulling from a real registry, with a mock in front of it where a test needs tokens or a bad connection.

use std::fs;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use upgauge_model::component::{Component, Fidelity};
use upgauge_tools::{Options, Program, pins};
use wiremock::matchers::{any, header, path, query_param};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::machine::{Machine, assert_says};
use crate::registry::{Entry, Registry, THIS_ARCHITECTURE, digest, layer};

const PROGRAM: Program = Program::KubeApiserver;
const REPOSITORY: &str = "kube-apiserver";
const TAG: &str = "v1.30.1";

fn binary(mark: &str) -> Vec<u8> {
    layer(&[Entry::File(
        "usr/local/bin/kube-apiserver",
        &format!("#!/bin/sh\necho Kubernetes {TAG} # {mark}"),
    )])
}

fn through(mirror: impl Into<String>) -> Options {
    Options { kubernetes: Some(TAG.into()), registry_mirror: Some(mirror.into()), ..Options::default() }
}

async fn stocked() -> Registry {
    let registry = Registry::start().await;
    registry.push(REPOSITORY, TAG, &[binary("good")]).await;
    registry
}

fn redirect_to(address: &str) -> impl Fn(&Request) -> ResponseTemplate + use<> {
    let address = address.to_owned();
    move |request| {
        ResponseTemplate::new(307)
            .insert_header("location", format!("http://{address}{}", request.url.path()))
    }
}

#[tokio::test]
async fn this_machines_platform_is_picked_from_an_index() {
    let (machine, registry) = (Machine::new(), Registry::start().await);
    let mut manifests = Vec::new();
    for architecture in ["s390x", THIS_ARCHITECTURE, "ppc64le"] {
        manifests
            .push(registry.push_for(architecture, REPOSITORY, architecture, &[binary(architecture)]).await);
    }
    let index = registry.push_index(REPOSITORY, TAG, &manifests).await;
    let options = through(&registry.address);
    let tool = machine.ensure(&options, PROGRAM).await.unwrap();
    assert!(fs::read_to_string(&tool.path).unwrap().ends_with(THIS_ARCHITECTURE));
    let expected = Component {
        name: "kube-apiserver".into(),
        version: TAG.into(),
        fidelity: Fidelity::Upstream,
        source: Some("release image".into()),
        digest: Some(index),
    };
    assert_eq!(tool.component, expected);

    drop(registry);
    assert_eq!(machine.ensure(&options, PROGRAM).await.unwrap(), tool);
}

#[tokio::test]
async fn an_image_for_other_platforms_is_refused() {
    let (machine, registry) = (Machine::new(), Registry::start().await);
    let options = through(&registry.address);
    let foreign = registry.push_for("s390x", REPOSITORY, TAG, &[binary("foreign")]).await;
    assert_says(&machine.failure(&options, PROGRAM).await, &["is for linux/s390x"]);
    registry.push_index(REPOSITORY, TAG, &[foreign]).await;
    assert_says(&machine.failure(&options, PROGRAM).await, &["platform"]);
}

#[tokio::test]
async fn a_mirrors_prefix_goes_before_the_repository() {
    let (machine, registry) = (Machine::new(), Registry::start().await);
    let script = format!("#!/bin/sh\necho etcd Version: {}", pins::ETCD_IMAGE);
    let tag = format!("{}-0", pins::ETCD_IMAGE);
    registry.push("team/cache/etcd", &tag, &[layer(&[Entry::File("usr/local/bin/etcd", &script)])]).await;
    let etcd =
        machine.ensure(&through(format!("{}/team/cache/", registry.address)), Program::Etcd).await.unwrap();
    assert_eq!(etcd.component.version, format!("v{}", pins::ETCD_IMAGE));
}

#[tokio::test]
async fn a_token_is_fetched_and_redirects_are_followed() {
    let (machine, registry, front) = (Machine::new(), stocked().await, MockServer::start().await);
    let challenge = format!(r#"Bearer realm="{}/token",service="front""#, front.uri());
    let refusal =
        ResponseTemplate::new(401).insert_header("www-authenticate", challenge).set_body_string("no\ntoken");
    Mock::given(any()).respond_with(refusal).with_priority(9).mount(&front).await;
    Mock::given(header("authorization", "Bearer granted"))
        .respond_with(redirect_to(&registry.address))
        .mount(&front)
        .await;
    assert_says(
        &machine.failure(&through(front.uri()), PROGRAM).await,
        &["Authentication failure: no token"],
    );

    Mock::given(path("/token"))
        .and(query_param("scope", "repository:kube-apiserver:pull"))
        .and(query_param("service", "front"))
        .respond_with(ResponseTemplate::new(200).set_body_json(json!({"token": "granted"})))
        .mount(&front)
        .await;
    let tool = machine.ensure(&through(front.uri()), PROGRAM).await.unwrap();
    assert!(fs::read_to_string(tool.path).unwrap().ends_with("good"));
}

#[tokio::test]
async fn a_layer_with_a_wrong_digest_is_refused() {
    let (machine, registry) = (Machine::new(), stocked().await);
    let expected = digest(&binary("good"));
    fs::write(registry.stored(&expected), binary("evil")).unwrap();
    assert_says(&machine.failure(&through(&registry.address), PROGRAM).await, &["Invalid digest", &expected]);
}

#[tokio::test]
async fn a_manifest_that_is_not_the_one_in_the_index_is_refused() {
    let (machine, registry) = (Machine::new(), Registry::start().await);
    let good = registry.push_for(THIS_ARCHITECTURE, REPOSITORY, "good", &[binary("good")]).await;
    let evil = registry.push_for(THIS_ARCHITECTURE, REPOSITORY, "evil", &[binary("evil")]).await;
    registry.push_index(REPOSITORY, TAG, std::slice::from_ref(&good)).await;
    let [good, evil] = [&good, &evil].map(|descriptor| descriptor["digest"].as_str().unwrap());
    fs::copy(registry.stored(evil), registry.stored(good)).unwrap();
    assert_says(&machine.failure(&through(&registry.address), PROGRAM).await, &["Invalid digest", good]);
}

#[tokio::test]
async fn a_cut_connection_leaves_nothing_and_the_next_run_succeeds() {
    let (machine, registry, front) = (Machine::new(), stocked().await, MockServer::start().await);
    let cutter = TcpListener::bind("127.0.0.1:0").await.unwrap();
    Mock::given(path(format!("/v2/{REPOSITORY}/blobs/{}", digest(&binary("good")))))
        .respond_with(redirect_to(&cutter.local_addr().unwrap().to_string()))
        .up_to_n_times(1)
        .mount(&front)
        .await;
    Mock::given(any()).respond_with(redirect_to(&registry.address)).mount(&front).await;
    tokio::spawn(async move {
        let (mut connection, _) = cutter.accept().await.unwrap();
        let mut request = BufReader::new(&mut connection).lines();
        while request.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
        let blob = binary("good");
        let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", blob.len());
        connection.write_all(&[head.as_bytes(), &blob[..blob.len() / 2]].concat()).await.unwrap();
    });
    assert_says(&machine.failure(&through(front.uri()), PROGRAM).await, &["end of file"]);
    machine.ensure(&through(front.uri()), PROGRAM).await.unwrap();
}

#[tokio::test]
async fn two_runs_fill_the_cache_with_one_pull() {
    let (machine, registry) = (Machine::new(), stocked().await);
    machine.conda("exit 1", "");
    let options = through(&registry.address);
    let (first, second) = tokio::join!(machine.ensure(&options, PROGRAM), machine.ensure(&options, PROGRAM));
    assert_eq!(first.unwrap(), second.unwrap());
    assert_eq!((machine.said("pulling"), machine.entries().len()), (1, 1));
}

#[tokio::test]
async fn a_missing_image_or_registry_gives_cause_and_cure() {
    let (machine, registry) = (Machine::new(), Registry::start().await);
    let options = through(&registry.address);
    assert_says(
        &machine.failure(&options, PROGRAM).await,
        &["kube-apiserver:v1.30.1", "unknown", "--registry-mirror"],
    );
    let secure = through(format!("https://{}", registry.address));
    assert_says(&machine.failure(&secure, PROGRAM).await, &["cannot pull", "https://"]);
}
