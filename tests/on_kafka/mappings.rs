//! Documents in a chain's own shape, at the gateway's webhook and on the chain's own topic.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rdkafka::admin::{AdminOptions, NewTopic, TopicReplication};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::harness::*;

const SECRET: &str = "hunter2-hunter2-hunter2";
/// A till's own shape. This mapping does not know that some tills write `covers` for `guests`.
const TILL: &str = r#"
def spin: spin;
if .kind == "ping" then empty
elif .kind == "spin" then spin
else {type: "join", restaurant_id: .site, party_id: .ticket, size: .guests, name: .name} end
"#;

/// Writes a mapping for each of some sources of `bistro`, and the file that lists them, and returns that file's path.
/// Each has a webhook, and a topic of its own name.
fn write_sources(deployment: &Deployment, sources: &[(&str, &str)]) -> String {
    let mut list = String::new();
    for (name, mapping) in sources {
        fs::write(deployment.path(&format!("{name}.jq")), mapping).unwrap();
        let topic = deployment.topic(name);
        list += &format!("[sources.{name}]\nchain = 'bistro'\nmapping = '{name}.jq'\ntopic = '{topic}'\n");
        list += &format!("webhook = {{scheme = 'hmac-sha256', header = 'X-Signature', secret = '{SECRET}'}}\n");
    }
    let path = deployment.path("sources.toml");
    fs::write(&path, list).unwrap();
    path.display().to_string()
}

fn post_signed(gateway: &Gateway, source: &str, secret: &str, document: &Value) -> Reply {
    let body = document.to_string();
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(&body);
    let signature = hex::encode(mac.finalize().into_bytes());
    gateway.post(&format!("/webhooks/chains/{source}")).header("X-Signature", signature).body(body).fetch()
}

fn ticket(id: &str) -> Value {
    json!({"site": "soho", "ticket": id, "guests": 2})
}

fn create_topic(deployment: &Deployment, name: &str) {
    let name = deployment.topic(name);
    let topic = NewTopic::new(&name, deployment.partitions, TopicReplication::Fixed(1));
    block_on(deployment.admin().create_topics([&topic], &AdminOptions::new())).unwrap().remove(0).unwrap();
}

