//! Which values a new chart ignores, as the real `helm` shows.

use serde_json::{Value, json};
use upgauge_model::recording::ReleaseValues;
use upgauge_model::yaml;
use upgauge_runner::values::{Error, Helm, MOST_RENDERS, Release, compare};
use upgauge_tools::{Options, Program, Toolbox};

/// The `data` of a ConfigMap, the chart's own values, and other files.
#[derive(Clone, Copy)]
struct Chart<'a>(&'a str, &'a str, &'a [(&'a str, &'a str)]);

async fn rendered(sides: [(Chart<'_>, &Value); 2]) -> Result<ReleaseValues, Error> {
    let dir = tempfile::tempdir().unwrap();
    let program =
        Toolbox::new(Options::default()).unwrap().ensure(Program::Helm, &|_| {}).await.unwrap().path;
    let api_versions = vec!["example.com/v1".to_owned()];
    let helm = Helm { program, home: dir.path().into(), kube_version: "v1.34.0".into(), api_versions };
    let [old, new] = [0, 1].map(|side| {
        let ((Chart(data, defaults, others), values), chart) = (sides[side], dir.path().join(side.to_string()));
        let template = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: app, labels: {{chart: v{side}}}}}\ndata: {{{data} }}\n");
        let own = [("Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n"), ("values.yaml", defaults), ("templates/a.yaml", &template)];
        for (path, text) in own.iter().chain(others) {
            std::fs::create_dir_all(chart.join(path).parent().unwrap()).unwrap();
            std::fs::write(chart.join(path), text).unwrap();
        }
        let defaults = yaml::documents(defaults).unwrap().pop().unwrap_or_default();
        Release { name: "app".into(), namespace: "apps".into(), chart, defaults, values: values.clone() }
    });
    compare(&helm, &old, &new).await
}

/// Each value that a check would speak of, after what became of it.
async fn edited(old: Chart<'_>, before: &Value, new: Chart<'_>, after: &Value) -> Vec<String> {
    let found = rendered([(old, before), (new, after)]).await.unwrap();
    assert_eq!(found.untested, 0);
    let fate = |differ, had| {
        if differ {
            "lost"
        } else if had {
            "same"
        } else {
            "never"
        }
    };
    let told = found.ignored.iter().filter(|it| !it.dormant);
    told.map(|it| format!("{} {}", fate(it.objects_differ, it.had_effect), it.path)).collect()
}

async fn upgraded(old: Chart<'_>, new: Chart<'_>, values: Value) -> Vec<String> {
    edited(old, &values, new, &values).await
}

const FLAT: Chart = Chart(" host: '{{ .Values.dbHost }}'", "dbHost: localhost", &[]);
const NESTED: Chart = Chart(" host: '{{ .Values.db.host }}'", "db: {host: localhost}", &[]);

#[tokio::test]
async fn a_renamed_key_is_lost_unless_the_value_moves_with_it() {
    let (old, new) = (json!({"dbHost": "hunter2", "typo": 1}), json!({"db": {"host": "hunter2"}}));
    assert_eq!(upgraded(FLAT, NESTED, old.clone()).await, ["lost dbHost", "never typo"]);
    assert_eq!(edited(FLAT, &old, NESTED, &new).await, [""; 0]);
    assert_eq!(upgraded(FLAT, NESTED, json!({"dbHost": "hunter2", "db": new["db"]})).await, ["same dbHost"]);
    let found = rendered([(FLAT, &old), (NESTED, &old)]).await.unwrap();
    assert_eq!(found.ignored[0].differences, [("ConfigMap/app".to_owned(), "data.host".to_owned())]);
    assert!(!json!(found).to_string().contains("hunter2"));
}

#[tokio::test]
async fn a_pinned_default_is_lost_only_if_the_new_default_is_another() {
    let values = json!({"dbHost": "localhost"});
    assert_eq!(upgraded(FLAT, NESTED, values.clone()).await, ["same dbHost"]);
    assert_eq!(upgraded(FLAT, Chart(NESTED.0, "db: {host: db}", &[]), values).await, ["lost dbHost"]);
    let old = Chart(" image: '{{ .Values.repo }}:1'", "repo: nginx", &[]);
    assert_eq!(
        upgraded(old, Chart(" image: 'nginx:2'", "", &[]), json!({"repo": "nginx"})).await,
        ["same repo"]
    );
}

#[tokio::test]
async fn booleans_numbers_choices_lists_and_empty_values_count() {
    let data = " a: '{{ .Values.tls }}', b: '{{ .Values.size }}', c: '{{ if eq .Values.mode \"ha\" }}3{{ end }}', \
                d: '{{ range .Values.hosts }}{{ .name }}{{ end }}', e: '{{ .Values.class }}', f: '{{ if .Values.secret }}x{{ end }}'";
    let old = Chart(data, "{tls: false, size: 1, mode: single, hosts: [], class: slow}", &[]);
    let values = json!({"tls": true, "size": 2, "mode": "ha", "hosts": [{"name": "a.example"}], "class": "", "secret": "s"});
    assert_eq!(upgraded(old, old, values.clone()).await, [""; 0]);
    let new = Chart(" a: 'false', b: '1', c: '', d: '', e: slow, f: ''", "", &[]);
    let lost = ["class", "hosts[0].name", "mode", "secret", "size", "tls"].map(|path| format!("lost {path}"));
    assert_eq!(upgraded(old, new, values).await, lost);
}

