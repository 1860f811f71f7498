use upgauge_sources::{Bucket, Error};
use wiremock::ResponseTemplate;

use crate::machine::{Machine, PASSWORD, files};
use crate::servers::{Daemon, Mocked};

#[test]
fn objects_are_read_with_the_keys_that_are_for_their_endpoint_and_then_offline() {
    let mut machine = Machine::new();
    machine.write("served/fleet/apps/a b&c+.yaml", "a: 1").write("served/fleet/other.yaml", "b: 1");
    let server = Daemon::start(
        &machine,
        "rclone",
        &format!("serve s3 served --addr 127.0.0.1:0 --auth-key reader,{PASSWORD}"),
    );
    let (endpoint, url) = (format!("http://{}", server.address), format!("http://{}/fleet", server.address));
    let bucket = Bucket { url: &url, prefix: "apps/", ..Bucket::default() };
    for (name, value) in [
        ("AWS_ENDPOINT_URL", endpoint.as_str()),
        ("AWS_ACCESS_KEY_ID", "reader"),
        ("AWS_SECRET_ACCESS_KEY", "wrong"),
    ] {
        machine.set(name, value);
    }
    assert!(matches!(machine.fetcher().bucket(bucket), Err(Error::Refused { .. })));
    machine.set("AWS_SECRET_ACCESS_KEY", PASSWORD);
    let expected = files(&[("apps/a b&c+.yaml", "a: 1")]);
    assert_eq!(machine.fetcher().bucket(bucket).unwrap(), expected);
    drop(server);
    assert_eq!(machine.offline().bucket(bucket).unwrap(), expected);
    machine.assert_cache_has_no_password();
}

#[test]
fn another_endpoint_gets_no_keys_and_a_key_that_escapes_is_refused() {
    let (mut machine, server) = (Machine::new(), Mocked::start());
    machine.set("AWS_ACCESS_KEY_ID", "reader");
    machine.set("AWS_SECRET_ACCESS_KEY", PASSWORD);
    let list = "<ListBucketResult><Contents><Key>../a</Key></Contents></ListBucketResult>";
    server.answer("/fleet", ResponseTemplate::new(200).set_body_string(list));
    let refusal =
        machine.fetcher().bucket(Bucket { url: &format!("{}/fleet", server.url()), ..Bucket::default() });
    assert_eq!(refusal.unwrap_err().to_string(), "the key ../a leads out of its folder");
    server.assert_got_no_credentials();
}
