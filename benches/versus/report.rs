//! Figures as a Markdown table, and as the README's chart.

use std::fmt::Write;

use anyhow::Result;

use crate::Size;

pub const RATE: &str = "Events a second";
pub const CPU: &str = "CPU, µs an event";
pub const MEMORY: &str = "Peak memory, MiB";

/// Each run's value, by contender and measure, in the order in which they came.
#[derive(Default)]
pub struct Figures(Vec<(String, String, f64)>);

impl Figures {
    pub fn add(&mut self, contender: &str, measure: &str, value: f64) {
        self.0.push((contender.into(), measure.into(), value));
    }

    /// A cell is the median, the range of the runs, and the median's ratio to the first column's.
    pub fn print(&self) {
        let (contenders, measures) = (self.distinct(|figure| &figure.0), self.distinct(|figure| &figure.1));
        println!("| | {} |\n|{}", contenders.join(" | "), "---|".repeat(contenders.len() + 1));
        for measure in measures {
            let cell = |contender: &&str| {
                let Some([least, median, most]) = self.spread(contender, measure) else { return String::new() };
                let range = if least < most { format!(" ({}–{})", round(least), round(most)) } else { String::new() };
                let first = self.spread(contenders[0], measure).filter(|_| *contender != contenders[0]);
                format!(
                    "{}{range}{}",
                    round(median),
                    first.map_or(String::new(), |[_, first, _]| format!(", {:.2}×", median / first))
                )
            };
            println!("| {measure} | {} |", contenders.iter().map(cell).collect::<Vec<_>>().join(" | "));
        }
        println!();
    }

    pub fn chart(&self, size: &Size) -> Result<()> {
        let contenders: Vec<_> =
            self.distinct(|figure| &figure.0).into_iter().filter(|name| *name != "Floor").collect();
        let mut svg = String::from(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 125" font-family="sans-serif" font-size="13">"#,
        );
        writeln!(svg, "\n<rect width=\"860\" height=\"125\" fill=\"white\"/>")?;
        for (row, contender) in contenders.iter().enumerate() {
            writeln!(svg, r#"<text x="10" y="{}">{contender}</text>"#, 52 + row * 28)?;
        }
        for (column, measure) in [RATE, CPU, MEMORY].into_iter().enumerate() {
            let medians: Vec<_> =
                contenders.iter().filter_map(|contender| Some(self.spread(contender, measure)?[1])).collect();
            let (x, most) = (145 + column * 240, medians.iter().copied().fold(f64::MIN_POSITIVE, f64::max));
            writeln!(svg, r#"<text x="{x}" y="22" font-weight="bold">{measure}</text>"#)?;
            for (row, median) in medians.into_iter().enumerate() {
                let (y, width, colour) =
                    (37 + row * 28, (median / most * 165.0) as usize, if row == 0 { "#b5332e" } else { "#9aa3ab" });
                writeln!(svg, r#"<rect x="{x}" y="{y}" width="{width}" height="20" fill="{colour}"/>"#)?;
                writeln!(svg, r#"<text x="{}" y="{}">{}</text>"#, x + width + 5, y + 15, round(median))?;
            }
        }
        let path = format!("target/performance-{}.svg", size.name);
        println!("The chart is in {path}.");
        Ok(std::fs::write(path, svg + "</svg>\n")?)
    }

    fn distinct<'a>(&'a self, part: impl Fn(&'a (String, String, f64)) -> &'a String) -> Vec<&'a str> {
        let mut distinct = Vec::new();
        for name in self.0.iter().map(part) {
            if !distinct.contains(&name.as_str()) {
                distinct.push(name.as_str());
            }
        }
        distinct
    }

    fn spread(&self, contender: &str, measure: &str) -> Option<[f64; 3]> {
        let mut values: Vec<_> = self
            .0
            .iter()
            .filter(|figure| figure.0 == contender && figure.1 == measure)
            .map(|figure| figure.2)
            .collect();
        values.sort_by(f64::total_cmp);
        let last = values.len().checked_sub(1)?;
        Some([values[0], f64::midpoint(values[last / 2], values[last.div_ceil(2)]), values[last]])
    }
}

fn round(value: f64) -> String {
    match value {
        10_000.0.. => format!("{:.0},000", value / 1000.0),
        100.0.. => format!("{value:.0}"),
        1.0.. => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}