#[tokio::test]
async fn random_output_schemas_and_required_values_hide_nothing_and_raise_nothing() {
    let others = [
        ("values.schema.json", r#"{"properties": {"dbHost": {"enum": ["db", "localhost"]}}}"#),
        (
            "templates/job.yaml",
            "kind: Job\napiVersion: batch/v1\nmetadata: {name: 'j{{ randAlpha 9 | lower }}'}\nspec: {args: ['{{ uuidv4 }}']}",
        ),
        (
            "templates/b.yaml",
            "kind: Secret\napiVersion: v1\nmetadata: {name: s}\ndata: {a: '{{ (genPrivateKey \"ed25519\") | b64enc }}', \
          b: '{{ required \"give it\" .Values.password | b64enc }}', c: '{{ now | unixEpoch | b64enc }}'}",
        ),
        (
            "templates/c.yaml",
            "{{ if semverCompare \">1.0\" .Values.version }}{{ end }}\nkind: Deployment\napiVersion: apps/v1\nmetadata: {name: d}\n\
          spec: {template: {metadata: {annotations: {checksum/all: '{{ toYaml .Values | sha256sum }}'}}}}",
        ),
    ];
    let values = json!({"dbHost": "db", "password": "hunter2", "version": "1.2.3"});
    let found = upgraded(Chart(FLAT.0, FLAT.1, &others), Chart(NESTED.0, NESTED.1, &others), values).await;
    assert_eq!(found, ["lost dbHost"]);
}

#[tokio::test]
async fn a_password_that_gives_way_to_a_random_one_is_lost() {
    let new = Chart(" host: '{{ .Values.db.host | default (randAlphaNum 20) }}'", "db: {}", &[]);
    assert_eq!(upgraded(FLAT, new, json!({"dbHost": "hunter2"})).await, ["lost dbHost"]);
}

#[tokio::test]
async fn a_feature_that_the_user_switches_off_loses_nothing_and_one_that_the_chart_does_loses_its_values() {
    let ingress = [(
        "templates/i.yaml",
        "{{ if .Values.ingress.enabled }}\nkind: Ingress\napiVersion: v1\nmetadata: {name: i}\nspec: {host: {{ .Values.ingress.host }} }\n{{ end }}",
    )];
    let chart = |defaults| Chart("", defaults, &ingress);
    let (on, off) = (chart("ingress: {enabled: true}"), chart("ingress: {enabled: false}"));
    let with = |enabled| json!({"ingress": {"enabled": enabled, "host": "a.example"}});
    assert_eq!(edited(on, &with(true), on, &with(false)).await, [""; 0]);
    assert_eq!(upgraded(on, on, with(false)).await, [""; 0]);
    let host = json!({"ingress": {"host": "a.example"}});
    assert_eq!(edited(off, &with(true), off, &host).await, [""; 0]);
    assert_eq!(upgraded(on, off, host).await, ["lost ingress.host"]);
}

#[tokio::test]
async fn subcharts_globals_and_the_clusters_kinds_are_seen() {
    let subchart = |template| {
        [
            ("charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0"),
            ("charts/db/templates/a.yaml", template),
        ]
    };
    let old = subchart(
        "kind: A\napiVersion: v1\nmetadata: {name: a}\nspec: {a: '{{ .Values.global.registry }}', b: '{{ .Values.user }}'}",
    );
    let new = subchart(
        "{{ if .Capabilities.APIVersions.Has \"example.com/v1\" }}\nkind: A\napiVersion: v1\nmetadata: {name: a}\nspec: {a: '{{ .Values.global.registry }}', b: admin}\n{{ end }}",
    );
    let values = json!({"global": {"registry": "r.example"}, "db": {"user": "books"}});
    assert_eq!(upgraded(Chart("", "", &old), Chart("", "", &new), values).await, ["lost db.user"]);
}

#[tokio::test]
async fn many_texts_need_few_renders_and_what_is_left_untested_is_counted() {
    let chart = Chart(" all: '{{ toJson .Values.all }}'", "", &[]);
    let many = |value: Value| json!({"all": Value::from_iter((0..5 * MOST_RENDERS).map(|n| (format!("k{n}"), value.clone())))});
    assert_eq!(upgraded(chart, chart, many(json!("text"))).await, [""; 0]);
    let switches = many(json!(true));
    assert!(rendered([(chart, &switches), (chart, &switches)]).await.unwrap().untested > 0);
    let refusing = Chart("{{ fail \"no\" }}", "", &[]);
    assert!(matches!(rendered([(chart, &switches), (refusing, &switches)]).await, Err(Error::Render)));
}
