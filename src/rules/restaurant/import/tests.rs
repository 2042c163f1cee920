//! Tests of the events that sheets become. `tests/spreadsheets.rs` has those of workbooks, flags and outcomes.

use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::{Import, Source};
use crate::sheets::{Clock, Input, Mapping, Status};

fn mapping() -> Mapping {
    set(Mapping::default(), "restaurant_id", "a/b")
}

fn set(mut mapping: Mapping, field: &str, value: impl Into<Value>) -> Mapping {
    mapping.fixed.insert(field.into(), value.into());
    mapping
}

fn input<'a>(name: &'a str, text: &'a str) -> Input<'a> {
    Input { name, bytes: text.as_bytes(), sheet: None, sheet_flag: "--sheet" }
}

fn import(csv: &str, mapping: &Mapping) -> Result<Import, String> {
    super::events(&input("a.csv", csv), None, mapping)
}

/// Returns each row's event in the order of the lines. A row that is refused has the reason instead.
fn events(csv: &str, mapping: &Mapping) -> Vec<Value> {
    let mut rows = import(csv, mapping).unwrap().rows;
    rows.sort_by_key(|row| row.line);
    let values = rows.into_iter().map(|row| match row.event {
        Ok(json) => serde_json::from_str::<Value>(&json).unwrap(),
        Err(why) => Value::from(why.detail),
    });
    values.collect()
}

/// Returns one field of each row's event, or the reason why it has no event.
fn column(csv: &str, field: &str, mapping: &Mapping) -> Vec<String> {
    let text = |event: &Value| event.as_str().or(event[field].as_str()).unwrap_or_default().to_owned();
    events(csv, mapping).iter().map(text).collect()
}

/// Returns the starts of rows that have these dates and times, with a bar between the two.
fn starts(cells: &[&str], mapping: &Mapping) -> Vec<String> {
    column(&format!("Date|Time|Guests\n{}|2\n", cells.join("|2\n")), "starts_at", mapping)
}

fn notes(csv: &str) -> String {
    import(csv, &mapping()).unwrap().notes.join("\n")
}

fn fault(csv: &str) -> String {
    import(csv, &mapping()).err().unwrap()
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "{text:?} lacks {words:?}");
}

#[test]
fn a_row_with_no_id_keeps_the_id_that_earlier_releases_gave_it() {
    let mapping = set(set(mapping(), "restaurant_id", "izakaya/ginza"), "timezone", "Asia/Tokyo");
    let mapping = Mapping { occasion: "-now".into(), ..mapping };
    let row = "2027-03-05 19:00:00,2027-03-01 10:00:00,8";
    let csv = format!("starts_at,at,size,status\n{row},Confirmed\n{row},Cancelled\n");
    assert_eq!(column(&csv, "party_id", &mapping), ["c250c2e1b8af1bf3-1", "c250c2e1b8af1bf3-2"]);
    assert_eq!(column(&csv, "event_id", &mapping)[0], "reserve-c250c2e1b8af1bf3-1-now");
    assert!(import(&csv, &mapping).unwrap().rows.iter().all(|row| row.has_made_up_id));
}

#[test]
fn a_type_that_is_set_has_no_status_and_cannot_book_a_cancelled_row() {
    let csv = "Ref,Date,Time,Guests,Status\nr1,2027-03-05,19:30,2,\nr2,2027-03-05,19:30,2,Cancelled\n";
    let rows = events(csv, &set(mapping(), "type", "change_reservation"));
    assert_eq!(rows[0]["type"], "change_reservation");
    assert!(["status", "is_row", "accepted"].iter().all(|field| rows[0].get(*field).is_none()));
    assert_has(rows[1].as_str().unwrap(), "its status is cancelled");
}

