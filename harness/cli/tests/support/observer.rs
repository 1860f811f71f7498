//! A user who has the role that `docs/observe.md` gives, and the ways in which a kubeconfig may lead to a cluster.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use upgauge_api::resource::SERVICE_ACCOUNT;
use upgauge_api::{Client, Resource};
use upgauge_model::yaml;

use super::{Output, Workspace, repository};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Removes the kept cluster however the test ends.
pub struct Cleaned(pub Workspace);

impl Drop for Cleaned {
    fn drop(&mut self) {
        let _ = self.0.command("clean").output();
    }
}

pub fn kept_kubeconfig(output: &Output) -> &Path {
    Path::new(output.stdout.lines().find_map(|line| line.trim().strip_prefix("export KUBECONFIG=")).unwrap())
}

/// Leads every CONNECT to this one server. Returns its URL, and a count of them.
pub fn proxy_to(server: &str) -> (String, Arc<AtomicUsize>) {
    let (listener, count) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let (url, server) = (
        format!("http://{}", listener.local_addr().unwrap()),
        server.trim_start_matches("https://").to_owned(),
    );
    let counted = count.clone();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            BufReader::new(&client)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .for_each(drop);
            counted.fetch_add(1, Ordering::Relaxed);
            let Ok(server) = TcpStream::connect(&server) else { continue };
            let _ = client.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
            {
                std::thread::spawn(move || {
                    let _ = std::io::copy(&mut from, &mut to);
                    let _ = to.shutdown(Shutdown::Both);
                });
            }
        }
    });
    (url, count)
}

fn first_document(text: &str) -> Value {
    yaml::documents(text).unwrap().remove(0)
}

/// A kubeconfig for a new service account that has the role in the documentation.
pub async fn observer(kubeconfig: &Path) -> Value {
    let admin = Client::from_kubeconfig(kubeconfig, "test").await.unwrap();
    let page = std::fs::read_to_string(repository("docs/observe.md")).unwrap();
    let role = first_document(page.split_once("```yaml\n").unwrap().1.split_once("```").unwrap().0);
    let metadata = json!({"namespace": "default", "name": "observer"});
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
    let binding = json!({
        "apiVersion": RBAC,
        "kind": "ClusterRoleBinding",
        "metadata": {"name": "observer"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role["metadata"]["name"]},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "observer"}],
    });
    admin.apply(&Resource::global(RBAC, "ClusterRole", "clusterroles"), &role).await.unwrap();
    admin
        .apply(&Resource::global(RBAC, "ClusterRoleBinding", "clusterrolebindings"), &binding)
        .await
        .unwrap();
    admin.apply(&SERVICE_ACCOUNT, &account).await.unwrap();
    let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}});
    let token = admin.post(&SERVICE_ACCOUNT, &account, "token", &request).await.unwrap();

    // The current context stays the administrator's.
    let mut config = first_document(&std::fs::read_to_string(kubeconfig).unwrap());
    let context = json!({"cluster": config["clusters"][0]["name"], "user": "observer"});
    let user = json!({"name": "observer", "user": {"token": token["status"]["token"]}});
    config["contexts"].as_array_mut().unwrap().push(json!({"name": "observer", "context": context}));
    config["users"].as_array_mut().unwrap().push(user);
    config
}
