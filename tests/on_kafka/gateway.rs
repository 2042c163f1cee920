//! The gateway's HTTP API: events, reads, retries, links, permissions and limits.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::*;

const SOHO: &str = "/v1/restaurants/bistro%2Fsoho";
const SHOW: &str = "/v1/cinemas/lumen%2Fquay/shows/s";

/// Returns the path at which the public joins the line of `bistro/soho`.
fn door_path(gateway: &Gateway) -> String {
    format!("/v1/doors/{}", token_in(&gateway.read(SOHO).ok()["join_link"]))
}

#[test]
fn an_event_is_answered_with_its_outcome_and_a_read_then_shows_it() {
    let deployment = Deployment::new(3);
    let _worker = deployment.worker("a", &[]).ready();
    let mut gateway = deployment.gateway(&["--log-level", "trace"]);

    // A single event gets its outcome, or its refusal as a problem.
    assert_eq!(gateway.event(&join("ana")).fetch().problem(), "404 unknown_restaurant");
    gateway.send(&[one_table(300)]);
    assert_eq!(summarize([&gateway.event(&join("ana")).fetch().ok()]), ["queued ana"]);
    assert_eq!(gateway.read(&format!("{SOHO}/floor")).ok()[0]["party"]["party_id"], "ana");
    let refused = gateway.event(&join("ana")).fetch();
    assert_eq!(refused.problem(), "409 party_already_active");
    assert_eq!(refused.body["outcome"]["party_id"], "ana");

    // A malformed event refuses its whole batch. Otherwise each event has a status of its own.
    let batch = |events: Value| gateway.post("/v1/batches").bearer_auth(&gateway.bistro_key).json(&events).fetch();
    let malformed = batch(json!([join("ben"), event("join", json!({"party_id": "cy"}))]));
    assert_eq!(malformed.problem(), "400 invalid_field");
    assert_eq!(malformed.body["detail"], "event 2: size is missing");
    let soon = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(8)).to_string();
    let booking = event("reserve", json!({"party_id": "dee", "size": 2, "starts_at": soon}));
    let entries = batch(json!([join("ben"), join("ben"), event("tick", json!({})), booking])).ok();
    assert_eq!(Vec::from_iter(entries.as_array().unwrap().iter().map(|entry| &entry["status"])), [200, 409, 200, 200]);

    // The reads show what those events did.
    let line = gateway.read(&format!("{SOHO}/line")).ok();
    assert_eq!([&line["waiting"][0]["party_id"], &line["notified"][0]["table_id"]], ["ben", "T1"]);
    let quote = gateway.read(&format!("{SOHO}/quote?size=2")).ok();
    assert_eq!(quote["position"], 2);
    assert!(quote["quote"]["wait_seconds"].as_i64() > line["waiting"][0]["quote"]["wait_seconds"].as_i64());
    assert_eq!(gateway.read(&format!("{SOHO}/reservations")).ok()[0]["party_id"], "dee");
    assert_eq!(
        gateway.read(&next_year(&format!("{SOHO}/availability?size=2&date=YYYY-03-05"))).ok().as_array().unwrap().len(),
        96
    );
    for (path, problem) in [
        (format!("{SOHO}/quote?size=3"), "422 party_too_large"),
        (format!("{SOHO}/quote?size=many"), "400 bad_request"),
        (format!("{SOHO}/availability?size=2&date=-9999-01-01"), "400 invalid_field"),
        ("/v1/restaurants/bistro%2Fnowhere".into(), "404 unknown_restaurant"),
        ("/v1/events".into(), "405 method_not_allowed"),
        ("/v2".into(), "404 not_found"),
    ] {
        assert_eq!(gateway.read(&path).problem(), problem, "{path}");
    }
    assert!(!gateway.read(SOHO).ok().to_string().contains("5550143"));
    assert_eq!(gateway.process.metric(r#"maitred_http_requests_total{route="/v1/events",status="409"}"#), 1.0);

    // The OpenAPI document is valid.
    let document = deployment.path("openapi.json");
    std::fs::write(&document, gateway.get("/openapi.json").fetch().ok().to_string()).unwrap();
    output_of(Command::new(project_path("tests/python")).args(["-m", "openapi_spec_validator"]).arg(document));

    // An open stream does not keep the gateway from stopping, and its log has no secret.
    let _open = gateway.get(SOHO).bearer_auth(&gateway.bistro_key).stream_events();
    gateway.process.stop();
    assert!(["5550143", "hunter2", &gateway.bistro_key].iter().all(|secret| !gateway.process.log().contains(secret)));
    deployment.audit();
}

#[test]
fn a_retry_gets_the_first_answer_from_any_gateway_and_two_agree_after_one_restarts() {
    let deployment = Deployment::new(2);
    let mut impatient = deployment.gateway(&["--answer-ms", "2000"]);
    let other = deployment.gateway(&[]);

    // With no worker yet, the gateway gives up waiting, and says where the outcome will be.
    let floor = one_table(300);
    let accepted = wait_for("the event to be written", || {
        Some(impatient.event(&floor).fetch()).filter(|reply| reply.status != 503)
    });
    let location = accepted.headers["location"].to_str().unwrap();
    assert_eq!(accepted.status, 202);
    assert_eq!(other.read(location).status, 202);
    let _worker = deployment.worker("a", &[]).ready();
    wait_until("the outcome", || other.read(location).body["type"] == "configured");
    assert_eq!(other.get(location).bearer_auth(&other.lumen_key).fetch().status, 202, "another chain learns nothing");

    // Retries get their first responses, from a gateway that was running then and from one that was not.
    let join_with_key =
        |gateway: &Gateway, key: &str, party| gateway.event(&join(party)).header("Idempotency-Key", key).fetch();
    let first = [join_with_key(&other, "one", "ana"), join_with_key(&other, "two", "ana")]
        .map(|reply| (reply.status, reply.body));
    let guest = other.public_post(&format!("{}/join", door_path(&other)), json!({"size": 2})).fetch().ok();
    impatient.process.kill();
    other.send(&[event("cancel", json!({"party_id": "ana"}))]);
    let restarted = deployment.gateway(&["--public-url", &other.url]);
    for gateway in [&restarted, &other] {
        assert_eq!(
            [join_with_key(gateway, "one", "ana"), join_with_key(gateway, "two", "ana")]
                .map(|reply| (reply.status, reply.body)),
            first
        );
        assert_eq!(join_with_key(gateway, "one", "ben").problem(), "422 key_reused");
        assert_eq!(
            gateway.get(&format!("/v1/visits/{}", token_in(&guest["link"]))).fetch().ok()["party"]["stage"],
            "notified"
        );
    }
    wait_until("both to show the same", || restarted.read(SOHO).ok() == other.read(SOHO).ok());
    assert_eq!(deployment.outcomes(7).len(), 7, "no retry has had an effect");
    deployment.audit();
}

#[test]
fn a_key_is_for_one_request_and_a_refusal_that_asks_for_a_retry_is_not_kept() {
    let deployment = Deployment::new(1);
    let _workers = [deployment.worker("a", &[]).ready(), deployment.cinema_worker(&[]).ready()];
    let gateway = deployment.gateway(&["--max-answers", "10000", "--chain-rate", "100000"]);
    let booking = event(
        "reserve",
        json!({"event_id": "mine", "party_id": 7, "size": 2, "starts_at": next_year("YYYY-03-05T19:00Z")}),
    );
    let submit = |event: &Value| gateway.event(event).header("Idempotency-Key", "k").fetch();
    assert_eq!(submit(&booking).problem(), "404 unknown_restaurant");
    gateway.send(&[one_table(300)]);
    let reserved = submit(&booking).ok();
    assert_eq!(reserved["type"], "reserved");
    assert_eq!(submit(&event("cancel_reservation", json!({"party_id": 7}))).problem(), "422 key_reused");

    let mut ana = join("ana");
    gateway.send(&[ana.clone()]);
    ana["size"] = 1.into();
    assert_eq!(gateway.event(&ana).fetch().problem(), "422 key_reused", "an event's own id is a key too");

    // Another chain gets more outcomes than the gateway has room for, which must not push this chain's out.
    gateway.send(&premiere("EUR", 600));
    for _ in 0..11 {
        let batch = Vec::from_iter((0..1000).map(|_| cancel("nobody")));
        gateway.post("/v1/batches").bearer_auth(&gateway.lumen_key).json(&batch).fetch().ok();
    }
    assert_eq!([submit(&booking).ok(), gateway.read("/v1/outcomes/mine").ok()], [reserved.clone(), reserved]);
    assert_eq!(gateway.get("/v1/outcomes/mine").bearer_auth(&gateway.lumen_key).fetch().problem(), "404 unknown_event");
}

#[test]
fn a_reservations_link_follows_its_booking_and_ends_with_a_corrected_phone() {
    let deployment = Deployment::new(1);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    let _worker = deployment.worker("a", &[]).ready();
    let gateway = deployment.gateway(&[]);
    let _sender = provider.webhook_sender(&deployment, &["--public-url", &gateway.url, "--link-secret", LINK_SECRET]);
    gateway.send(&[one_table(300)]);

    // This sends an event about reservation 7, and returns the path of the link in the text that follows.
    let link_after = |kind, name: &str, phone: &str, time: &str| {
        let starts_at = next_year(&format!("YYYY-03-05T{time}Z"));
        gateway.send(&[event(
            kind,
            json!({"party_id": 7, "size": 2, "name": name, "phone": phone, "starts_at": starts_at}),
        )]);
        let is_this_text = |to: &str, body: &str| to == phone && body.contains(time) && body.contains("/v/");
        let text = wait_for("the text", || provider.delivered(0).into_iter().find(|it| is_this_text(&it.to, &it.body)));
        let (_, from_token_on) = text.body.split_once("/v/").unwrap();
        format!("/v1/visits/{}", &from_token_on[..22])
    };
    let name_shown_by = |link: &String| gateway.get(link).fetch().body["party"]["name"].clone();

    // A link dies with its reservation, even if the id is used again.
    let first = link_after("reserve", "Ana", "+12025550143", "19:00");
    gateway.send(&[event("cancel_reservation", json!({"party_id": 7}))]);
    let second = link_after("reserve", "Ben", "+12025550144", "19:00");
    assert_eq!([&first, &second].map(name_shown_by), [Value::Null, "Ben".into()]);
    assert_eq!(gateway.public_post(&format!("{first}/cancel"), json!({})).fetch().problem(), "404 unknown_link");

    // A new time keeps the link, and a new phone number replaces it.
    assert_eq!(link_after("change_reservation", "Ben", "+12025550144", "20:00"), second);
    let corrected = link_after("change_reservation", "Ben", "+12025550145", "20:00");
    assert_eq!([&second, &corrected].map(name_shown_by), [Value::Null, "Ben".into()]);
}

#[test]
fn no_stream_shows_a_party_notified_while_its_table_is_free() {
    let deployment = Deployment::new(1);
    let _worker = deployment.worker("a", &[]).ready();
    let gateway = deployment.gateway(&[]);
    gateway.send(&[one_table(300)]);
    let mut states = gateway.get(SOHO).bearer_auth(&gateway.host_key).stream_events();
    for party in (0..15).map(|number| format!("p{number}")) {
        gateway.send(&[join(&party)]);
        let offered = states.by_ref().find(|state| {
            assert_eq!(state["line"]["notified"][0]["party_id"], state["floor"][0]["party"]["party_id"]);
            state["floor"][0]["party"]["party_id"] == *party
        });
        assert_eq!(offered.unwrap()["floor"][0]["state"], "held");
        gateway.send(&[event("cancel", json!({"party_id": party}))]);
    }
    gateway.send(&[event("remove", json!({}))]);
    assert_eq!(states.last().unwrap()["code"], "unknown_restaurant");
    gateway.process.await_metric("maitred_open_streams", 0);
}

#[test]
fn a_chain_reaches_only_its_own_and_a_host_only_the_dining_room() {
    let deployment = Deployment::new(2);
    let _workers = [deployment.worker("a", &[]).ready(), deployment.cinema_worker(&[]).ready()];
    let gateway = deployment.gateway(&[]);
    gateway.send(&[premiere("EUR", 600), vec![hold("a", &["A1"]), one_table(300)]].concat());
    let bistro = &gateway.bistro_key;
    let host = &gateway.host_key;
    let lumen = &gateway.lumen_key;
    let booking = "/v1/cinemas/lumen%2Fquay/bookings/a";
    let post = |key: &str, event: &Value| gateway.post("/v1/events").bearer_auth(key).json(event).fetch().problem();

    // A key reads only its own chain's venues.
    for path in ["", "/floor", "/line", "/quote?size=2", "/reservations", "/availability?size=2&date=2099-01-01"] {
        let read = || gateway.get(&format!("{SOHO}{path}"));
        read().bearer_auth(host).fetch().ok();
        assert_eq!(
            [read().bearer_auth(lumen), read().bearer_auth("mk_0"), read()].map(|it| it.fetch().problem()),
            ["403 other_chain", "401 no_key", "401 no_key"]
        );
    }
    assert_eq!(
        [bistro, lumen].map(|key| gateway.get("/v1/restaurants").bearer_auth(key).fetch().ok()),
        [json!(["bistro/soho"]), json!([])]
    );
    assert_eq!(gateway.get(booking).bearer_auth(lumen).fetch().ok()["tickets"][0]["seats"], json!(["A1"]));
    assert_eq!(gateway.read(booking).problem(), "403 other_chain");

    // It writes only to them too, and a host's key cannot configure a floor or reach a cinema.
    let disguised = event("cancel", json!({"party_id": "a", "cinema_id": "lumen/quay"}));
    assert_eq!([post(lumen, &join("x")), post(lumen, &disguised), post(bistro, &cancel("a"))], ["403 other_chain"; 3]);
    assert_eq!(
        [post(host, &one_table(1)), post(host, &cinema_event("cancel", json!({"cinema_id": "bistro/x"})))],
        ["403 host_key"; 2]
    );
    let mixed = gateway.post("/v1/batches").bearer_auth(bistro).json(&json!([join("x"), cancel("a")])).fetch();
    assert_eq!(mixed.problem(), "403 other_chain");

    // Two chains can use the same idempotency key.
    let same_key =
        [join("ana"), cancel("a")].map(|event| gateway.event(&event).header("Idempotency-Key", "k").fetch().ok());
    assert_eq!([&same_key[0]["type"], &same_key[1]["type"]], ["queued", "cancelled"]);
    assert_eq!(summarize(&deployment.outcomes(3)), ["configured", "queued ana", "offered ana T1"]);
}

#[test]
fn a_link_opens_one_visit_or_booking_and_the_public_sets_no_price_user_or_result() {
    let deployment = Deployment::new(1);
    let _workers = [deployment.worker("a", &[]).ready(), deployment.cinema_worker(&[]).ready()];
    let gateway = deployment.gateway(&["--payment-provider", "test"]);
    gateway.send(&[premiere("EUR", 600), vec![one_table(300)]].concat());
    let door = door_path(&gateway);
    let guest = gateway.public_post(&format!("{door}/join"), json!({"size": 2, "name": "Ana"})).fetch().ok();
    let holds = format!("{SHOW}/holds");
    let held = gateway.public_post(&holds, json!({"quantity": 10})).fetch();
    let visit = token_in(&guest["link"]);
    let booking = token_in(&held.body["link"]);
    let door_token = door.rsplit('/').next().unwrap();

    // A token opens nothing if it is altered, or is used for another kind of link.
    let forged = format!("{}{}", if visit.starts_with('A') { 'B' } else { 'A' }, &visit[1..]);
    for (kind, token) in [
        ("visits", &*forged),
        ("visits", door_token),
        ("visits", booking),
        ("doors", visit),
        ("bookings", visit),
        ("bookings", "x"),
    ] {
        assert_eq!(gateway.get(&format!("/v1/{kind}/{token}")).fetch().problem(), "404 unknown_link", "{kind} {token}");
    }

    // A link does not open a later visit that has the same party id.
    let leave = gateway.public_post(&format!("/v1/visits/{visit}/cancel"), json!({}));
    assert_eq!(leave.try_clone().unwrap().fetch().ok(), leave.fetch().ok());
    gateway.send(&[join(guest["outcome"]["party_id"].as_str().unwrap())]);
    assert_eq!(
        gateway.public_post(&format!("/v1/visits/{visit}/cancel"), json!({})).fetch().problem(),
        "404 unknown_link",
        "the id has returned"
    );

    // The cookie identifies the buyer, and a request cannot name its own user, price or result.
    let cookie = held.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    assert_eq!(
        gateway.public_post(&holds, json!({"quantity": 1})).header("Cookie", cookie).fetch().problem(),
        "409 too_many_seats"
    );
    let pay = format!("/v1/bookings/{booking}/pay");
    for (path, body) in [
        (&holds, json!({"quantity": 1, "user_id": "other"})),
        (&holds, json!({"quantity": 1, "base_price": 1})),
        (&pay, json!({"method": "x", "type": "payment_result", "result": "approved"})),
    ] {
        assert_eq!(gateway.public_post(path, body).fetch().problem(), "400 invalid_field");
    }
    assert_eq!(
        gateway.post("/v1/events").json(&cinema_event("payment_result", json!({}))).fetch().problem(),
        "401 no_key"
    );
    assert_eq!(
        gateway.post(&holds).header("Idempotency-Key", "1").json(&json!({"quantity": 1})).fetch().problem(),
        "400 invalid_field"
    );

    // The buyer pays, and can cancel only by agreeing to the refund that is due.
    let _payment_worker = deployment.service(&["payments", "--payment-provider", "test"]);
    assert_eq!(gateway.public_post(&pay, json!({"method": "card"})).fetch().ok()["amount"], 18_000);
    let paid = gateway
        .get(&format!("/v1/bookings/{booking}"))
        .stream_events()
        .find(|it| it["booking"]["state"] == "confirmed");
    assert_eq!(paid.unwrap()["booking"]["refundable"], 9_000);
    let cancel =
        |refund| gateway.public_post(&format!("/v1/bookings/{booking}/cancel"), json!({"refund": refund})).fetch();
    assert_eq!([cancel(Some(18_000)), cancel(None)].map(|it| it.problem()), ["409 refund_changed"; 2]);
    assert_eq!(gateway.get(SHOW).fetch().ok()["show"]["seats_left"], 990);
    cancel(Some(9_000)).ok();
    let shows = gateway.get("/v1/shows?city=Cork&movie=Metropolis").fetch().ok();
    assert_eq!(shows[0]["seats_left"], 1000);

    gateway.send(&[cinema_event("cancel_show", json!({"show_id": "s"}))]);
    assert_eq!(
        ["/v1/cities", "/v1/movies?city=Cork"].map(|path| gateway.get(path).fetch().ok()),
        [json!(["Cork"]), json!([])]
    );
}

#[test]
fn bodies_rates_and_streams_are_refused_beyond_their_limits() {
    let deployment = Deployment::new(1);
    let _worker = deployment.worker("a", &[]).ready();
    let limits =
        ["--client-claims", "12", "--client-rate", "10", "--chain-rate", "1", "--max-streams", "2", "--proxies", "1"];
    let gateway = deployment.gateway(&limits);
    gateway.send(&[one_table(300)]);
    let door = door_path(&gateway);
    let join_from = |address: &str, name: &str| {
        gateway
            .public_post(&format!("{door}/join"), json!({"size": 2, "name": name}))
            .header("X-Forwarded-For", address)
    };
    let batch = |count| {
        gateway
            .post("/v1/batches")
            .bearer_auth(&gateway.bistro_key)
            .json(&vec![event("tick", json!({})); count])
            .fetch()
    };

    // An event, a batch and a public request each have a limit on their size.
    let large = event("join", json!({"name": "x".repeat(1 << 20)}));
    assert_eq!(
        [gateway.event(&large).fetch(), batch(1001), join_from("192.0.2.1", &"x".repeat(17_000)).fetch()]
            .map(|it| it.problem()),
        ["413 too_large"; 3]
    );

    // Nearby IPv6 addresses count as one client. Its retry still passes, and another client is not affected.
    let first = join_from("2001:db8::1", "Ana");
    first.try_clone().unwrap().fetch().ok();
    join_from("2001:db8::2", "Ben").fetch().ok();
    let third = join_from("192.0.2.9, 2001:db8:0:3::3", "Cy").fetch();
    assert_eq!(third.problem(), "429 rate_limited");
    assert!(third.headers.contains_key("retry-after"));
    first.fetch().ok();
    join_from("192.0.2.2", "Dee").fetch().ok();

    // The public's streams are limited, and a host's is not among them.
    let streams = [gateway.get(&door).stream_events(), gateway.get(&door).stream_events()];
    assert_eq!(gateway.get(&door).header("Accept", "text/event-stream").fetch().problem(), "429 too_many_streams");
    assert!(
        gateway.get(SOHO).bearer_auth(&gateway.host_key).stream_events().next().is_some(),
        "no crowd shuts out a host"
    );
    drop(streams);
    wait_until("room for a stream", || {
        gateway.get(&door).header("Accept", "text/event-stream").send().unwrap().status() == 200
    });

    // A client and a chain each have a limit on their rate.
    wait_until("the client's limit", || gateway.get("/v1/cities").fetch().status == 429);
    batch(600).ok();
    assert_eq!(batch(1000).problem(), "429 rate_limited");
}

#[test]
fn a_gateway_does_not_start_without_keys_or_a_secret() {
    let deployment = Deployment::without_topics(&Broker::shared(), 1);
    let file = deployment.path("keys.toml");
    let start = |keys: &str| {
        std::fs::write(&file, keys).unwrap();
        deployment.error_output(&[
            "gateway",
            "--listen",
            "127.0.0.1:0",
            "--link-secret",
            "hunter2",
            "--keys",
            file.to_str().unwrap(),
        ])
    };
    assert!(deployment.error_output(&["gateway"]).contains("maitred key CHAIN"));
    for (keys, fault) in [
        ("", "it has no keys"),
        ("key = hunter2", "line 1: expected"),
        (&deployment.output(&["key", "bistro"]), "at least 32"),
    ] {
        assert!(start(keys).contains(fault), "{}", start(keys));
        assert!(!start(keys).contains("hunter2"), "{}", start(keys));
    }
}

#[test]
fn state_that_does_not_match_its_digest_is_not_shown() {
    let deployment = Deployment::new(1);
    let _worker = deployment.worker("a", &[]).ready();
    let gateway = deployment.gateway(&[]);
    gateway.send(&[one_table(300), join("ana")]);

    // Something else deletes Ana's visit, so that her table would look free.
    deployment.produce("restaurant-state", Some(0), Some("v1/bistro/soho"), None);
    gateway.send(&[join("ben")]);
    assert_eq!(gateway.read(&format!("{SOHO}/floor")).problem(), "503 unreadable_state");

    // The processor writes the visit again when it changes, and then the copy is whole.
    gateway.send(&[event("confirm", json!({"party_id": "ana"}))]);
    assert_eq!(gateway.read(&format!("{SOHO}/floor")).ok()[0]["party"]["party_id"], "ana");
}

#[test]
fn a_host_may_send_every_event_but_those_of_the_back_office() {
    let deployment = Deployment::new(1);
    let gateway = deployment.gateway(&["--answer-ms", "1"]);
    let post =
        |kind: &str| gateway.post("/v1/events").bearer_auth(&gateway.host_key).json(&event(kind, json!({}))).fetch();

    // The refusal of an unknown type lists all that there are.
    let unknown = post("dance");
    assert_eq!(unknown.problem(), "400 unknown_type");
    let detail = unknown.body["detail"].as_str().unwrap().replace(" or ", ", ");
    let kinds = Vec::from_iter(detail.split(", ").map(|words| words.rsplit(' ').next().unwrap()));
    assert!(kinds.len() >= 28, "{kinds:?}");
    let refused = Vec::from_iter(kinds.into_iter().filter(|kind| post(kind).body["code"] == "host_key"));
    assert_eq!(
        refused.join(" "),
        "configure amend sync_reservation pause resume remove send_code request_alert pay payment_result refund_deposit \
         refund_result"
    );
}

#[test]
fn pausing_a_restaurant_or_its_line_does_not_write_its_floor_again() {
    let deployment = Deployment::new(1);
    let _worker = deployment.worker("a", &[]).ready();
    let gateway = deployment.gateway(&[]);
    gateway.send(&[one_table(300)]);
    gateway.send(&["pause_line", "resume_line", "pause", "resume", "close"].map(|kind| event(kind, json!({}))));
    let floors = deployment.tail("restaurant-state").into_iter().filter(|record| record["key"] == "f0/bistro/soho");
    assert_eq!(floors.count(), 1);
}
