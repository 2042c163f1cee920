//! Measures a rush of six-seat holds at one cinema, through maitred and Kafka, against the same holds on Redis.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::contender::{Contender, DAY_SECONDS, Process};
use crate::deployment::Deployment;
use crate::report::{Figures, MEMORY};
use crate::workload::Workload;
use crate::{Size, wait_until};

pub const RATE: &str = "Holds a second";
const CPU: &str = "CPU, µs a hold";
const ROWS: usize = 30;
const BLOCKS_PER_ROW: usize = 6;

/// An on-sale at one venue, as maitred's events.
pub struct Sale {
    pub venue: &'static str,
    pub events: Workload,
    /// So many of the events set the venue up, and the rest are holds.
    pub opening: usize,
}

/// The holds of one rush. Each is for one block of six seats, and one in ten wants a block that another also wants.
struct Rush {
    shows: usize,
    /// The block that each hold wants, numbered across all shows.
    blocks: Vec<usize>,
    /// How many of the holds must succeed.
    granted: usize,
}

/// What one contender spent on a whole sale.
pub struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    peak_mib: f64,
}

/// Runs the section `on-sale`.
pub fn compare(size: &Size) -> Result<()> {
    let rush = Rush::new(size.events / 5);
    let holds = rush.holds().map(|(_, show, seats)| json!({"show_id": show, "seats": seats}));
    let sale = Sale::of((ROWS, BLOCKS_PER_ROW * 6), rush.shows, holds)?;
    let commands = rush.as_commands()?;
    let mut figures = Figures::default();
    for _ in 0..size.runs {
        through_kafka(&sale, rush.granted)?.add_to(&mut figures, "maitred", rush.blocks.len());
        on_redis(&rush, &commands)?.add_to(&mut figures, "Redis", rush.blocks.len());
    }
    figures.print();
    Ok(())
}

