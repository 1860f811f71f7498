//! A watch, against a mock of the API server.

use std::time::Duration;

use futures::StreamExt;
use serde_json::json;
use upgauge_api::resource::POD;
use upgauge_api::{Change, Client};
use wiremock::matchers::{query_param, query_param_is_missing};
use wiremock::{Mock, MockServer, ResponseTemplate};

#[tokio::test]
async fn an_expired_watch_says_so_before_it_lists_again() {
    let server = MockServer::start().await;
    let list = json!({"metadata": {"resourceVersion": "1"}, "items": []});
    let status =
        json!({"status": "Failure", "reason": "Expired", "message": "too old resource version", "code": 410});
    let expired = format!("{}\n", json!({"type": "ERROR", "object": status}));
    let answer = || ResponseTemplate::new(200);
    Mock::given(query_param_is_missing("watch"))
        .respond_with(answer().set_body_json(list))
        .mount(&server)
        .await;
    Mock::given(query_param("watch", "true"))
        .respond_with(answer().set_body_string(expired))
        .mount(&server)
        .await;

    let config = json!({
        "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "it"}}],
        "clusters": [{"name": "it", "cluster": {"server": server.uri()}}],
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), config.to_string()).unwrap();
    let client = Client::from_kubeconfig(file.path(), "test").await.unwrap();

    let changes = client.watch(&POD).take(3).collect::<Vec<Change>>();
    let changes = tokio::time::timeout(Duration::from_secs(60), changes).await.unwrap();
    assert!(
        matches!(&changes[..], [Change::Listed(_), Change::Lost(why), Change::Listed(_)] if why.contains("too old")),
        "{changes:?}"
    );
}
