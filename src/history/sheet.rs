//! Writes reports as CSV, in which nothing that a user has typed can become a formula.

use serde::Serialize;

use super::report::{Grouping, Report, ReportRow, VisitRow};
use super::sales::SalesRow;

pub fn of_report(report: Report, by: Grouping) -> String {
    let rows = report.rows.into_iter().chain([report.total]).map(|row| ReportRow { group: as_text(row.group), ..row });
    lines(rows, true).replacen("group", by.into(), 1)
}

/// Returns the line that [`of_visits`] goes on from.
pub fn header_of_visits() -> String {
    lines([VisitRow::default()], true).split_inclusive('\n').take(1).collect()
}

pub fn of_visits(mut visits: Vec<VisitRow>) -> String {
    for visit in &mut visits {
        for cell in [&mut visit.restaurant_id, &mut visit.party_id].into_iter().chain(&mut visit.table_id) {
            *cell = as_text(std::mem::take(cell));
        }
    }
    lines(visits, false)
}

pub fn of_sales(rows: Vec<SalesRow>) -> String {
    let header = lines([SalesRow::default()], true).split_inclusive('\n').take(1).collect::<String>();
    let safe = |row: SalesRow| SalesRow { show_id: row.show_id.map(as_text), title: row.title.map(as_text), ..row };
    header + &lines(rows.into_iter().map(safe), false)
}

/// A spreadsheet works out a cell that begins with one of some signs, unless an apostrophe comes first. Where lists are
/// separated by semicolons, a cell begins after each of those too.
fn as_text(cell: String) -> String {
    let guard = |part: &str| {
        let is_formula =
            part.trim_start_matches(|sign: char| sign.is_whitespace() || sign == '"').starts_with(['=', '+', '-', '@']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    cell.split_inclusive([';', '\t', '\r', '\n']).map(guard).collect()
}

fn lines(rows: impl IntoIterator<Item = impl Serialize>, has_header: bool) -> String {
    let mut writer = csv::WriterBuilder::new().has_headers(has_header).from_writer(Vec::new());
    rows.into_iter().for_each(|row| writer.serialize(row).expect("a row is flat"));
    String::from_utf8(writer.into_inner().expect("a vector takes all")).expect("every cell is text")
}