/// Measures maitred from when the first hold is sent until the last one is committed.
pub fn through_kafka(Sale { venue, events, opening }: &Sale, granted: usize) -> Result<Cost> {
    #[derive(Deserialize)]
    struct Outcome {
        r#type: String,
    }

    // The venue is set up before the clock starts.
    let deployment = Deployment::for_venue(venue)?;
    let mut process = Contender::Maitred.start(&deployment, "a", DAY_SECONDS, &[])?;
    deployment.append(events, 0..*opening)?;
    deployment.await_caught_up(|| process.check_alive())?;

    let started = Instant::now();
    let cpu_before = process.cpu_seconds()?;
    deployment.append(events, *opening..events.len())?;
    deployment.await_caught_up(|| process.check_alive())?;
    let cost = Cost {
        seconds: started.elapsed().as_secs_f64(),
        cpu_seconds: process.cpu_seconds()? - cpu_before,
        peak_mib: process.memory_mib("VmHWM")?,
    };

    let mut held = 0;
    deployment.read(&format!("{venue}-outcomes"), |outcome: Outcome| held += usize::from(outcome.r#type == "held"))?;
    ensure!(held == granted, "maitred granted {held} holds, not {granted}");
    Ok(cost)
}

/// Measures Redis over one connection with no limit on its pipeline, which is Redis at its fastest.
fn on_redis(rush: &Rush, commands: &[u8]) -> Result<Cost> {
    let dir = tempfile::tempdir()?;
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let mut redis = Command::new("redis-server");
    redis.args(["--bind", "127.0.0.1", "--port", &address.port().to_string(), "--appendonly", "yes", "--save", ""]);
    redis.args(["--auto-aof-rewrite-percentage", "0"]).current_dir(&dir).stdout(File::create(dir.path().join("out"))?);
    let mut process = Process::start(redis, dir.path().join("log"))?;
    wait_until("Redis", || process.check_alive().map(|()| TcpStream::connect(address).is_ok()))?;

    let stream = TcpStream::connect(address)?;
    let started = Instant::now();
    let mut seats = 0;
    thread::scope(|scope| {
        let writer = scope.spawn(|| (&stream).write_all(commands));
        let mut replies = BufReader::with_capacity(1 << 16, &stream);
        let mut reply = Vec::new();
        for _ in 0..rush.blocks.len() * 6 {
            reply.clear();
            replies.read_until(b'\n', &mut reply)?;
            seats += usize::from(reply == b"+OK\r\n");
        }
        writer.join().expect("the writer does not panic")
    })?;
    ensure!(seats == rush.granted * 6, "Redis granted {seats} seats, not {}", rush.granted * 6);
    Ok(Cost {
        seconds: started.elapsed().as_secs_f64(),
        cpu_seconds: process.cpu_seconds()?,
        peak_mib: process.memory_mib("VmHWM")?,
    })
}

impl Cost {
    pub fn add_to(&self, figures: &mut Figures, name: &str, holds: usize) {
        figures.add(name, RATE, holds as f64 / self.seconds);
        figures.add(name, CPU, self.cpu_seconds * 1e6 / holds as f64);
        figures.add(name, MEMORY, self.peak_mib);
    }
}

impl Sale {
    /// Each of the holds names its show and its seats.
    pub fn of((rows, width): (usize, usize), shows: usize, holds: impl Iterator<Item = Value>) -> Result<Self> {
        let rows = Vec::from_iter((0..rows).map(|row| json!({"row": format!("R{row}-"), "seats": width})));
        let opening = json!({
            "type": "configure", "name": "Lumen", "city": "Cork", "timezone": "Europe/Dublin", "currency": "EUR",
            "screens": [{"id": "1", "rows": rows}], "pricing": [{"rule": "weekend", "percent": 120}],
        });
        let starts_at_ms = jiff::Timestamp::now().as_millisecond() + 86_400_000;
        let schedule = (0..shows).map(|show| {
            json!({
                "type": "schedule_show", "show_id": format!("s{show}"), "screen_id": "1",
                "movie": {"id": "m", "title": "Metropolis"},
                "starts_at": starts_at_ms + 1_800_000 * show as i64, "base_price": 1100,
            })
        });
        let holds = holds.enumerate().map(|(number, mut hold)| {
            hold["type"] = "hold".into();
            hold["booking_id"] = format!("b{number}").into();
            hold["user_id"] = format!("u{number}").into();
            hold
        });
        let events =
            [opening].into_iter().chain(schedule).chain(holds).map(|event| ("cinema_id", "lumen/quay".into(), event));
        let events = Workload::of_events(include_str!("../../schemas/cinema-event.avsc"), events)?;
        Ok(Self { venue: "cinema", events, opening: shows + 1 })
    }
}

impl Rush {
    fn new(holds: usize) -> Self {
        let mut rng = SmallRng::seed_from_u64(1);
        let granted = holds * 9 / 10;
        let mut blocks: Vec<_> =
            (0..holds).map(|hold| if hold < granted { hold } else { rng.random_range(0..granted) }).collect();
        blocks.shuffle(&mut rng);
        Self { shows: granted.div_ceil(ROWS * BLOCKS_PER_ROW), blocks, granted }
    }

    /// Yields each hold's number, its show and its seats.
    fn holds(&self) -> impl Iterator<Item = (usize, String, [String; 6])> {
        self.blocks.iter().enumerate().map(|(number, block)| {
            let row = block / BLOCKS_PER_ROW % ROWS;
            let first = block % BLOCKS_PER_ROW * 6 + 1;
            let show = format!("s{}", block / BLOCKS_PER_ROW / ROWS);
            let seats: [String; 6] = std::array::from_fn(|seat| format!("R{row}-{}", first + seat));
            (number, show, seats)
        })
    }

    /// Returns the rush in Redis's protocol, with one `SET NX` for each seat.
    fn as_commands(&self) -> Result<Vec<u8>> {
        let mut commands = Vec::new();
        for (number, show, seats) in self.holds() {
            for seat in seats {
                write!(commands, "*6\r\n")?;
                for word in ["SET", &format!("{show}:{seat}"), &format!("b{number}"), "NX", "PX", "600000"] {
                    write!(commands, "${}\r\n{word}\r\n", word.len())?;
                }
            }
        }
        Ok(commands)
    }
}
