//! Measures an on-sale in a hall of 40,000 where buyers give only a number of seats, against one where they name them.

use anyhow::Result;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::Size;
use crate::on_sale::{self, Sale};
use crate::report::Figures;

/// The hall has so many rows, each of so many seats.
const SIDE: usize = 200;

/// The seats of one party.
struct Block {
    row: usize,
    first: usize,
    count: usize,
}

/// Runs the section `best-seats`. The shows go on sale one after another, and each is sold until it is 90% full.
pub fn compare(size: &Size) -> Result<()> {
    let blocks = blocks_of_one_show();
    let shows = (size.events / 10).div_ceil(blocks.len());
    let holds = || (0..shows).flat_map(|show| blocks.iter().map(move |block| (show, block)));
    let name =
        |block: &Block| Vec::from_iter((0..block.count).map(|seat| format!("R{}-{}", block.row, block.first + seat)));
    let sale = |field: &str, seats: &dyn Fn(&Block) -> Value| {
        Sale::of(
            (SIDE, SIDE),
            shows,
            holds().map(|(show, block)| json!({"show_id": format!("s{show}"), field: seats(block)})),
        )
    };
    let named = sale("seats", &|block| name(block).into())?;
    let best = sale("quantity", &|block| block.count.into())?;
    let mut figures = Figures::default();
    for _ in 0..size.runs {
        for (name, sale) in [("Named seats", &named), ("Best available", &best)] {
            on_sale::through_kafka(sale, holds().count())?.add_to(&mut figures, name, holds().count());
        }
    }
    figures.print();
    Ok(())
}

/// Cuts the rows into blocks of one to six seats, and returns nine in ten of them in random order.
fn blocks_of_one_show() -> Vec<Block> {
    let mut rng = SmallRng::seed_from_u64(1);
    let mut blocks = Vec::new();
    for row in 0..SIDE {
        let mut first = 1;
        while first <= SIDE {
            let count = rng.random_range(1..=6).min(SIDE + 1 - first);
            blocks.push(Block { row, first, count });
            first += count;
        }
    }
    blocks.shuffle(&mut rng);
    blocks.truncate(blocks.len() * 9 / 10);
    blocks
}
