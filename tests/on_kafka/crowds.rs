//! The gateway's limits on the public: many guests behind one address, and clients that take more than their share.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::*;

const HOLDS: &str = "/v1/cinemas/lumen%2Fquay/shows/s/holds";

#[test]
fn a_client_that_drops_its_cookie_holds_a_third_of_a_show_and_every_hold_can_be_paid() {
    let deployment = Deployment::new(1);
    let _cinema_worker = deployment.cinema_worker(&[]).ready();
    let gateway = deployment.gateway(&["--payment-provider", "test", "--proxies", "1"]);
    let mut on_sale = premiere("EUR", 600);
    on_sale[0]["screens"][0]["rows"][0]["seats"] = 200.into();
    gateway.send(&on_sale);
    let post_from =
        |address: &str, path: &str, body| gateway.public_post(path, body).header("X-Forwarded-For", address).fetch();

    // No request sends a cookie, so only the address ties these holds together.
    let links =
        Vec::from_iter((0..33).map(|_| post_from("192.0.2.1", HOLDS, json!({"quantity": 2})).ok()["link"].clone()));
    assert_eq!(post_from("192.0.2.1", HOLDS, json!({"quantity": 2})).problem(), "409 client_share");
    post_from("192.0.2.2", HOLDS, json!({"quantity": 2})).ok();

    // An address that is over its rate can still pay for what it holds.
    wait_until("the address to use up its rate", || {
        post_from("192.0.2.1", HOLDS, json!({"quantity": 2})).status == 429
    });
    for link in &links {
        post_from("192.0.2.1", &format!("/v1/bookings/{}/pay", token_in(link)), json!({"method": "card"})).ok();
    }
    assert!(!deployment.output(&["tail", "cinema-events"]).contains("192.0.2."), "no address is stored");
}

#[test]
fn a_proxy_that_was_not_declared_is_noticed_and_not_believed() {
    let deployment = Deployment::new(1);
    let gateway = deployment.gateway(&["--client-rate", "5"]);
    gateway.get("/v1/cities").fetch().ok();
    assert!(!gateway.process.log().contains("--proxies"));
    wait_until("the one address's limit", || {
        gateway.get("/v1/cities").header("X-Forwarded-For", format!("192.0.2.{}", rand::random::<u8>())).fetch().status
            == 429
    });
    gateway.process.await_log("--proxies");
    assert!(gateway.process.metric(r#"maitred_public_requests_total{via="undeclared_proxy"}"#) >= 5.0);
}

#[test]
fn silent_and_half_sent_connections_are_closed_and_shut_nobody_out() {
    let mut deployment = Deployment::new(1);
    deployment.file_limits = Some("100:400");
    let gateway = deployment.gateway(&[]);

    // The gateway raises its soft limit on open files to the hard one.
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", gateway.process.id())).unwrap();
    let files = limits.lines().find(|line| line.starts_with("Max open files")).unwrap();
    assert_eq!(Vec::from_iter(files.split_whitespace())[3..5], ["400", "400"]);

    // More connections than that limit stall, some of them at the metrics address.
    let partial_requests =
        ["", "GET /v1/cit", "POST /v1/doors/x/join HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{"];
    let open = |number: usize| {
        let address =
            if number % 10 == 9 { gateway.process.metrics_address() } else { gateway.url.replace("http://", "") };
        let mut stream = TcpStream::connect(address).unwrap();
        stream.write_all(partial_requests[number % 3].as_bytes()).unwrap();
        stream
    };
    let crowd = Vec::from_iter((0..450).map(open));
    assert!(gateway.process.get("/healthz").starts_with("HTTP/1.0 200"));
    gateway.get("/v1/cities").fetch().ok();

    // The gateway closes every one of them.
    for mut stream in crowd {
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let ended = stream.read_to_end(&mut Vec::new());
        assert!(ended.err().is_none_or(|error| error.kind() == std::io::ErrorKind::ConnectionReset));
    }
}

#[test]
fn a_viewer_gets_the_whole_map_or_only_its_changes() {
    let deployment = Deployment::new(1);
    let _cinema_worker = deployment.cinema_worker(&[]).ready();
    let gateway = deployment.gateway(&[]);
    gateway.send(&premiere("EUR", 600));
    let follow = |query: &str| gateway.get(&format!("{}{query}", HOLDS.trim_end_matches("/holds"))).stream_events();
    let (mut whole, mut changes) = (follow(""), follow("?changes=true"));
    let first = whole.next().unwrap();
    assert_eq!((&first["show"]["seats_left"], &first), (&json!(1000), &changes.next().unwrap()));

    gateway.send(&[hold("a", &["A2", "A900"])]);
    assert_eq!(changes.next().unwrap(), json!({"taken": ["A2", "A900"], "freed": [], "seats_left": 998}));
    // One who comes just after a change may first be sent the map that the others have, and then catches up.
    let is_current = |event: Value| event["seats_left"] == 998 || event["show"]["seats_left"] == 998;
    assert!(follow("?changes=true").any(is_current));
    assert_eq!(whole.next().unwrap()["rows"][0][899]["taken"], true);
    gateway.send(&[cancel("a")]);
    assert_eq!(changes.next().unwrap(), json!({"taken": [], "freed": ["A2", "A900"], "seats_left": 1000}));
    assert_eq!(whole.next().unwrap(), first);

    // Whatever else changes comes as a whole map.
    gateway.send(&[cinema_event("amend", json!({"max_seats": 4}))]);
    assert_eq!([changes.next().unwrap()["max_seats"].clone(), whole.next().unwrap()["max_seats"].clone()], [4, 4]);
    gateway.send(&[cinema_event("cancel_show", json!({"show_id": "s"}))]);
    assert_eq!(changes.next().unwrap()["show"]["state"], "cancelled");
    let missing = gateway.get("/v1/cinemas/lumen%2Fquay/shows/none").header("Accept", "text/event-stream");
    assert_eq!(missing.fetch().problem(), "404 unknown_show");
}
