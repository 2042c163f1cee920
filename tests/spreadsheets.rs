//! Tests of the built binary on spreadsheets, as people really save and type them.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};

use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet};
use serde_json::Value;
use tempfile::TempDir;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

const FLOOR: &str = include_str!("../examples/floor.csv");
const RESERVATIONS: &str = include_str!("../examples/reservations.csv");
const ONE_RESERVATION: &str = "Date,Time,Guests,Name\n2027-03-05,19:30,2,Zoë\n";
/// This is 5 March 2027, as a spreadsheet counts days from 1900.
const FIFTH_OF_MARCH: f64 = 46_451.0;

/// A directory that has the example floor as `floor.csv`, and in which commands run.
struct Folder(TempDir);

/// The exit code and the output of a command that has ended.
struct Finished {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("floor.csv", FLOOR);
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn run(&self, args: &[&str], stdin: Stdio) -> Finished {
        let mut command = Command::new(env!("CARGO_BIN_EXE_maitred"));
        let output = command.args(args).env_clear().current_dir(self.0.path()).stdin(stdin).output().unwrap();
        Finished {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Saves a file and replays it for a restaurant in Paris. With the name `-` it is given on stdin.
    fn replay(&self, name: &str, bytes: impl AsRef<[u8]>, flags: &[&str]) -> Finished {
        self.write(name, bytes);
        let usual = ["replay", name, "--set", "restaurant_id=bistro/soho", "--set", "timezone=Europe/Paris"];
        self.run(&[&usual[..], flags].concat(), File::open(self.0.path().join(name)).unwrap().into())
    }

    /// Replays reservations on `floor.csv`.
    fn book(&self, name: &str, bytes: impl AsRef<[u8]>, flags: &[&str]) -> Finished {
        self.replay(name, bytes, &[&["--floor", "floor.csv"][..], flags].concat())
    }
}

impl Finished {
    fn outcomes(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn assert_same_as(&self, clean: &Self) {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        assert!(!clean.stdout.is_empty(), "{}", clean.stderr);
        assert_eq!(self.stdout, clean.stdout, "{}", self.stderr);
    }

    #[track_caller]
    fn assert_says(&self, words: &str) {
        assert!(self.stderr.contains(words), "{words:?} is not in {}", self.stderr);
    }

    #[track_caller]
    fn assert_fails_saying(&self, words: &str) {
        self.assert_says(words);
        assert_eq!(self.code, Some(1), "{}", self.stderr);
    }
}

/// Writes CSV into a sheet, with numbers as numbers.
fn fill(sheet: &mut Worksheet, csv: &str) {
    let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(csv.as_bytes());
    for (row, record) in (0_u32..).zip(reader.into_records()) {
        for (column, cell) in (0_u16..).zip(&record.unwrap()) {
            match cell.parse::<u32>() {
                Ok(number) if !cell.starts_with('+') => sheet.write(row, column, number).unwrap(),
                _ => sheet.write(row, column, cell).unwrap(),
            };
        }
    }
}

/// Returns a workbook that has a sheet for each name and CSV.
fn workbook(sheets: &[(&str, &str)]) -> Workbook {
    let mut workbook = Workbook::new();
    for (name, csv) in sheets {
        fill(workbook.add_worksheet().set_name(*name).unwrap(), csv);
    }
    workbook
}

/// Returns `ONE_RESERVATION` with its date and time in cells of those types, under a title and away from the corner.
fn typed_workbook(day: f64) -> Vec<u8> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.merge_range(0, 1, 0, 4, "Bookings for Friday", &Format::new()).unwrap();
    sheet.write_row(2, 1, ["Date", "Time", "Guests", "Name"]).unwrap();
    sheet.write_number_with_format(3, 1, day, &Format::new().set_num_format("mm/dd/yy")).unwrap();
    sheet.write_number_with_format(3, 2, 0.8125, &Format::new().set_num_format("h:mm AM/PM")).unwrap();
    sheet.write(3, 3, 2.0).unwrap();
    sheet.write(3, 4, "Zoë").unwrap();
    sheet.write(1_048_575, 16_383, "stray").unwrap();
    workbook.save_to_buffer().unwrap()
}

fn zipped(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(io::Cursor::new(Vec::new()));
    for (name, text) in parts {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Returns a workbook whose XML has one piece of text in place of another.
fn edited(workbook: Vec<u8>, from: &str, to: &str) -> Vec<u8> {
    let mut archive = ZipArchive::new(io::Cursor::new(workbook)).unwrap();
    let mut parts = Vec::new();
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).unwrap();
        let mut text = String::new();
        part.read_to_string(&mut text).unwrap();
        parts.push((String::from_utf8(part.name_raw().to_vec()).unwrap(), text.replace(from, to)));
    }
    zipped(&Vec::from_iter(parts.iter().map(|(name, text)| (name.as_str(), text.as_str()))))
}

/// Returns `ONE_RESERVATION` as LibreOffice saves it, followed by more rows.
fn open_document(more_rows: &str) -> Vec<u8> {
    let text = |text: &str| {
        format!(r#"<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>"#)
    };
    let header = ["Date", "Time", "Guests", "Name"].map(text).concat();
    let values = concat!(
        r#"<table:table-cell office:value-type="date" office:date-value="2027-03-05"/>"#,
        r#"<table:table-cell office:value-type="time" office:time-value="PT19H30M00S"/>"#,
        r#"<table:table-cell office:value-type="float" office:value="2"/>"#,
    );
    let content = format!(
        "<office:document-content><office:body><office:spreadsheet><table:table table:name=\"Friday\">\
         <table:table-row>{header}</table:table-row><table:table-row>{values}{}</table:table-row>{more_rows}\
         </table:table></office:spreadsheet></office:body></office:document-content>",
        text("Zoë")
    );
    zipped(&[
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest:manifest/>"),
        ("content.xml", content.as_str()),
    ])
}

#[test]
fn a_spreadsheet_gives_the_same_reservations_however_it_was_saved() {
    let folder = Folder::new();
    let sheet = RESERVATIONS;
    let clean = folder.book("-", sheet, &[]);
    let outcomes = clean.outcomes();
    let tables = Vec::from_iter(outcomes.iter().map(|it| it.get("table_id").unwrap_or(&it["type"]).to_string()));
    assert_eq!(tables.join(" ").replace('"', ""), "configured T1 T7 T2+T3+T4+T5+T6 rejected");
    assert_eq!(outcomes[1]["starts_at"], "2027-03-05T18:00:00Z");
    assert_eq!(clean.stderr, "");

    // Other separators, line ends, headings and formats give the same outcomes.
    for variant in [
        format!("\u{feff}sep=;\n{}", sheet.replace(',', ";").replace("; with", ", with")).replace('\n', "\r\n"),
        sheet.replace('\n', ",\r,,,,,,\r").replace(",2,", ", 2.0 ,").replace("19:30", "7:30 PM"),
        sheet.replace("Guests", "Pax").replace("Phone", "TEL ").replace("2027-03-05", "5 Mar 2027"),
        sheet.replace("2027-03-05", "46451").replace(",10,", ",1.0E+01,").replace(",4,", ",４,"),
        sheet.replace('ë', "e\u{308}").replace("with a", "with\u{a0}a"),
        format!("# Exported: 2027-03-01\nSoho report,,,,,\n\n{sheet}Total,,18,,,\n"),
        format!("```csv\nDetails,,Values,,,\n{}```\n", sheet.replace("Needs\n", "Needs\n,,-,,,\n")),
    ] {
        folder.book("-", variant, &[]).assert_same_as(&clean);
    }
    let foreign = sheet.replace("Guests", "Couverts").replace("2027-03-05", "5/3/2027");
    for format in ["%d/%m/%Y %H:%M", "%d/%m/%Y"] {
        folder.book("-", &foreign, &["--column", "size=couverts", "--date-format", format]).assert_same_as(&clean);
    }
    let by_hand = sheet.replace("2027-03-05", "Fri 5 March").replace("19:", "7:").replace("20:", "8:");
    folder.book("-", by_hand, &["--year", "2027", "--clock", "pm"]).assert_same_as(&clean);
}

#[test]
fn a_sheet_that_is_broken_or_ambiguous_is_refused_with_the_reason() {
    let folder = Folder::new();
    let sheet = RESERVATIONS;
    for (variant, fault) in [
        (sheet.replace("2027-03-05,19:30", "5/3/2027,19:30"), "line 4: \"5/3/2027 19:30\" is ambiguous; give --date-"),
        (sheet.replace("19:30", "7:30"), "line 4: \"2027-03-05 7:30\" is ambiguous"),
        (sheet.replace("Guests", "Couverts"), "no column is size; name one with --column"),
        (sheet.replace("Guests", "Seats"), "no column is size"),
        (sheet.replace("19:30", "19:30-21:00"), "line 4: \"2027-03-05 19:30-21:00\" is not a date and time"),
        (sheet.replace("2027-03-05", "05/03/27"), "line 2: \"05/03/27 19:00\" is ambiguous"),
        (sheet.replace("high chair", "\"high chair"), "line 3: a quote is not closed"),
        (sheet.replace("Needs", "Covers"), "several columns could be size"),
        (sheet.replace('"', ""), "line 3: it has 7 cells"),
        (sheet.replace(",10,", ",about 10,"), "line 4: size is not a whole number"),
        (String::new(), "it is empty"),
    ] {
        folder.book("a.csv", variant, &[]).assert_fails_saying(&format!("a.csv: {fault}"));
    }
}

#[test]
fn a_cancelled_row_does_not_take_the_table_of_a_confirmed_one() {
    let folder = Folder::new();
    folder.write("floor.csv", "table,seats,joinable\n8,4,wall\n9,4,wall\n");
    let export = "Visit Date,Visit Time,Guest Name,Size,Status,Table,Source\n\
                  2027-03-05,06:00 PM,Ana,4,Cancelled,8,Phone\n\
                  2027-03-05,06:00 PM,Ben,4,Confirmed,8,Web\n\
                  2027-03-05,09:00 PM,Cy,8,Pencilled,\"8,9\",Web\n";
    folder.book("a.csv", export, &[]).assert_fails_saying("a.csv: line 4: the status \"Pencilled\" is not known");

    let result = folder.book("a.csv", export, &["--status", "pencilled=booked"]);
    let reserved = result.outcomes().into_iter().filter(|outcome| outcome["type"] == "reserved");
    assert_eq!(Vec::from_iter(reserved.map(|outcome| outcome["table_id"].clone())), ["8", "8+9"]);
    assert_eq!(result.stderr, "a.csv: columns that were not used: \"Source\"\n");
}

#[test]
fn a_column_in_utc_is_not_taken_for_local_time() {
    let sheet = "Date,Time,Guests,Booked at\n2027-03-05,19:00,2,2027-03-05 22:10\n";
    let result = Folder::new().book("a.csv", sheet, &["--set", "timezone=America/Los_Angeles", "--zone", "at=UTC"]);
    assert_eq!(result.outcomes()[1]["type"], "reserved", "{}", result.stdout);
}

#[test]
fn text_that_is_not_utf_8_needs_its_encoding_or_a_byte_order_mark() {
    let folder = Folder::new();
    let clean = folder.book("a.csv", ONE_RESERVATION, &[]);
    let windows = b"Date;Time;Guests;Name\r\n2027-03-05;19:30;2;Zo\xeb\r\n";
    let refused = folder.book("a.csv", windows, &[]);
    refused.assert_fails_saying("a.csv: line 2: the text is not UTF-8; save the file as UTF-8");
    refused.assert_says("--encoding");
    folder.book("a.csv", windows, &["--encoding", "cp1252"]).assert_same_as(&clean);

    let utf16 = Vec::from_iter(format!("\u{feff}{ONE_RESERVATION}").encode_utf16().flat_map(u16::to_le_bytes));
    folder.book("a.csv", &utf16, &[]).assert_same_as(&clean);
    folder.book("a.csv", &utf16[2..], &[]).assert_fails_saying("--encoding");
}

#[test]
fn a_message_names_the_floor_plan_when_that_is_at_fault() {
    let folder = Folder::new();
    folder.write("floor.csv", "table,seats\nT1,2\nT2,four\n");
    let result = folder.book("a.csv", ONE_RESERVATION, &[]);
    result.assert_fails_saying("floor.csv: line 3: capacity is not a whole number");
    assert!(!result.stderr.contains("a.csv"), "{}", result.stderr);

    folder.write("floor.csv", format!("table,seats\n{},2\n", "T".repeat(300)));
    let result = folder.book("a.csv", ONE_RESERVATION, &[]);
    result.assert_fails_saying("floor.csv: line 2: a table's id");
    result.assert_says("skipped the floor plan in floor.csv");
}

#[test]
fn a_workbook_gives_the_same_reservations_as_csv() {
    let folder = Folder::new();
    let clean = folder.book("a.csv", ONE_RESERVATION, &[]);
    let result = folder.book("a.XLSX", typed_workbook(FIFTH_OF_MARCH), &[]);
    result.assert_same_as(&clean);
    result.assert_says("line 1 (\"Bookings for Friday\"), line 1048576 (\"stray\")");
    folder.book("-", typed_workbook(FIFTH_OF_MARCH), &[]).assert_same_as(&clean);

    let from_a_mac = edited(typed_workbook(FIFTH_OF_MARCH - 1462.0), "<workbookPr ", "<workbookPr date1904=\"1\" ");
    folder.book("a.xlsx", from_a_mac, &[]).assert_same_as(&clean);
    folder.book("a.ods", open_document(""), &[]).assert_same_as(&clean);
    folder.book("a.xls", ONE_RESERVATION.replace(',', "\t"), &[]).assert_same_as(&clean);
}

#[test]
fn a_cell_that_is_merged_down_counts_for_each_of_its_rows() {
    let folder = Folder::new();
    let csv = "Guests,Date,Time,Status\n2,2027-03-05,19:00,Cancelled\n3,2027-03-05,20:00,Cancelled\n4,2027-03-06,20:00,Booked\n";
    let mut book = workbook(&[("Week", csv)]);
    let sheet = book.worksheet_from_index(0).unwrap();
    sheet.merge_range(1, 1, 2, 1, "2027-03-05", &Format::new()).unwrap();
    sheet.merge_range(1, 3, 2, 3, "Cancelled", &Format::new()).unwrap();
    folder.book("week.xlsx", book.save_to_buffer().unwrap(), &[]).assert_same_as(&folder.book("week.csv", csv, &[]));
}

#[test]
fn a_workbooks_numbers_are_ids_and_its_errors_refuse_their_rows() {
    let mut book = workbook(&[("Friday", "Booking ID,Guests,Starts at\n1001,2,\n1002,,2027-03-05 20:00\n")]);
    let sheet = book.worksheet_from_index(0).unwrap();
    let format = Format::new().set_num_format("dd/mm/yyyy hh:mm");
    sheet.write_number_with_format(1, 2, FIFTH_OF_MARCH + 20.0 / 24.0, &format).unwrap();
    sheet.write_formula(2, 1, Formula::new("=1/0").set_result("#DIV/0!")).unwrap();

    let result = Folder::new().book("a.xlsx", book.save_to_buffer().unwrap(), &[]);
    result.assert_fails_saying("a.xlsx: line 3: size is the spreadsheet error #DIV/0!");
    assert_eq!(result.outcomes()[1]["party_id"], "1001");
    assert_eq!(result.outcomes()[1]["starts_at"], "2027-03-05T19:00:00Z");
}

#[test]
fn of_several_sheets_the_only_usable_one_is_read_and_otherwise_the_user_chooses() {
    let folder = Folder::new();
    let clean = folder.book("a.csv", RESERVATIONS, &[]);
    let mut book = workbook(&[("Read me", "Ask the host"), ("Tables", FLOOR), ("Friday", RESERVATIONS)]);
    fill(book.add_worksheet().set_hidden(true), ONE_RESERVATION);
    let result = folder.replay("a.xlsx", book.save_to_buffer().unwrap(), &["--floor", "a.xlsx"]);
    result.assert_same_as(&clean);
    result.assert_says("a.xlsx: read the sheet \"Friday\", and not \"Read me\", \"Tables\"");

    let two = workbook(&[("Thursday", ONE_RESERVATION), ("Friday", RESERVATIONS)]).save_to_buffer().unwrap();
    folder.book("b.xlsx", &two, &[]).assert_fails_saying("\"Thursday\", \"Friday\"; choose one with --sheet");
    folder.book("b.xlsx", &two, &["--sheet", "friday"]).assert_same_as(&clean);
    folder.book("b.xlsx", &two, &["--sheet", "Monday"]).assert_fails_saying("there is no such sheet");
}

#[test]
fn a_workbook_that_is_damaged_or_would_exhaust_memory_is_refused() {
    let folder = Folder::new();
    let whole = typed_workbook(FIFTH_OF_MARCH);
    folder
        .book("a.xlsx", &whole[..whole.len() / 2], &[])
        .assert_fails_saying("a.xlsx: it cannot be read as a workbook");

    let bomb = zipped(&[("xl/sharedStrings.xml", " ".repeat(129 << 20).as_str())]);
    folder.book("a.xlsx", bomb, &[]).assert_fails_saying("a.xlsx: unpacked, it is over the limit");

    let repeated = "<table:table-row table:number-rows-repeated=\"1000000\"><table:table-cell \
                    table:number-columns-repeated=\"90\" office:value-type=\"float\" office:value=\"1\"/>\
                    </table:table-row>";
    folder.book("a.ods", open_document(repeated), &[]).assert_fails_saying("a.ods: its sheets are over the limit");
}

#[test]
fn simulate_reads_a_floor_plan_from_a_workbook() {
    let folder = Folder::new();
    folder.write("floor.xlsx", workbook(&[("Tables", FLOOR)]).save_to_buffer().unwrap());
    let simulate = |name: &str| folder.run(&["simulate", name, "--evenings", "2"], Stdio::null());
    simulate("floor.xlsx").assert_same_as(&simulate("floor.csv"));
}