#[test]
fn an_export_needs_no_flags() {
    let csv = "Confirmation #,Visit Date,Booking Date,Visit Time,First Name,Last Name,Phone Number,Mobile,\
               No. of guests,Table,Turn time (min),Source\n\
               77.0,2027-03-05,2027-01-01,09:00 PM,Una,Pike,2025550113,,8 pax,\"51, 52\",90,Web\n\
               78,2027-03-06,2027-01-01,12:15 PM,,Marsh,2025550114,2025550115,2,H1 & H2,,Web\n";
    let rows = events(csv, &mapping());
    let expected = json!({
        "type": "sync_reservation", "status": "booked", "accepted": false, "party_id": "77", "name": "Una Pike",
        "phone": "2025550113", "size": "8", "table_id": "51+52",
        "starts_at": "2027-03-05T21:00:00", "ends_at": "2027-03-05T22:30:00",
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&rows[0][field.as_str()], value, "{field}");
    }
    assert_eq!([&rows[1]["name"], &rows[1]["phone"], &rows[1]["table_id"]], ["Marsh", "2025550115", "H1+H2"]);
    assert_eq!(notes(csv), r#"a.csv: columns that were not used: "Booking Date", "Source""#);
    let without_tables = Mapping { columns: vec![("table_id".into(), String::new())], ..mapping() };
    assert_eq!(column(csv, "table_id", &without_tables), ["", ""]);
}

#[test]
fn titles_totals_and_repeated_headers_are_left_out_and_named() {
    let csv = "Soho, Friday, all areas, by time, final\n\nName;Date;Time;Covers\nTotal;2027-03-05;19:00;2\n\n\
               Name;Date;Time;Covers\nBen;2027-03-05;20:00;3\nSubtotal;;;5\n;;;5\nPrinted by the host stand\n";
    assert_eq!(column(csv, "name", &mapping()), ["Total", "Ben"]);
    assert_eq!(Vec::from_iter(import(csv, &mapping()).unwrap().rows.iter().map(|row| row.line)), [4, 7]);
    for words in ["line 1 (\"Soho", "line 6 (\"Name\")", "line 8 (\"Subtotal\")", "line 9 (", "line 10 (\"Printed"] {
        assert_has(&notes(csv), words);
    }
}

#[test]
fn a_status_is_obeyed_or_refuses_its_row() {
    let words = ["Confirmed", "", "CHECKED IN", "Seated", "Done.", "No-show", "Canceled by guest", "Waitlist", "VIP"];
    let csv = format!("Starts at,Size,Status\n2027-03-05 19:00,2,{}\n", words.join("\n2027-03-05 19:00,2,"));
    let statuses = column(&csv, "status", &mapping());
    assert_eq!(statuses[..7], ["booked", "booked", "arrived", "seated", "finished", "no_show", "cancelled"]);
    assert_has(&statuses[7], "\"Waitlist\" is not a booking yet");
    assert_has(&statuses[8], "--status \"VIP=booked\"");

    let meanings = vec![("waitlist".into(), None), ("vip".into(), Some(Status::Booked))];
    assert_eq!(column(&csv, "status", &Mapping { statuses: meanings, ..mapping() })[7..], ["booked"]);

    let csv = "Ref,Starts at,Size,Cancelled?\n1,2027-03-05 19:00,2,no\n2,,,Yes\n3,2027-03-05 19:00,2,2027-03-01\n\
               4,2027-03-05 19:00,2,Active\n";
    assert_eq!(column(csv, "status", &mapping()), ["booked", "cancelled", "cancelled", "booked"]);
}

#[test]
fn rows_with_one_id_count_once_or_are_all_refused() {
    let csv =
        "Ref,Starts at,Size\na,2027-03-05 19:00,2\nb,2027-03-05 19:00,2\na,2027-03-05 7pm,2\nb,2027-03-05 19:00,3\n";
    let ids = column(csv, "party_id", &mapping());
    assert_eq!(ids.len(), 3);
    assert_eq!(ids[0], "a");
    assert_has(&ids[1], "line 3, line 5");
    assert_eq!(ids[1], ids[2]);
    assert_has(&notes(csv), "repeats of earlier rows: line 4");
    assert_has(&column("Ref,Starts at,Size\n1.23457E+11,2027-03-05 19:00,2", "party_id", &mapping())[0], "rounded");
}

#[test]
fn dates_and_times_are_read_as_people_write_them() {
    let dates = [
        "2027/3/5",
        "2027-03-05 00:00:00",
        "20270305",
        "5 Mar 2027",
        "05-MAR-27",
        "Friday, March 5th, 2027",
        "Fri. 5th of March 2027",
        "Fri 05/03/2027",
        "46451",
    ];
    let times = [
        "7:30 PM",
        "7:30pm",
        "7.30 p.m.",
        "7:30\u{202f}PM",
        "7:30:00 PM",
        "19.30",
        "19.3",
        "1930",
        "19h30",
        "１９：３０",
        "0.8125",
        "1899-12-30 19:30:00",
    ];
    for date in dates {
        for time in times {
            assert_eq!(starts(&[&format!("{date}|{time}")], &mapping()), ["2027-03-05T19:30:00"], "{date} {time}");
        }
    }
    for whole in ["2027-03-05T19:30", "March 5, 2027 at 7:30 PM", "Fri 5 Mar 2027, 19h30", "46451.8125"] {
        let csv = format!("When|Pax\n{whole}|2");
        assert_eq!(column(&csv, "starts_at", &mapping()), ["2027-03-05T19:30:00"], "{whole}");
    }
    let read = starts(&["2027-03-05|7pm", "2027-03-05|noon", "2027-03-05|12am", "2027-03-05|24:00"], &mapping());
    assert_eq!(read, ["2027-03-05T19:00:00", "2027-03-05T12:00:00", "2027-03-05T00:00:00", "2027-03-06T00:00:00"]);
}

#[test]
fn a_date_that_is_ambiguous_names_the_flag_that_settles_it() {
    let unclear = &starts(&["03/05/2027|19:00"], &mapping())[0];
    assert_has(unclear, "--date-format '%d/%m/%Y' for 2027-05-03, or --date-format '%m/%d/%Y' for 2027-03-05");
    for format in ["%m/%d/%Y", "%m/%d/%Y %H:%M", "MM/DD/YYYY"] {
        let mapping = Mapping { date_format: Some(format.into()), ..mapping() };
        assert_eq!(starts(&["03/05/2027|19:00", "3/5/27|7pm"], &mapping), ["2027-03-05T19:00:00"; 2], "{format}");
    }
    assert_eq!(starts(&["03/05/2027|19:00", "25/03/2027|19:00"], &mapping())[0], "2027-05-03T19:00:00");
    assert_has(&starts(&["03/05/2027|19:00", "25/03/2027|19:00", "03/25/2027|19:00"], &mapping())[0], "ambiguous");

    assert_has(&starts(&["5 March|19:00"], &mapping())[0], "has no year; give it with --year");
    assert_eq!(starts(&["5 March|19:00"], &Mapping { year: Some(2027), ..mapping() }), ["2027-03-05T19:00:00"]);
    assert_has(&starts(&["Sat 5 March 2027|19:00"], &mapping())[0], "another day of the week");
    assert_has(&starts(&["2027-03-05 00:00:00|"], &mapping())[0], "the time is missing");
}

#[test]
fn a_time_that_is_ambiguous_names_the_flag_that_settles_it() {
    let first = |times: [&str; 2], clock: Option<Clock>| {
        let [first, second] = times.map(|time| format!("2027-03-05|{time}"));
        starts(&[&first, &second], &Mapping { clock, ..mapping() }).remove(0)
    };
    for times in [["7:30", "19:00"], ["7:30", "8:00"], ["11:30", "7pm"]] {
        assert_has(&first(times, None), "--clock pm or --clock 24h");
    }
    for times in [["07:30", "19:00"], ["7:30", "13:00"]] {
        assert_eq!(first(times, None), "2027-03-05T07:30:00");
    }
    assert_eq!(first(["11:30", "19:00"], None), "2027-03-05T11:30:00");
    assert_eq!(first(["7:30", "19:00"], Some(Clock::Pm)), "2027-03-05T19:30:00");
    assert_eq!(first(["7:30", "19:00"], Some(Clock::TwentyFourHour)), "2027-03-05T07:30:00");
}

#[test]
fn an_end_follows_its_start() {
    let ends = |header: &str, cells: &[&str]| {
        let csv = format!("When,Pax,{header}\n2027-03-05 19:00,2,{}", cells.join("\n2027-03-05 19:00,2,"));
        column(&csv, "ends_at", &mapping())
    };
    assert_eq!(ends("End time", &["20:30", "8:30", "8:30pm", "2027-03-05 20:30"]), ["2027-03-05T20:30:00"; 4]);
    assert_eq!(ends("End time", &["00:30"]), ["2027-03-06T00:30:00"]);
    assert_has(&ends("End time", &["18:00"])[0], "not after the start");
    assert_eq!(ends("Duration", &["90", "1.5", "1:30", "1h 30m", "90 mins", "0.0625"]), ["2027-03-05T20:30:00"; 6]);
}

#[test]
fn a_column_can_be_in_another_zone() {
    let local = || set(mapping(), "timezone", "America/Los_Angeles");
    let csv = "date,time,guests,booked_at\n2027-03-05,19:00,2,2027-03-05 22:10:00\n";
    assert_eq!(column(csv, "at", &local()), ["2027-03-06T06:10:00Z"]);
    let in_utc = |field: &str| Mapping { zones: vec![(field.into(), TimeZone::UTC)], ..local() };
    assert_eq!(column(csv, "at", &in_utc("at")), ["2027-03-05T22:10:00Z"]);
    assert_eq!(column(csv, "starts_at", &in_utc("time")), ["2027-03-05T19:00:00Z"]);
    for (from, to) in [("booked_at", "booked_utc"), ("booked_at", "Created (UTC)"), ("22:10:00", "17:10:00 -0500")] {
        assert_eq!(column(&csv.replace(from, to), "at", &local()), ["2027-03-05T22:10:00Z"], "{to}");
    }
}

#[test]
fn a_floor_plan_amends_only_what_it_has_columns_for() {
    let plain = &events("table,seats\nT1,2\nT2,4\nTotal,6\n", &mapping())[0];
    assert_eq!(plain["type"], "amend");
    assert_eq!(plain["create_if_missing"], true);
    assert_eq!(plain["tables"], json!([{"id": "T1", "capacity": 2}, {"id": "T2", "capacity": 4}]));
    assert!(plain.get("sections").is_none() && plain.get("joinable").is_none());

    let areas = &events("Table No,Max Covers,Min Covers,Area\n1,2,1,Main\n2,4,2,Bar\n", &mapping())[0];
    assert_eq!(
        areas["sections"][0],
        json!({"tables": ["2"], "features": ["Bar"], "min_size": 2, "walk_in_only": false})
    );
    assert_eq!(events("Table,Covers\n1,2\n", &mapping())[0]["type"], "amend");
}

#[test]
fn tables_that_say_no_stay_single_and_inactive_ones_are_named() {
    let csv =
        "table,seats,combinable,active\n1,4,TRUE,TRUE\n2,2,FALSE,TRUE\n3,5,FALSE,\n4,4,TRUE,yes\n5,2,TRUE,FALSE\n";
    let floor = &events(csv, &mapping())[0];
    assert_eq!(floor["joinable"], json!([{"tables": ["1", "4"]}]));
    assert_eq!(floor["tables"].as_array().unwrap().len(), 4);
    assert_has(&notes(csv), "not active: \"5\" (line 6)");

    let numbered = &events("table,seats,joinable\na,2,0\nb,2,0\nc,2,2\nd,2,no\n", &mapping())[0];
    assert_eq!(numbered["joinable"], json!([{"tables": ["a", "b"]}, {"tables": ["c"]}]));
}

#[test]
fn any_fault_refuses_a_whole_floor_plan() {
    assert_eq!(fault("table,seats\nT1,2\nT2,\n"), "a.csv: line 3: capacity is missing");
    assert_eq!(fault("table,seats\nT1,2\n\nT1,4\n"), "a.csv: line 4: the table \"T1\" is also on line 2");
    assert_eq!(fault("table,seats\nT1,#REF!\n"), "a.csv: line 2: capacity is the spreadsheet error #REF!");
    assert_eq!(fault("table,seats\n"), "a.csv: it has no tables");
    assert_has(&fault("Name,Seats,Phone\nAna,2,2025550113\n"), "no column is size");
    // These are reservations whose time has an unknown header, and they must not replace the floor.
    assert_has(&fault("Table,Covers,Hora\n1,2,19:00\n"), "no column is starts_at");
}

#[test]
fn a_floor_plan_comes_first_and_is_blamed_for_its_own_faults() {
    let bookings = input("a.csv", "When,Pax\n2027-03-05 19:00,2\n");
    let with_floor = |csv: &str| super::events(&bookings, Some(&input("floor.csv", csv)), &mapping());
    let import = with_floor("table,seats,shape\nT1,2,round\n").unwrap();
    assert_eq!(Vec::from_iter(import.rows.iter().map(|row| row.file)), [Source::Floor, Source::Main]);
    assert_eq!(import.notes, ["floor.csv: columns that were not used: \"shape\""]);
    assert_has(
        &with_floor("table,seats\nT1,two\n").err().unwrap(),
        "floor.csv: line 2: capacity is not a whole number",
    );
}
