//! These tests check that the restaurant's records match their schemas, that records of earlier releases can still
//! be read, and that malformed events are refused.

use apache_avro::Schema;
use apache_avro::types::Value as Avro;
use apache_avro::writer::datum::GenericDatumWriter;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::random;
use crate::engine::{Event, Published};
use crate::notification;
use crate::rules::restaurant::Restaurant;
use crate::rules::restaurant::command::{Command, Request};
use crate::rules::restaurant::ids::PartyId;
use crate::rules::restaurant::published::{EVENTS, OUTCOMES, RestaurantEvent};
use crate::rules::testing::{check_against, check_released_state};
use crate::wire::{BadRecord, Cause, Format, Payload, Writer};

const EVENT_SCHEMA: &str = include_str!("../../../../schemas/released/2/restaurant-event.avsc");

fn decode(value: &[u8]) -> Result<Event<Request>, BadRecord> {
    Restaurant::decode(Some(value).into())
}

/// Decodes an Avro datum as if a schema registry had named `schema` as the one that it was written with.
fn decode_with_schema(schema: &Value, datum: &[u8]) -> Result<Event<Request>, BadRecord> {
    let writer = Writer::avro(&schema.to_string(), &[]);
    let value = [&[0, 0, 0, 0, 7], datum].concat();
    Restaurant::decode(Payload { writer: Some(&writer), ..Some(&value[..]).into() })
}

/// Returns the schema of another producer's event, which has the three required fields and then one more.
fn schema_with_field(name: &str, kind: Value) -> Value {
    let text = |name| json!({"name": name, "type": "string"});
    let fields = [text("event_id"), text("restaurant_id"), text("type"), json!({"name": name, "type": kind})];
    json!({"type": "record", "name": "Theirs", "fields": fields})
}

#[test]
fn each_published_type_has_exactly_its_schemas_fields() {
    check_against(&EVENTS);
    check_against(&OUTCOMES);
    check_against(&notification::CODEC);
}

#[test]
fn a_cancel_from_an_evolved_writer_is_never_a_confirm() {
    let mut evolved: Value = serde_json::from_str(EVENT_SCHEMA).unwrap();
    let fields = evolved["fields"].as_array_mut().unwrap();
    fields.reverse();
    fields.insert(3, json!({"name": "channel", "type": ["null", "string"], "default": null}));
    let writer = Schema::parse(evolved.clone()).unwrap();
    let party = || PartyId("ana".into());
    for (kind, expected) in [
        ("cancel", Command::Cancel { party: party(), by_host: false }),
        ("confirm", Command::Confirm { party: party() }),
        ("seat", Command::Seat { party: party(), sitting: Default::default() }),
    ] {
        let fields =
            [("event_id", "e"), ("restaurant_id", "r"), ("type", kind), ("party_id", "ana"), ("channel", "app")];
        let record = Avro::Record(fields.map(|(name, text)| (name.to_owned(), text.into())).into());
        let written = record.resolve(&writer).unwrap();
        let datum = GenericDatumWriter::builder(&writer).build().unwrap().write_value_to_vec(written).unwrap();
        assert_eq!(decode_with_schema(&evolved, &datum).unwrap().command.unwrap().command, expected);
    }
}

#[test]
fn another_writers_record_is_read_by_what_its_types_mean_or_is_refused() {
    // This reads a `tick` whose extra field has the given name, Avro type and bytes.
    let read = |name, kind, last: &[u8]| {
        decode_with_schema(&schema_with_field(name, kind), &[b"\x02e\x02r\x08tick", last].concat())
    };
    let time = |kind| json!({"type": "long", "logicalType": kind});
    let mut micros = Vec::new();
    crate::wire::Datum::write(&1_804_275_600_000_000_i64, &mut micros);
    assert_eq!(read("at", time("timestamp-micros"), &micros).unwrap().at.unwrap().to_string(), "2027-03-05T19:40:00Z");
    assert!(read("at", time("local-timestamp-micros"), &micros).unwrap_err().detail.contains("has no offset"));
    assert!(read("score", json!("double"), &f64::NAN.to_le_bytes()).is_ok());
    assert_eq!(read("size", json!("boolean"), &[1]).unwrap_err().cause, Cause::InvalidField);

    let nulls = json!({"type": "array", "items": "null"});
    let deep = [[2].as_slice(), b"\x02e\x02r\x08tick"].concat().repeat(50_000);
    for (kind, last) in
        [(nulls, &[0xfe, 0xff, 0xff, 0xff, 0x07, 0][..]), (json!(["null", "Theirs"]), &deep), (json!("int"), &[0, 0])]
    {
        assert_eq!(read("more", kind, last).unwrap_err().cause, Cause::InvalidAvro);
    }
}

