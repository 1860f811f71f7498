use std::io::{BufRead, BufReader, Write};
use std::time::{Duration, Instant};

use serde_json::json;
use upgauge_model::archive;
use upgauge_sources::{Error, in_parallel};
use upgauge_tools::Program;
use wiremock::ResponseTemplate;

use crate::machine::{Machine, PASSWORD, chart, tool};
use crate::servers::{Daemon, Mocked};

fn body(bytes: impl Into<Vec<u8>>) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_bytes(bytes.into())
}

fn index(url: &str, archive: &[u8]) -> String {
    let entry = json!({"version": "1.0.0", "urls": [url], "digest": archive::digest(archive)});
    json!({"entries": {"web": [entry]}}).to_string()
}

fn serving(archive: Vec<u8>) -> Mocked {
    let server = Mocked::start();
    server.answer("/index.yaml", body(index("web.tgz", &archive))).answer("/web.tgz", body(archive));
    server
}

#[test]
fn a_repository_is_read_with_helms_login_and_then_offline() {
    let (machine, helm) = (Machine::new(), tool(Program::Helm));
    for version in ["1.2.3", "1.2.9", "1.3.0", "2.0.0-rc.1"] {
        machine.write(&format!("served/charts/web-{version}.tgz"), chart(version));
    }
    machine.run(&helm, "repo index served/charts");
    let server = Daemon::start(
        &machine,
        "rclone",
        &format!("serve http served --addr 127.0.0.1:0 --user me --pass {PASSWORD}"),
    );
    let url = format!("http://{}/charts", server.address);
    assert!(matches!(machine.fetcher().chart(&url, "web", ""), Err(Error::Anonymous { status: 401, .. })));
    let wrong = machine.fetcher().chart(&url.replace("//", "//me:wrong@"), "web", "").unwrap_err();
    assert!(matches!(wrong, Error::Refused { .. }) && !wrong.to_string().contains("wrong"), "{wrong}");
    machine.fetcher().chart(&url.replace("//", &format!("//me:{PASSWORD}@")), "web", "").unwrap();

    machine.run(&helm, &format!("repo add mine {url}/ --username me --password {PASSWORD}"));
    let fetcher = machine.fetcher();
    assert_eq!(fetcher.chart(&url, "web", "~>1.2").unwrap().version, "1.2.9");
    let absent = fetcher.chart(&url, "web", "3.0.0").unwrap_err().to_string();
    assert_eq!(absent, "no version fits 3.0.0; the newest are 2.0.0-rc.1, 1.3.0, 1.2.9, 1.2.3");
    assert_eq!(fetcher.chart(&url, "db", "").unwrap_err().to_string(), "its index has no chart db");

    drop(server);
    assert!(matches!(machine.fetcher().chart(&url, "web", ""), Err(Error::Unreachable { .. })));
    assert_eq!(machine.offline().chart(&url, "web", "").unwrap().version, "1.3.0");
    assert_eq!(machine.offline().chart(&url, "web", "1.2.3").unwrap_err(), Error::Offline);
    machine.assert_cache_has_no_password();
}

#[test]
fn a_429_is_waited_out_as_long_as_the_server_asks_and_a_5xx_is_tried_again() {
    let (machine, server, archive) = (Machine::new(), Mocked::start(), chart("1.0.0"));
    server.answer_once("/index.yaml", ResponseTemplate::new(429).insert_header("retry-after", "2"));
    let past = "Wed, 01 Jan 2025 00:00:00 GMT";
    server.answer_once("/web.tgz", ResponseTemplate::new(503).insert_header("retry-after", past));
    server.answer("/index.yaml", body(index("web.tgz", &archive))).answer("/web.tgz", body(archive));
    let start = Instant::now();
    machine.fetcher().chart(&server.url(), "web", "").unwrap();
    assert!(start.elapsed() >= Duration::from_secs(2));
    assert_eq!(server.requests().len(), 4);

    server.answer("/slow/index.yaml", ResponseTemplate::new(429).insert_header("retry-after", "3600"));
    server.answer("/down/index.yaml", ResponseTemplate::new(500).insert_header("retry-after", "0"));
    let failure = |path: &str| machine.fetcher().chart(&(server.url() + path), "web", "").unwrap_err();
    assert!(matches!(failure("/slow"), Error::Throttled { seconds: 3600, .. }));
    assert!(matches!(failure("/down"), Error::Status { status: 500, .. }));
}

/// wiremock always sends as much as it has announced, so this server is a bare socket.
fn announcing(answers: Vec<(usize, Vec<u8>)>) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/web.tgz", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for ((length, sent), stream) in answers.into_iter().zip(listener.incoming()) {
            let mut stream = stream.unwrap();
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n")
                .unwrap();
            stream.write_all(&sent).unwrap();
        }
    });
    url
}