#[test]
fn a_webhook_takes_signed_documents_while_the_processor_is_down() {
    let deployment = Deployment::new(2);
    let sources = write_sources(&deployment, &[("till", TILL)]);
    let gateway = deployment.gateway(&["--sources", &sources]);
    let post = |document: &Value| post_signed(&gateway, "till", SECRET, document).ok();
    deployment.publish("restaurant-events", &one_table(300));

    assert_eq!(post_signed(&gateway, "till", "guess", &ticket("eve")).problem(), "403 bad_signature");
    assert_eq!(post_signed(&gateway, "other", SECRET, &ticket("eve")).problem(), "403 bad_signature");
    assert_eq!(gateway.post("/webhooks/chains/till").json(&ticket("eve")).fetch().problem(), "403 bad_signature");
    assert_eq!(post(&json!({"kind": "ping"})), json!({"result": "skipped", "events": 0}));
    assert_eq!(post(&json!({"kind": "spin"}))["result"], "dead_lettered");
    assert_eq!(post(&json!({"site": "cantina/1", "ticket": "eve", "guests": 2}))["result"], "dead_lettered");
    for id in ["ana", "ana", "ben"] {
        assert_eq!(post(&ticket(id)), json!({"result": "mapped", "events": 1}));
    }
    assert_eq!(deployment.tail("restaurant-events").len(), 4);
    for (result, count) in [("mapped", 3.0), ("skipped", 1.0), ("dead_lettered", 2.0)] {
        let series = format!(r#"maitred_source_documents_total{{source="till",result="{result}"}}"#);
        assert_eq!(gateway.process.metric(&series), count);
    }

    let _worker = deployment.worker("a", &[]).ready();
    deployment.await_caught_up();
    assert_eq!(summarize(&deployment.outcomes(4)), ["configured", "queued ana", "offered ana T1", "queued ben"]);
    deployment.audit();
}

#[test]
fn a_document_that_does_not_map_is_kept_and_goes_through_the_mended_mapping() {
    let deployment = Deployment::new(2);
    let sources = write_sources(&deployment, &[("till", TILL)]);
    let _worker = deployment.worker("a", &[]).ready();
    let gateway = deployment.gateway(&["--sources", &sources, "--log-level", "trace"]);
    gateway.send(&[one_table(300)]);

    let document = json!({"site": "soho", "ticket": "ana", "covers": 2, "name": "Ana Quist"});
    let receipt = post_signed(&gateway, "till", SECRET, &document).ok();
    assert_eq!(receipt, json!({"result": "dead_lettered", "events": 0, "detail": "size is missing"}));
    let listed = deployment.output(&["dead-letters", "--cause", "unmapped"]);
    assert!(listed.contains("till") && listed.contains("size is missing"), "{listed}");
    assert_eq!(deployment.tail("dead-letters")[0]["value"], document.to_string());
    assert!(!gateway.process.log().contains("Quist") && !gateway.process.log().contains(SECRET));

    let resend = ["dead-letters", "--cause", "unmapped", "--resend", "--sources", &sources];
    assert!(deployment.error_output(&resend[..4]).contains("give --sources"));
    assert!(deployment.error_output(&resend).contains("is not sent again: size is missing"));
    write_sources(&deployment, &[("till", &TILL.replace(".guests", "(.guests // .covers)"))]);
    assert!(deployment.output(&resend).contains("sent 1 event"));
    deployment.await_caught_up();
    assert_eq!(summarize(&deployment.outcomes(3)), ["configured", "queued ana", "offered ana T1"]);
}

#[test]
fn a_document_for_a_restaurant_that_is_not_there_yet_is_kept() {
    let deployment = Deployment::new(2);
    let sources = write_sources(&deployment, &[("till", TILL)]);
    let _worker = deployment.worker("a", &[]).ready();
    let gateway = deployment.gateway(&["--sources", &sources]);
    post_signed(&gateway, "till", SECRET, &ticket("ana")).ok();
    gateway.send(&[one_table(300)]);
    assert!(deployment.output(&["dead-letters", "--cause", "unknown_venue", "--resend"]).contains("sent 1 event"));
    deployment.await_caught_up();
    assert_eq!(summarize(&deployment.outcomes(3)), ["configured", "queued ana", "offered ana T1"]);
    deployment.audit();
}

#[test]
fn a_mapping_that_does_not_compile_stops_a_service_at_its_start() {
    let deployment = Deployment::without_topics(&Broker::shared(), 1);
    let sources = write_sources(&deployment, &[("till", "{\n  size: .guests |\n}")]);
    fs::write(deployment.path("keys.toml"), deployment.output(&["key", "bistro"])).unwrap();
    let keys = deployment.path("keys.toml").display().to_string();
    for command in [&["connect"][..], &["gateway", "--keys", &keys][..]] {
        let error = deployment.error_output(&[command, &["--sources", &sources][..]].concat());
        assert!(error.contains("till.jq: line 3: expected term"), "{error}");
    }
}

#[test]
fn a_chains_own_topic_loses_nothing_and_keeps_its_order_through_a_kill() {
    const TICKETS: usize = 3000;
    let deployment = Deployment::new(2);
    // Of the other two sources, one has no topic, and the other's mapping loops.
    let sources = write_sources(&deployment, &[("till", TILL), ("missing", TILL), ("slow", TILL)]);
    for name in ["till", "slow"] {
        create_topic(&deployment, name);
    }
    deployment.produce("slow", Some(0), None, Some(br#"{"kind": "spin"}"#.as_slice()));
    let uncommitted = deployment.open_transaction("till");
    uncommitted.abort_transaction(Duration::from_secs(60)).unwrap();

    // Each restaurant's tickets are on one partition, in the order of their numbers.
    let producer: BaseProducer = deployment.client().set("enable.idempotence", "true").create().unwrap();
    let topic = deployment.topic("till");
    let write = |numbers: std::ops::Range<usize>| {
        for number in numbers {
            let site = format!("r{}", number % 10);
            let document = json!({"site": site, "ticket": number, "guests": 2}).to_string();
            producer.send(BaseRecord::to(&topic).key(&site).payload(&document)).unwrap();
        }
        producer.flush(Duration::from_secs(60)).unwrap();
    };
    write(0..TICKETS / 2);
    let mut first = deployment.service(&["connect", "--sources", &sources]);
    first.await_log("serving metrics");
    wait_until("the first events", || first.metric(r#"maitred_source_events_total{source="till"}"#) > 0.0);
    first.kill();
    write(TICKETS / 2..TICKETS);
    deployment.produce("till", Some(0), None, Some(b"not JSON"));
    let mut second = deployment.service(&["connect", "--sources", &sources]);

    // The processor would drop each event whose id it has seen, and so does this.
    let events = wait_for("every event", || {
        let mut seen = HashSet::new();
        let mut events = deployment.tail("restaurant-events");
        events.retain(|event| seen.insert(event["event_id"].to_string()));
        (events.len() >= TICKETS).then_some(events)
    });
    assert_eq!(events.len(), TICKETS);
    for site in 0..10 {
        let own = events.iter().filter(|event| event["restaurant_id"] == format!("bistro/r{site}"));
        let numbers = Vec::from_iter(own.map(|event| event["party_id"].as_str().unwrap().parse::<usize>().unwrap()));
        assert_eq!(numbers, Vec::from_iter((site..TICKETS).step_by(10)));
    }
    let letters = wait_for("both dead letters", || {
        let letters = deployment.tail("dead-letters");
        ["till", "slow"].iter().all(|source| letters.iter().any(|letter| letter["key"] == *source)).then_some(letters)
    });
    assert!(letters.iter().all(|letter| letter["key"] == "slow" || letter["value"] == "not JSON"), "{letters:?}");
    second.await_log(&format!("the topic {} does not exist", deployment.topic("missing")));

    // After a clean stop the offsets are committed, so the next reader maps only what is new.
    second.await_metric(r#"maitred_source_documents_total{source="till",result="dead_lettered"}"#, 1);
    second.stop();
    let written = deployment.tail("restaurant-events").len();
    write(TICKETS..TICKETS + 10);
    let _third = deployment.service(&["connect", "--sources", &sources]);
    let new_events = |events: &[Value]| {
        events.iter().filter(|event| event["party_id"].as_str().unwrap().parse::<usize>().unwrap() >= TICKETS).count()
    };
    let events =
        wait_for("the new events", || Some(deployment.tail("restaurant-events")).filter(|all| new_events(all) == 10));
    assert_eq!(events.len(), written + 10);
}

/// A reservation as the chain's own system has it.
#[derive(Clone)]
struct Booking {
    restaurant: &'static str,
    id: usize,
    size: u32,
    starts_at: Timestamp,
    is_cancelled: bool,
    /// How often it has been edited.
    sequence: u32,
}

impl Booking {
    /// Returns the whole reservation in Tock's shape, as it is sent after an edit.
    fn snapshot(&self, edited_at: Timestamp) -> Value {
        json!({
            "id": self.id.to_string(),
            "sequenceId": self.sequence,
            "partyState": if self.is_cancelled { "CANCELLED" } else { "EXPECTED" },
            "isCancelled": self.is_cancelled,
            "partySize": self.size,
            "serviceDateTimestamp": self.starts_at.as_millisecond().to_string(),
            "lastUpdatedTimestamp": edited_at.as_millisecond().to_string(),
            "business": {"id": "501", "domainName": self.restaurant, "timeZone": "UTC"},
            "dinerPatron": {"firstName": "Guest", "lastName": self.id.to_string()},
        })
    }
}

const RESTAURANTS: [&str; 3] = ["soho", "quay", "hill"];

/// Simulates the past day at a chain, whose guests make, change and cancel bookings for the evening that begins at
/// `opening`. Returns the bookings as they end up, and the snapshots in the order in which they arrive. A tenth of
/// those come late or twice.
fn simulate_day(opening: Timestamp, rng: &mut SmallRng) -> (Vec<Booking>, Vec<Value>) {
    const EDITS: i64 = 600;
    let dawn = Timestamp::now() - SignedDuration::from_hours(24);
    let mut bookings: Vec<Booking> = Vec::new();
    let mut arrivals = Vec::new();
    for edit in 0..EDITS {
        let starts_at = opening + SignedDuration::from_mins(15 * rng.random_range(0..20_i64));
        let size = rng.random_range(1..=6);
        let mut index = rng.random_range(0..=bookings.len());
        if index == bookings.len() || bookings[index].is_cancelled || rng.random_ratio(1, 3) {
            index = bookings.len();
            let restaurant = RESTAURANTS[index % RESTAURANTS.len()];
            bookings.push(Booking {
                restaurant,
                id: 70_000 + index,
                size,
                starts_at,
                is_cancelled: false,
                sequence: 0,
            });
        } else {
            let booking = &mut bookings[index];
            booking.sequence += 1;
            match rng.random_range(0..5) {
                0 => booking.is_cancelled = true,
                1 | 2 => booking.size = size,
                _ => booking.starts_at = starts_at,
            }
        }
        let snapshot = bookings[index].snapshot(dawn + SignedDuration::from_mins(2 * edit));
        let late = edit + rng.random_range(1..EDITS);
        match rng.random_range(0..20) {
            0 => arrivals.push((late, snapshot)),
            1 => arrivals.extend([(edit, snapshot.clone()), (late, snapshot)]),
            _ => arrivals.push((edit, snapshot)),
        }
    }
    arrivals.sort_by_key(|(turn, _)| *turn);
    (bookings, arrivals.into_iter().map(|(_, snapshot)| snapshot).collect())
}

#[test]
fn a_day_of_late_and_repeated_snapshots_ends_in_the_chains_own_diary_though_a_worker_is_killed() {
    let day = TimeZone::UTC.to_datetime(Timestamp::now() + SignedDuration::from_hours(72)).date();
    let opening: Timestamp = format!("{day}T17:00:00Z").parse().unwrap();
    let (bookings, snapshots) = simulate_day(opening, &mut SmallRng::seed_from_u64(1));

    let deployment = Deployment::new(4);
    let tock = fs::read_to_string(project_path("examples/mappings/tock.jq")).unwrap();
    let sources = write_sources(&deployment, &[("tock", &tock)]);
    let mut doomed = deployment.worker("a", &[]).ready();
    let mut successor = None;
    let gateway = deployment.gateway(&["--sources", &sources]);
    let tables = Vec::from_iter((1..=20).map(|number| json!({"id": format!("T{number}"), "capacity": 6})));
    let floor = |name| json!({"restaurant_id": format!("bistro/{name}"), "timezone": "UTC", "tables": tables});
    gateway.send(&RESTAURANTS.map(|name| event("configure", floor(name))));

    for (number, snapshot) in snapshots.iter().enumerate() {
        if number == snapshots.len() / 2 {
            doomed.kill();
            successor = Some(deployment.worker("b", &[]));
        }
        assert_eq!(post_signed(&gateway, "tock", SECRET, snapshot).ok(), json!({"result": "mapped", "events": 1}));
    }
    let _successor = successor.unwrap().ready();
    deployment.audit();

    // The gateway answers this only once its copy has all that came before it for the restaurant.
    gateway.send(&RESTAURANTS.map(|name| event("pause", json!({"restaurant_id": format!("bistro/{name}")}))));
    for restaurant in RESTAURANTS {
        let own = bookings.iter().filter(|booking| booking.restaurant == restaurant && !booking.is_cancelled);
        let own = BTreeMap::from_iter(own.map(|it| (it.id.to_string(), (u64::from(it.size), it.starts_at))));
        let diary = gateway.read(&format!("/v1/restaurants/bistro%2F{restaurant}/reservations?date={day}")).ok();
        let diary = diary.as_array().unwrap();
        let entry = |party: &Value| {
            let id = party["party_id"].as_str().unwrap().to_owned();
            (id, (party["size"].as_u64().unwrap(), time_of(&party["since"])))
        };
        assert!(own.len() > 30);
        assert_eq!(diary.len(), own.len());
        assert_eq!(BTreeMap::from_iter(diary.iter().map(entry)), own);
    }
    assert!(deployment.tail("dead-letters").is_empty());
}
