use upgauge_upgrade::plan;

use crate::repository::{Repo, missing};

fn syncing(name: &str, branch: &str) -> String {
    format!(
        "apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec: {{url: 'https://example.invalid/fleet', ref: {{branch: {branch}}}}}\n---\n\
         apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: apps, namespace: flux-system}}\n\
         spec: {{interval: 1h, prune: true, path: ./apps, sourceRef: {{kind: GitRepository, name: {name}}}}}\n"
    )
}

#[test]
fn a_branch_that_does_not_exist_is_not_served() {
    for (name, old) in [("apps", "main"), ("flux-system", "not-in-this-clone")] {
        let repo = Repo::new();
        repo.git("remote add origin https://example.invalid/fleet");
        repo.write("apps/a.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: a}}");
        repo.write("cluster/all.yaml", &syncing(name, old)).tag("v1.0.0").git("branch stable");
        assert!(plan(&repo.of_path(&[])).is_ok());
        assert!(plan(&repo.write("cluster/all.yaml", &syncing(name, "stable")).of_path(&[])).is_ok());
        for branch in ["mian", "master"] {
            let missing = missing(&repo.write("cluster/all.yaml", &syncing(name, branch)).of_path(&[]));
            assert!(missing[0].to_string().contains(&format!("(branch {branch})")), "{missing:?}");
        }
    }
}
