//! Measures the time and the memory that `maitred replay` takes to import a workbook, and one ten times as long.

use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use rust_xlsxwriter::{Format, Workbook};

use crate::Size;
use crate::contender::Process;
use crate::report::{Figures, MEMORY};
use crate::workload::MAITRED;

const MAX_ROWS: usize = 100_000;
/// Each restaurant has ten reservations a day for fifty days, for all of which the example floor has room.
const ROWS_A_RESTAURANT: u32 = 500;
const ROWS_A_DAY: u32 = 10;
/// This is 5 March 2027, as a spreadsheet counts days.
const FIRST_DAY: f64 = 46_451.0;

/// Runs the section `workbook`.
pub fn measure(size: &Size) -> Result<()> {
    let most_rows = (size.events / 5).min(MAX_ROWS) as u32;
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("reservations.xlsx");
    let mut figures = Figures::default();
    for rows in [most_rows / 10, most_rows] {
        write_workbook(&path, rows)?;
        for _ in 0..size.runs {
            let started = Instant::now();
            let peak_mib = import(&path, rows)?;
            let name = format!("{rows} rows");
            figures.add(&name, "Time, ms", started.elapsed().as_secs_f64() * 1000.0);
            figures.add(&name, MEMORY, peak_mib);
        }
    }
    figures.print();
    println!("The targets are under 500 MiB for {MAX_ROWS} rows, and at most 12× the time for ten times the rows.\n");
    Ok(())
}

/// Writes an export such as a chain's booking system makes, with a title, typed cells and a column that is not used.
fn write_workbook(path: &Path, rows: u32) -> Result<()> {
    let [date, time, moment] =
        ["dd/mm/yyyy", "h:mm AM/PM", "dd/mm/yyyy hh:mm"].map(|format| Format::new().set_num_format(format));
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write(0, 0, "All reservations")?;
    let headers =
        ["Restaurant", "Confirmation #", "Date", "Time", "Pax", "Guest name", "Tel", "Status", "Created", "Notes"];
    sheet.write_row(2, 0, headers)?;
    for number in 0..rows {
        let row = number + 3;
        let day = number % ROWS_A_RESTAURANT / ROWS_A_DAY;
        let quarter_hours = 18 * 4 + number % ROWS_A_DAY;
        sheet.write(row, 0, format!("chain/{}", number / ROWS_A_RESTAURANT))?;
        sheet.write(row, 1, 1_000_000 + number)?;
        sheet.write_number_with_format(row, 2, FIRST_DAY + f64::from(day), &date)?;
        sheet.write_number_with_format(row, 3, f64::from(quarter_hours) / 96.0, &time)?;
        sheet.write(row, 4, 2_u32)?;
        sheet.write(row, 5, format!("Guest {number}"))?;
        sheet.write(row, 6, format!("+4477009{:05}", number % 100_000))?;
        sheet.write(row, 7, "Confirmed")?;
        sheet.write_number_with_format(row, 8, FIRST_DAY - 3.5, &moment)?;
        sheet.write(row, 9, format!("Would like a quiet table, as on visit {number}"))?;
    }
    Ok(workbook.save(path)?)
}

/// Replays a workbook, checks that every row is booked, and returns the peak memory in MiB.
fn import(path: &Path, rows: u32) -> Result<f64> {
    let (outcomes, stdout) = io::pipe()?;
    let floor = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/floor.csv");
    let mut command = Command::new(MAITRED);
    command.arg("replay").arg(path).args(["--floor", floor, "--set", "timezone=Europe/London"]).stdout(stdout);
    let process = Process::start(command, path.with_extension("log"))?;
    let mut reserved = 0;
    let mut peak_mib = 0.0;
    for (number, outcome) in BufReader::new(outcomes).lines().enumerate() {
        reserved += u32::from(outcome?.contains(r#""type":"reserved""#));
        // A process that has ended has no peak to read. The pipe holds it back, so the last reading is near its end.
        if number.is_multiple_of(100)
            && let Ok(mib) = process.memory_mib("VmHWM")
        {
            peak_mib = mib;
        }
    }
    ensure!(reserved == rows, "only {reserved} of {rows} rows were booked");
    Ok(peak_mib)
}