#[test]
fn a_cut_transfer_is_repeated_and_a_huge_one_is_not_begun() {
    let archive = chart("1.0.0");
    let fetch = |answers| {
        let server = Mocked::start();
        server.answer("/index.yaml", body(index(&announcing(answers), &archive)));
        Machine::new().fetcher().chart(&server.url(), "web", "").map(|it| it.version)
    };
    assert_eq!(
        fetch(vec![(archive.len(), archive[..20].to_vec()), (archive.len(), archive.clone())]).unwrap(),
        "1.0.0"
    );
    assert_eq!(fetch(vec![(300 << 20, Vec::new())]).unwrap_err().to_string(), "it is larger than 256 MiB");
}

#[test]
fn a_wrong_digest_is_refused_and_a_damaged_cache_is_mended() {
    let (machine, server, archive) = (Machine::new(), Mocked::start(), chart("1.0.0"));
    server.answer("/index.yaml", body(index("web.tgz", &archive)));
    server.answer_once("/web.tgz", body(&archive[..20])).answer("/web.tgz", body(archive.clone()));
    assert!(matches!(machine.fetcher().chart(&server.url(), "web", ""), Err(Error::Digest { .. })));
    machine.write(&format!("cache/sha256/{}", archive::digest(&archive)), "damaged");
    assert_eq!(machine.offline().chart(&server.url(), "web", "").unwrap_err(), Error::Offline);
    assert!(machine.fetcher().chart(&server.url(), "web", "").is_ok());
}

#[test]
fn credentials_reach_neither_a_redirects_target_nor_an_archives_host_nor_a_mirror() {
    let (mut machine, own, other) = (Machine::new(), Mocked::start(), serving(chart("1.0.0")));
    let redirect =
        ResponseTemplate::new(302).insert_header("location", format!("{}/index.yaml", other.url()));
    own.answer("/moved/index.yaml", redirect.clone()).answer("/moved/web.tgz", ResponseTemplate::new(404));
    own.answer("/index.yaml", body(index(&format!("{}/web.tgz", other.url()), &chart("1.0.0"))));
    let url = own.url().replace("//", &format!("//me:{PASSWORD}@"));
    machine.fetcher().chart(&url, "web", "").unwrap();
    machine.fetcher().chart(&format!("{url}/moved"), "web", "").unwrap();
    assert!(own.requests().iter().all(|it| it.headers.contains_key("authorization")));
    machine.settings.mirrors.push((own.url(), other.url()));
    machine.fetcher().chart(&url, "web", "").unwrap();
    assert_eq!((own.requests().len(), other.requests().len()), (2, 3));
    other.assert_got_no_credentials();
}

#[test]
fn one_run_asks_once_and_several_share_the_cache() {
    let (machine, server) = (Machine::new(), serving(chart("1.0.0")));
    let (fetcher, url) = (machine.fetcher(), server.url());
    in_parallel(&[(); 16], |()| fetcher.chart(&url, "web", "").unwrap());
    assert_eq!(server.requests().len(), 2);
    let empty = Machine::new();
    in_parallel(&[(); 16], |()| empty.fetcher().chart(&url, "web", "").unwrap());
    assert_eq!(archive::read_folder(&empty.path("cache")).unwrap().len(), 3);
}

#[test]
fn it_works_inside_a_runtime() {
    let server = serving(chart("1.0.0"));
    let fetch = async { Machine::new().fetcher().chart(&server.url(), "web", "1.x") };
    assert!(tokio::runtime::Runtime::new().unwrap().block_on(fetch).is_ok());
}

#[test]
fn an_archive_that_escapes_or_unpacks_to_too_much_is_refused() {
    let refusal = |name: &str, target: &str, size: usize| {
        let mut header = tar::Header::new_gnu();
        // The library would refuse to write these names.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(if target.is_empty() {
            tar::EntryType::Regular
        } else {
            tar::EntryType::Symlink
        });
        header.set_size(size as u64);
        header.set_cksum();
        let mut archive =
            tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
        archive.append(&header, vec![0; size].as_slice()).unwrap();
        let server = serving(archive.into_inner().unwrap().finish().unwrap());
        Machine::new().fetcher().chart(&server.url(), "web", "").unwrap_err().to_string()
    };
    for (name, target) in [("web/../../a", ""), ("/web/a", ""), ("web/a", "../../b"), ("web/a", "/b")] {
        assert_eq!(
            refusal(name, target, 0),
            format!("its archive is refused: {name} leads out of its folder")
        );
    }
    assert_eq!(refusal("web/a", "", 101 << 20), "its archive is refused: it unpacks to more than 100 MiB");
}
