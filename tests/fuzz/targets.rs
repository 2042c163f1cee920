//! The parsers that are written here, as functions of any bytes. This is built into the library, where they are private.
//!
//! A target panics if it finds a fault, and otherwise returns whether its input was accepted.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::engine::changelog::{CHECKPOINT_KEY, Key};
use crate::engine::{OffsetNote, Postmark, Replica, StepId};
use crate::rules::Definition;
use crate::rules::flight::FlightVenue;
use crate::rules::hotel::Hotel;
use crate::rules::restaurant::import;
use crate::sheets::{Clock, Input, Mapping};
use crate::values::{Currency, Phone, Time};
use crate::wire::{Format, Payload, Writer};
use crate::{notification, opt_outs, payment, rule_sets};

pub struct Target {
    pub name: &'static str,
    /// Returns good inputs, from which the fuzzer begins.
    pub seeds: fn() -> Vec<Vec<u8>>,
    pub run: fn(&[u8]) -> bool,
}

pub const TARGETS: [Target; 5] = [
    Target { name: "records", seeds: published_records, run: read_record },
    Target { name: "events", seeds: stories, run: play_events },
    Target { name: "state", seeds: stored_venues, run: load_state },
    Target { name: "sheets", seeds: sheets, run: import_sheet },
    Target { name: "words", seeds: words, run: read_words },
];

const DAY_MS: i64 = 86_400_000;
/// This stands between the keys and values of a changelog. Unlike a length, it lets the fuzzer insert and remove bytes.
const SEPARATOR: &[u8] = b"\xfe\xfd";

