//! Measures a rush of holds at one hotel, through maitred and Kafka, against the same holds on PostgreSQL with an
//! exclusion constraint.

use std::fmt::Write;
use std::process::Command;
use std::time::Instant;
use std::{fs, thread};

use anyhow::{Result, ensure};
use jiff::ToSpan;
use jiff::civil::Date;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::Size;
use crate::contender::Postgres;
use crate::on_sale::{self, RATE, Sale};
use crate::report::Figures;
use crate::workload::Workload;

const ROOM_TYPES: usize = 10;
const NIGHTS: i64 = 1_000;
/// A stay has from one to this many nights.
const LONGEST: i64 = 7;
const CONNECTIONS: usize = 2;
const HOLDS_A_COMMIT: usize = 1_000;

/// PostgreSQL is told which room to take, which spares it the search for one. maitred is told only the room's type.
#[derive(Clone)]
struct Stay {
    room: usize,
    check_in: Date,
    check_out: Date,
}

/// Runs the section `hotel`. Nine holds in ten fill the hotel exactly, in random order, and the rest are then refused.
pub fn compare(size: &Size) -> Result<()> {
    let rooms = (size.events / 2_500).next_multiple_of(ROOM_TYPES);
    let mut stays = full_house(rooms);
    let granted = stays.len();
    stays.extend_from_within(..granted / 9);
    println!("{rooms} rooms, {} holds\n", stays.len());

    let sale = sale(rooms, &stays)?;
    let mut figures = Figures::default();
    for _ in 0..size.runs {
        on_sale::through_kafka(&sale, granted)?.add_to(&mut figures, "maitred", stays.len());
        figures.add("PostgreSQL", RATE, stays.len() as f64 / seconds_on_postgres(&stays, granted)?);
    }
    figures.print();
    Ok(())
}

fn full_house(rooms: usize) -> Vec<Stay> {
    let mut rng = SmallRng::seed_from_u64(1);
    let first = jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date() + 2.days();
    let mut stays = Vec::new();
    for room in 0..rooms {
        let mut night = 0;
        while night < NIGHTS {
            let end = (night + rng.random_range(1..=LONGEST)).min(NIGHTS);
            stays.push(Stay { room, check_in: first + night.days(), check_out: first + end.days() });
            night = end;
        }
    }
    stays.shuffle(&mut rng);
    stays
}

fn sale(rooms: usize, stays: &[Stay]) -> Result<Sale> {
    let room_types = Vec::from_iter((0..ROOM_TYPES).map(|number| {
        let own = Vec::from_iter((number..rooms).step_by(ROOM_TYPES).map(|room| room.to_string()));
        json!({"id": format!("t{number}"), "rooms": own, "max_guests": 2, "nightly_price": 11_000})
    }));
    let opening = json!({"type": "configure", "name": "Seaview", "city": "Lisbon", "timezone": "Europe/Lisbon",
        "currency": "EUR", "room_types": room_types});
    let holds = stays.iter().enumerate().map(|(number, stay)| {
        json!({"type": "hold", "booking_id": format!("b{number}"), "user_id": format!("u{number}"),
            "check_in": stay.check_in.to_string(), "check_out": stay.check_out.to_string(),
            "rooms": [{"room_type": format!("t{}", stay.room % ROOM_TYPES), "quantity": 1}]})
    });
    let events = [opening].into_iter().chain(holds).map(|event| ("hotel_id", "seaside/lisbon".into(), event));
    Ok(Sale {
        venue: "hotel",
        events: Workload::of_events(include_str!("../../schemas/hotel-event.avsc"), events)?,
        opening: 1,
    })
}

/// Measures PostgreSQL at its fastest: it commits many holds at once, and its connections never want the same room.
fn seconds_on_postgres(stays: &[Stay], granted: usize) -> Result<f64> {
    let (Postgres { url, .. }, dir) = (&Postgres::start()?, tempfile::tempdir()?);
    let psql = |flag: &str, argument: &str| {
        let output = Command::new("psql").args([url, "-qAt", "-v", "ON_ERROR_STOP=1", flag, argument]).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    };
    psql(
        "-c",
        "CREATE EXTENSION btree_gist;
         CREATE TABLE holds (booking_id text PRIMARY KEY, room int, nights daterange, EXCLUDE USING gist (room WITH =, nights WITH &&))",
    )?;
    let mut scripts = Vec::new();
    for connection in 0..CONNECTIONS {
        let own = stays.iter().enumerate().filter(|(_, stay)| stay.room % CONNECTIONS == connection);
        let rows = Vec::from_iter(
            own.map(|(number, it)| format!("('b{number}',{},'[{},{})')", it.room, it.check_in, it.check_out)),
        );
        let mut script = String::new();
        for rows in rows.chunks(HOLDS_A_COMMIT) {
            writeln!(script, "INSERT INTO holds VALUES {} ON CONFLICT DO NOTHING;", rows.join(","))?;
        }
        scripts.push(dir.path().join(format!("{connection}.sql")).display().to_string());
        fs::write(&scripts[connection], script)?;
    }

    let started = Instant::now();
    thread::scope(|scope| {
        let clients = Vec::from_iter(scripts.iter().map(|script| scope.spawn(|| psql("-f", script))));
        clients.into_iter().try_for_each(|client| client.join().expect("a client does not panic").map(drop))
    })?;
    let seconds = started.elapsed().as_secs_f64();
    let held = psql("-c", "SELECT count(*) FROM holds")?;
    ensure!(held.trim() == granted.to_string(), "PostgreSQL granted {held} holds, not {granted}");
    Ok(seconds)
}