#[test]
fn a_malformed_event_names_its_fault() {
    let tables = |count| Vec::from_iter((0..count).map(|id| json!({"id": id, "capacity": 2})));
    for (fields, fault) in [
        (json!({"size": 0}), "size must be at least 1, not 0"),
        (json!({"size": 2.5}), "size: invalid value"),
        (json!({"size": null}), "size is missing"),
        (json!({"party_id": ""}), "party_id is empty"),
        (json!({"event_id": "x".repeat(257)}), "event_id is 257 bytes long; the limit is 256"),
        (json!({"name": "x".repeat(1025)}), "name is 1025 bytes long"),
        (json!({"at": "19:40"}), "at: "),
        (json!({"type": "reserve", "starts_at": "2027-03-05"}), "starts_at \"2027-03-05\" is not a date and time"),
        (
            json!({"type": "configure", "tables": tables(2), "joinable": [{"tables": [0, 2]}]}),
            "names \"2\", which is not",
        ),
        (
            json!({"type": "configure", "tables": tables(33), "joinable": [{"tables": Vec::from_iter(0..33)}]}),
            "the limit is 32",
        ),
        (json!({"type": "configure", "tables": tables(1), "closes_at": "2am"}), "closes_at must be a time of day"),
        (json!({"type": "configure", "tables": tables(1), "hold_second": 60}), "did you mean hold_seconds?"),
        (json!({"type": "configure", "tables": tables(1), "timeZone": "UTC"}), "did you mean timezone?"),
        (json!({"type": "configure", "tables": tables(1), "reservations": {"grace_secnds": 1}}), "mean grace_seconds?"),
        (json!({"type": "configure", "tables": tables(1), "starts_at": "2027-12-25T00:00"}), "cannot be obeyed"),
        (json!({"needs": [{"step_free": true}]}), "needs"),
        (json!({"type": "remove", "tableId": "T1"}), "did you mean table_id?"),
        (json!({"type": "block_table", "table_id": "T1", "start_at": "2027-12-25T00:00"}), "did you mean starts_at?"),
        (json!({"type": "remove", "table": "T1"}), "did you mean table_id?"),
        (json!({"type": "change_reservation", "start_at": "2027-12-25T19:00"}), "did you mean starts_at?"),
        (json!({"type": "dance"}), "unknown type \"dance\""),
        (json!({"type": "configure", "tables": []}), "at least one table"),
        (json!({"type": "configure", "tables": tables(2001)}), "the limit is 2000"),
        (json!({"type": "configure", "tables": ([tables(1), tables(1)].concat())}), "has the id \"0\" twice"),
        (json!({"type": "configure", "tables": tables(1), "timezone": "Mars/Base"}), "timezone is not"),
        (json!({"type": "configure", "tables": tables(1), "on_expiry": "keep"}), "drop or requeue"),
        (json!({"type": "configure", "tables": tables(1), "mode": "dry"}), "live, suggest or observe"),
        (json!({"type": "configure", "tables": tables(1), "hold_seconds": -1}), "hold_seconds must be at least 1"),
    ] {
        let mut event = json!({"event_id": "e", "restaurant_id": "r", "type": "join"});
        if fields["type"] != "configure" {
            event["party_id"] = "ana".into();
            event["size"] = 2.into();
        }
        event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let error = decode(event.to_string().as_bytes()).unwrap_err();
        assert!(error.detail.contains(fault), "{error} lacks {fault}");
    }
}

#[test]
fn a_phone_of_any_json_type_costs_no_place_in_line() {
    for (phone, read) in [(json!(12025550143.0), "12025550143"), (json!(false), "?"), (json!({"home": [1]}), "?")] {
        let event = json!({"event_id": "e", "restaurant_id": "r", "type": "join", "phone": phone});
        assert_eq!(EVENTS.decode(Some(event.to_string().as_bytes())).unwrap().phone, Some(read.into()));
    }
}

#[test]
fn five_bytes_cannot_ask_for_a_billion_tables() {
    let mut avro = Vec::new();
    let event = RestaurantEvent { tables: Some(vec![]), ..RestaurantEvent::new("configure", "r", "e") };
    EVENTS.encode(&event, Format::Avro, &mut avro);
    let count_at = avro.len() - 7;
    avro.splice(count_at..=count_at, [0xfe, 0xff, 0xff, 0xff, 0x07]);
    assert_eq!(decode(&avro).unwrap_err().cause, Cause::InvalidAvro);
}

#[test]
fn a_cut_record_is_refused_and_no_damage_causes_a_panic() {
    let mut rng = SmallRng::seed_from_u64(1);
    for format in [Format::Avro, Format::Json].repeat(300) {
        let mut bytes = Vec::new();
        EVENTS.encode(&random::event("r", &mut rng), format, &mut bytes);
        assert!(decode(&bytes).is_ok());
        assert!((0..bytes.len()).all(|cut| decode(&bytes[..cut]).is_err()));
        for _ in 0..50 {
            let mut damaged = bytes.clone();
            let at = rng.random_range(0..bytes.len());
            damaged.splice(at..=at, vec![rng.random(); rng.random_range(0..11)]);
            drop(decode(&damaged));
        }
    }
}

#[test]
fn released_state_opens_whole() {
    check_released_state::<Restaurant>(include_str!("../../../../tests/released/2/restaurant-state.jsonl"));
    check_released_state::<Restaurant>(include_str!("../../../../tests/released/3/restaurant-state.jsonl"));
}

/// The headers are the fingerprints that Java and fastavro compute for the released schemas.
#[test]
fn an_event_in_each_released_schema_is_read_by_its_header() {
    let first = include_str!("../../../../schemas/released/1/restaurant-event.avsc");
    for (schema, fingerprint) in [(first, 0x73ab26ece2f1c92c_u64), (EVENT_SCHEMA, 0xd13074af1590dcfc)] {
        let schema = Schema::parse_str(schema).unwrap();
        let fields = [("event_id", "e"), ("restaurant_id", "r"), ("type", "cancel"), ("party_id", "ana")];
        let written = Avro::Record(fields.map(|(name, text)| (name.to_owned(), text.into())).into());
        let writer = GenericDatumWriter::builder(&schema).build().unwrap();
        let datum = writer.write_value_to_vec(written.resolve(&schema).unwrap()).unwrap();
        let event = decode(&[&[0xC3, 0x01], &fingerprint.to_be_bytes()[..], &datum].concat()).unwrap();
        assert_eq!(event.command.unwrap().command, Command::Cancel { party: PartyId("ana".into()), by_host: false });
    }
}
