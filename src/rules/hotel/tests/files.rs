//! These tests read bookings and rooms from sheets.

use serde_json::{Value, json};

use crate::rules::hotel::import;
use crate::rules::testing::rows_of;

fn read(sheet: &str) -> Result<Vec<Result<Value, String>>, String> {
    rows_of(import::events, sheet, json!({"hotel_id": "h", "currency": "EUR"}))
}

fn summary(row: &Result<Value, String>) -> String {
    let fields = ["booking_id", "status", "check_in", "check_out", "nightly_price"];
    row.clone().map_or_else(|why| why, |event| fields.map(|field| event[field].to_string().replace('"', "")).join(" "))
}

#[test]
fn a_sheet_as_people_type_it_gives_the_same_stays_as_a_clean_one() {
    let clean = "booking_id,check_in,check_out,room_type,nightly_rate\n7,2027-03-15,2027-03-17,twin,1080.50\n";
    let typed = "\u{feff}March arrivals\r\n\r\nReservation;Arrival;Nights;Room Type;Daily Rate\r\n 7 ;15.03.2027;2;twin;\"1.080,50 €\"\r\n;;;;\r\n";
    for sheet in [clean, typed] {
        assert_eq!(Vec::from_iter(read(sheet).unwrap().iter().map(summary)), ["7 booked 2027-03-15 2027-03-17 108050"]);
    }
}

#[test]
fn bookings_and_cancellations_come_in_the_order_in_which_they_happened() {
    let rows = read(
        "booking_id,booked_on,check_in,check_out,room_type,status,status_on
         late,2027-02-03,2027-03-15,2027-03-16,twin,booked,
         early,2027-02-01,2027-03-15,2027-03-16,twin,Canceled,2027-02-03",
    );
    let order = rows.unwrap().into_iter().flatten().map(|it| json!([it["booking_id"], it["status"]]));
    assert_eq!(Value::from_iter(order), json!([["early", "booked"], ["early", "cancelled"], ["late", "booked"]]));
}

#[test]
fn a_bad_row_names_its_fault_and_costs_no_other() {
    let rows = read(
        "booking_id,check_in,check_out,room_type,nightly_rate
         a,2027-03-15,2027-03-16,twin,-6.38
         b,2027-03-15,soon,twin,80
         c,2027-03-15,2027-03-16,twin,80
         c,2027-03-18,2027-03-19,twin,80",
    );
    let rows = Vec::from_iter(rows.unwrap().iter().map(summary));
    for (row, words) in rows.iter().zip(["-6.38", "soon", "line 4 has this booking_id too", "c booked 2027-03-15"]) {
        assert!(row.contains(words), "{rows:?}");
    }
    assert_eq!(rows.len(), 4);
}

#[test]
fn a_booking_with_one_bad_row_is_left_out_whole() {
    let rows = read(
        "booking_id,check_in,check_out,room_type,quantity
         a,2027-03-15,2027-03-16,twin,2
         a,2027-03-15,2027-03-16,suite,a couple",
    );
    let rows = Vec::from_iter(rows.unwrap().iter().map(summary));
    assert!(
        rows.len() == 2 && rows[0].contains("a couple") && rows[1].contains("whole booking is left out"),
        "{rows:?}"
    );
}

#[test]
fn a_list_of_rooms_makes_the_room_types_or_nothing() {
    let header = "Room,Room type,Max guests,Nightly price\n";
    let rows = read(&format!("{header}101,twin,2,80\n9,suite,4,200\n102,twin,2,80")).unwrap();
    let types = &rows[0].as_ref().unwrap()["room_types"];
    assert_eq!(json!([types[0]["rooms"], types[1]["nightly_price"]]), json!([["101", "102"], 20_000]));
    let why = read(&format!("{header}101,twin,2,80\n102,Twin,2,80")).unwrap_err();
    assert!(why.contains("line 3") && why.contains("spelling"), "{why}");
}
