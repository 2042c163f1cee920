//! These tests read a hall from pretix's JSON, and a schedule from a sheet.

use serde_json::{Value, json};

use super::stories::check;
use crate::rules::cinema::import::{pretix, schedule};
use crate::sheets::{Input, Mapping, prices};

fn row(name: &str, y: i32, seats: &[(&str, i32, &str)]) -> Value {
    let seat = |&(number, x, category): &(&str, i32, &str)| json!({"seat_guid": format!("{name}-{number}"), "seat_number": number, "position": {"x": x, "y": 0}, "category": category});
    json!({"row_number": name, "position": {"x": 0, "y": y}, "seats": Vec::from_iter(seats.iter().map(seat))})
}

fn hall(zones: Value) -> Result<Value, String> {
    pretix::rows(json!({"name": "Hall", "categories": [], "zones": zones}).to_string().as_bytes())
        .map(|rows| json!(rows))
}

#[test]
fn a_plan_of_pretix_keeps_its_names_gaps_and_kinds_of_seat() {
    let left = [
        row("B", 30, &[("3", 0, "Stalls"), ("1", 25, "Stalls")]),
        row("A", 0, &[("1", 25, "Wheelchair"), ("2", 50, "Companion")]),
    ];
    let right = [row("B", 30, &[("4", 25, "Stalls"), ("2", 0, "Stalls")])];
    let zones =
        json!([{"position": {"x": 100, "y": 0}, "rows": left}, {"position": {"x": 175, "y": 0}, "rows": right}]);
    let special =
        json!([{"first": 1, "last": 1, "seat_type": "wheelchair"}, {"first": 2, "last": 2, "seat_type": "companion"}]);
    let expected = json!([
        {"row": "A", "plan": ".##..", "labels": ["A1", "A2"], "zones": special},
        {"row": "B", "plan": "##.##", "labels": ["B3", "B1", "B2", "B4"]},
    ]);
    assert_eq!(hall(zones), Ok(expected));
}

#[test]
fn zones_whose_rows_have_the_same_names_stay_apart_and_a_bad_plan_names_its_fault() {
    let zone = |name, y| json!({"name": name, "position": {"x": 0, "y": y}, "rows": [row("1", 0, &[("1", 0, name)])]});
    let rows = hall(json!([zone("Circle", 90), zone("Stalls", 0)])).unwrap();
    assert_eq!([&rows[0]["labels"][0], &rows[1]["labels"][0]], ["Stalls 1-1", "Circle 1-1"]);
    assert_eq!(rows[1]["zones"][0]["seat_type"], "circle");

    assert_eq!(hall(json!([])), Err("it has no seats".into()));
    assert!(
        hall(json!([{"rows": [row("A", 0, &[("1", 0, ""), ("1", 25, "")])]}]))
            .unwrap_err()
            .contains("two seats the name")
    );
    let far_apart = row("A", 0, &[("1", 0, ""), ("2", 1, ""), ("3", i32::MAX, "")]);
    assert!(hall(json!([{"rows": [far_apart]}])).unwrap_err().contains("limit of 1000 places"));
}

#[test]
fn a_schedule_is_read_in_the_cinemas_zone_and_each_bad_row_names_its_fault() {
    let trial = check("17:00 configure timezone=Europe/Berlin -> configured");
    let file = "Week 10\n\nDatum;Uhrzeit;Film;Saal;Dauer;Preis\n26.03.2027;20:15;1917;Saal 1;1h 59m;9,50 €\n\
                29.03.2027;20:15;Up;1;96;9\n29.03.2027;22:00;Up;2;96;9\n30.03.2027;22:00;Up;1;96;$9\n";
    let input = Input { name: "the file", bytes: file.as_bytes(), sheet: None, sheet_flag: "--sheet" };
    let rows = schedule::read(&input, &Mapping::default(), &trial.cinema().schedule_setting()).unwrap().rows;
    let first = json!({"show_id": "20270326-2015-1", "screen_id": "1", "movie": {"id": "1917", "title": "1917"},
        "starts_at": "2027-03-26T19:15:00Z", "minutes": 119, "base_price": 950});
    assert_eq!((rows[0].line, &rows[0].show), (4, &Some(first)));
    assert_eq!(rows[1].show.as_ref().unwrap()["starts_at"], "2027-03-29T18:15:00Z");
    assert_eq!(rows[2].error.as_deref(), Some(r#"there is no screen "2"; there are "1""#));
    assert_eq!(rows[3].error.as_deref(), Some(r#""$9" is not a price in EUR"#));
}

#[test]
fn a_price_is_read_as_it_was_meant_or_not_at_all() {
    for (cell, currency, expected) in [
        ("12.5", "EUR", Some(1250)),
        ("€ 1.200,00", "EUR", Some(120_000)),
        ("9,-", "EUR", Some(900)),
        ("Free", "EUR", Some(0)),
        ("¥1,800", "JPY", Some(1800)),
        ("1800.00", "JPY", Some(1800)),
        ("2.500", "KWD", Some(2500)),
        ("1.200", "EUR", None),
        ("12.505", "EUR", None),
        ("12.5", "JPY", None),
        ("12 USD", "EUR", None),
        ("-5", "EUR", None),
    ] {
        assert_eq!(prices::read(cell, currency.parse().unwrap()).ok().map(|price| price.0), expected, "{cell}");
    }
}