/// Reads a record of any topic, in any format. Whatever is read must be read the same once it has been written again.
fn read_record(bytes: &[u8]) -> bool {
    // A reference makes a schema count as somebody else's, whose fields are matched by name.
    static FOREIGN: LazyLock<Vec<Writer>> = LazyLock::new(|| {
        Vec::from_iter(rule_sets::all().map(|rules| {
            Writer::avro(rules.event_schema(), &[r#"{"type": "fixed", "name": "Other", "size": 1}"#.into()])
        }))
    });
    let payload = Payload::from(Some(bytes));
    let mut is_read = notification::CODEC.to_json(payload).is_ok() | payment::ORDERS.to_json(payload).is_ok();
    for (rules, writer) in rule_sets::all().zip(FOREIGN.iter()) {
        assert!(matches!(writer, Writer::Avro(_)));
        let framed = [&[0, 0, 0, 0, 1], bytes.get(10..).unwrap_or_default()].concat();
        is_read |= rules.inspect_event(Payload { writer: Some(writer), ..Some(&framed[..]).into() }).is_ok();
        is_read |= rules.outcome_as_json(payload).is_ok();
        if rules.inspect_event(payload).is_ok() {
            let json = rules.event_as_json(payload).unwrap();
            let avro = rules.check_event(&json, Format::Avro).unwrap().value;
            assert_eq!(rules.event_as_json(Some(&avro[..]).into()).unwrap(), json);
            is_read = true;
        }
    }
    is_read
}

/// Gives JSON Lines to the rules.
fn play_events(bytes: &[u8]) -> bool {
    let mut outcomes = Vec::new();
    for rules in rule_sets::all() {
        let mut replayer = rules.replayer(DAY_MS);
        bytes.split(|byte| *byte == b'\n').for_each(|line| drop(replayer.play(line, &mut outcomes, Instant::now)));
    }
    !outcomes.is_empty()
}

/// Reads a changelog, or the same records in a backup, and builds its venues. No digest keeps damage out here.
fn load_state(bytes: &[u8]) -> bool {
    let mut start = 0;
    let ends = memchr::memmem::find_iter(bytes, SEPARATOR);
    let fields = Vec::from_iter(ends.map(|end| &bytes[std::mem::replace(&mut start, end + SEPARATOR.len())..end]));
    let mut is_loaded = false;
    for rules in rule_sets::all() {
        let mut replica = Replica::default();
        for [key, value] in fields.as_chunks().0 {
            let _ = (rules.state_as_json(key, value), replica.read(0, key, Some(value), |_| {}));
        }
        is_loaded |= replica.count_venues() > 0 && rules.replayer(DAY_MS).load(replica).is_ok();
    }
    is_loaded
}

/// Imports a spreadsheet, with no flags and with those that settle what is ambiguous.
fn import_sheet(bytes: &[u8]) -> bool {
    let input = Input { name: "sheet", bytes, sheet: None, sheet_flag: "--sheet" };
    let fixed = json!({"restaurant_id": "bistro/soho", "timezone": "Europe/London"}).as_object().unwrap().clone();
    let settled = Mapping { fixed, year: Some(2027), clock: Some(Clock::Pm), ..Mapping::default() };
    let priced = Mapping { fixed: json!({"currency": "EUR"}).as_object().unwrap().clone(), ..Mapping::default() };
    let others = [Hotel::import(&input, None, &priced), FlightVenue::import(&input, None, &priced)];
    let imports = [Mapping::default(), settled].map(|mapping| import::events(&input, None, &mapping));
    imports
        .iter()
        .chain(others.iter().flatten())
        .flatten()
        .any(|import| import.rows.iter().any(|row| row.event.is_ok()))
}

/// Reads a short text as each thing that people type, and that Kafka's headers and offsets carry.
fn read_words(bytes: &[u8]) -> bool {
    let text = &*String::from_utf8_lossy(bytes);
    let phones = [None, "GB".parse().ok(), "US".parse().ok()].map(|region| Phone::parse(text, region));
    for phone in phones.iter().flatten() {
        assert_eq!(Phone::from_e164(&phone.e164()), Some(*phone));
    }
    let time = text.parse::<Time>().inspect(|time| assert_eq!(time.to_string().parse().ok(), Some(*time)));
    let postmark = text.parse::<Postmark>().map(|it| it.to_string());
    let note = text.parse::<OffsetNote>().map(|it| it.to_string());
    [
        phones.iter().any(Result::is_ok),
        time.is_ok(),
        postmark.is_ok(),
        note.is_ok(),
        text.parse::<StepId>().is_ok(),
        text.parse::<Currency>().is_ok(),
        Key::parse(bytes).is_ok(),
        opt_outs::request_in(text).is_some(),
    ]
    .contains(&true)
}

fn file(path: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// Returns the keys and values of a topic that a release has left.
fn released(topic: &str) -> Vec<(String, Option<Vec<u8>>)> {
    let lines = file(&format!("tests/released/{topic}.jsonl"));
    let records = serde_json::Deserializer::from_slice(&lines).into_iter::<Value>().map(Result::unwrap);
    Vec::from_iter(records.map(|record| {
        let value = record["value"].as_str().map(|text| BASE64_STANDARD.decode(text).unwrap());
        (record["key"].as_str().unwrap_or_default().to_owned(), value)
    }))
}

fn published_records() -> Vec<Vec<u8>> {
    let topics =
        ["restaurant-events", "restaurant-outcomes", "cinema-events", "cinema-outcomes", "notifications", "payments"];
    let records = topics.into_iter().flat_map(|topic| released(&format!("3-whole/{topic}")));
    let mut seeds = Vec::from_iter(records.filter_map(|(_, value)| value));
    for (rules, old) in
        rule_sets::all().flat_map(|rules| seeds.clone().into_iter().map(move |old| (rules, old))).collect::<Vec<_>>()
    {
        if let Ok(json) = rules.event_as_json(Some(&old[..]).into()) {
            seeds.extend(rules.check_event(&json, Format::Avro).map(|event| event.value));
        }
    }
    seeds.extend(stories().iter().flat_map(|story| story.split(|byte| *byte == b'\n').map(Vec::from)));
    seeds
}

fn stories() -> Vec<Vec<u8>> {
    ["examples/evening.jsonl", "examples/premiere.jsonl", "tests/fuzz/night.jsonl", "tests/fuzz/travel.jsonl"]
        .map(file)
        .into()
}

fn stored_venues() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for topic in ["1/restaurant-state", "2/cinema-state", "3-whole/restaurant-state", "3-whole/cinema-state"] {
        let latest = BTreeMap::from_iter(released(topic));
        let checkpoint = latest.iter().find(|(key, _)| key.as_bytes() == CHECKPOINT_KEY).unwrap().1.as_ref().unwrap();
        let mut venues = BTreeMap::<&str, Vec<u8>>::new();
        for (key, value) in &latest {
            if let (Ok(Key::Entity(venue_id, _)), Some(value)) = (Key::parse(key.as_bytes()), value) {
                venues.entry(venue_id).or_default().extend([key.as_bytes(), SEPARATOR, value, SEPARATOR].concat());
            }
        }
        seeds.extend(venues.values().map(|venue| [venue, CHECKPOINT_KEY, SEPARATOR, checkpoint, SEPARATOR].concat()));
    }
    seeds
}

fn sheets() -> Vec<Vec<u8>> {
    let typed = [
        "Bookings for Friday\n\nDate;Time;Guest;Covers;Mobile;Status;Table;Notes\n5 March 2027;7:30 pm;Ana;4;07700 900123;Confirmed;T1;Cot\n\
         Fri 05/03/27;19h45;\"Li, Wei\";2 people;+44 7700 900124;No show;T2+T3;\nTotal;;;6\n",
        "id\tstarts_at\tends_at\tname\tsize\n1\t46451.8125\t2027-03-05T21:00:00+01:00\tBo\t3\n2\tMar 5th 8pm\tnoon\tCy\t5\n",
        "hotel_id,Ref,Arrival,Nights,Room type,No of rooms,Daily rate,Status\nh,7,2027-03-15,2,twin,1,80.50,Confirmed\nh,7,2027-03-15,2,suite,2,99,Confirmed\n",
        "Flight,From,To,Departs,Arrives,Class,Seats,Fare\na/1,LIS,MAD,2027-03-05T07:00Z,2027-03-05 09:20 +01:00,economy,150,59.90\n",
        "Table,Min,Max,Area,Joins with,Step-free\n1,1,2,Patio,\"2, 3\",yes\n2,2,4,Bar,1,no\n3,2,4-6,,,x\n",
    ];
    typed.map(Vec::from).into_iter().chain(["examples/floor.csv", "examples/reservations.csv"].map(file)).collect()
}

fn words() -> Vec<Vec<u8>> {
    let words = [
        "+44 (0)7700 900123",
        "(202) 555-0143 ext. 2",
        "2027-03-05T19:30:00.5+01:00",
        "1:22:3:2:40:1804275600000",
        "7:12:16:murmur2:worker",
        "JPY",
        "f0/bistro/soho",
        "Please STOP texting me!",
    ];
    words.map(Vec::from).into()
}

#[test]
fn each_target_accepts_most_of_its_seeds_and_not_noise() {
    for Target { name, seeds, run } in TARGETS {
        let seeds = seeds();
        let accepted = seeds.iter().filter(|seed| run(seed)).count();
        assert!(accepted * 4 > seeds.len() * 3, "{name} accepts {accepted} of {}", seeds.len());
        assert!(!run(b"\xff\x00 ~"), "{name}");
    }
}
