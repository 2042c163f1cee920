//! A screen's seats: where each is, what it is called, and of what type.

use std::hash::Hash;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use xxhash_rust::xxh3::Xxh3;

use crate::values::Id;
use crate::wire::Count;
use crate::wire::checks::{self, Checked, invalid};

pub const STANDARD: &str = "standard";
pub const WHEELCHAIR: &str = "wheelchair";
pub const COMPANION: &str = "companion";
/// Seats of this type are paired from the left, and a pair is sold together.
pub const COUPLE: &str = "couple";
/// Only a buyer who asks for one of these types is given such a seat.
pub const SPECIAL_TYPES: [&str; 3] = [WHEELCHAIR, COMPANION, COUPLE];

// These are what a seat's fields can count, and are far above any limit that an event has had.
const MOST_ROWS: usize = 1 << 15;
const WIDEST_ROW: usize = 1 << 13;
const MOST_SEATS: usize = 1 << 22;

/// The seats that some rows make. It never changes.
#[derive(Debug)]
pub struct Hall {
    /// From the screen to the back. A hall is stored as these.
    rows: Vec<Row>,
    /// The rows whose seats are numbered, and the seats of those that have labels.
    by_row: HashMap<Id, Range<SeatNo>>,
    by_label: HashMap<Id, SeatNo>,
    seats: Vec<Seat>,
    /// The first seat of each row, and then the number of seats.
    row_starts: Vec<SeatNo>,
    /// The seats that have no neighbour before them, or are the first or the first after some of a special type.
    run_starts: FixedBitSet,
    /// The seats whose type is not that of the seat before.
    type_starts: FixedBitSet,
    /// The right-hand seat of each seat for two.
    second_halves: FixedBitSet,
    types: Vec<Id>,
    digest: u128,
}

/// A seat's place in its hall, counting from 0 along the rows.
pub type SeatNo = u32;

/// A row as the cinema has described it: by its number of seats, or by a plan such as `##|WW`.
#[derive(Debug, Hash)]
pub struct Row {
    pub name: Id,
    pub seats: Option<u32>,
    pub seat_type: Option<Id>,
    pub plan: Option<Id>,
    pub zones: Vec<Zone>,
    /// The whole name of each seat. Without them, seats are numbered from 1 after the row's name.
    pub labels: Option<Vec<Id>>,
}

/// Seats that have another type than their row. Both ends are included, and count from 1.
#[derive(Debug, Hash)]
pub struct Zone {
    pub first: u32,
    pub last: u32,
    pub seat_type: Id,
}

#[derive(Clone, Copy, Debug)]
pub struct Seat {
    /// The row, counting from 0 at the screen.
    pub row: u16,
    number: u16,
    /// The distance from the middle of the row, in half seats.
    pub across: i16,
    /// An index into the hall's list of types.
    type_index: u16,
}

impl Hall {
    /// Refuses only rows that make no sense. Limits on their size are for the caller to check, so
    /// that a stored hall still loads after a limit has been lowered.
    pub fn new(rows: Vec<Row>) -> Checked<Self> {
        let unplanned_seats: usize = rows.iter().filter(|row| row.plan.is_none()).map(Row::width).sum();
        if rows.len() > MOST_ROWS || rows.iter().any(|row| row.width() > WIDEST_ROW) || unplanned_seats > MOST_SEATS {
            return Err(invalid("rows", "has more places than a hall can"));
        }
        let (mut by_row, mut by_label) = (HashMap::default(), HashMap::default());
        let mut seats = Vec::new();
        let mut row_starts = vec![0];
        let mut types = Vec::new();
        let mut type_indexes = HashMap::<&str, u16>::default();
        for (row_index, row) in (0..).zip(&rows) {
            let first = seats.len() as SeatNo;
            let laid_out = row.lay_out().map_err(|why| invalid(&format!("row {:?}:", row.name), &why.detail))?;
            let mut numbers = 1..;
            for alike in laid_out.chunk_by(|(_, one), (_, next)| one == next) {
                let (_, seat_type) = alike[0];
                // A record is too small to name more types than 16 bits can count.
                let type_index = *type_indexes.entry(seat_type).or_insert_with(|| {
                    types.push(Id::from(seat_type));
                    (types.len() - 1) as u16
                });
                let seat = |(&(across, _), number)| Seat { row: row_index, number, across, type_index };
                seats.extend(alike.iter().zip(&mut numbers).map(seat));
            }
            match &row.labels {
                Some(labels) => by_label.extend(labels.iter().cloned().zip(first..)),
                None => _ = by_row.insert(row.name.clone(), first..seats.len() as SeatNo),
            }
            row_starts.push(seats.len() as SeatNo);
        }
        let special = SPECIAL_TYPES.map(|name| type_indexes.get(name).copied());
        let special_of = |seat: Seat| special.iter().position(|index| *index == Some(seat.type_index));
        let run_starts =
            changes_in(&seats, |left, right| !left.is_beside(right) || special_of(left) != special_of(right));
        let mut second_halves = FixedBitSet::new();
        for seat in (1..seats.len()).filter(|seat| types[usize::from(seats[*seat].type_index)] == COUPLE) {
            if !run_starts.contains(seat) && !second_halves.contains(seat - 1) {
                second_halves.grow_and_insert(seat);
            }
        }
        let type_starts = changes_in(&seats, |left, right| left.type_index != right.type_index);
        let mut hasher = Xxh3::new();
        rows.hash(&mut hasher);
        let digest = hasher.digest128();
        Ok(Self { rows, by_row, by_label, seats, row_starts, run_starts, type_starts, second_halves, types, digest })
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub fn seats(&self) -> &[Seat] {
        &self.seats
    }

    pub fn seats_in_row(&self, row: usize) -> Range<SeatNo> {
        self.row_starts[row]..self.row_starts[row + 1]
    }

    pub fn run_starts(&self) -> &FixedBitSet {
        &self.run_starts
    }

    pub fn type_starts(&self) -> &FixedBitSet {
        &self.type_starts
    }

    /// This is the same for two halls that were made from the same rows. It is never stored.
    pub fn digest(&self) -> u128 {
        self.digest
    }

    /// Returns about how large its stored form is.
    pub fn stored_bytes(&self) -> usize {
        self.rows.iter().map(Row::stored_bytes).sum()
    }

    /// Returns about how much memory it takes.
    pub fn bytes(&self) -> usize {
        self.stored_bytes()
            + 3 * size_of::<Id>() * self.by_label.len()
            + size_of_val(self.seats.as_slice())
            + size_of_val(self.rows.as_slice())
    }

    pub fn has_type(&self, seat_type: &str) -> bool {
        self.types.iter().any(|known| known == seat_type)
    }

    pub fn type_of(&self, seat: SeatNo) -> &str {
        &self.types[usize::from(self.seats[seat as usize].type_index)]
    }

    pub fn is_second_half(&self, seat: SeatNo) -> bool {
        self.second_halves.contains(seat as usize)
    }

    /// Returns the other half of a seat for two.
    pub fn other_half(&self, seat: SeatNo) -> Option<SeatNo> {
        if self.is_second_half(seat) { Some(seat - 1) } else { self.is_second_half(seat + 1).then_some(seat + 1) }
    }

    /// Lists the wheelchair places that a companion's seat is beside. Any other seat has none.
    pub fn wheelchairs_of(&self, seat: SeatNo) -> impl Iterator<Item = SeatNo> {
        let is_beside = move |other: &Seat| other.is_beside(self.seats[seat as usize]);
        [seat.wrapping_sub(1), seat + 1].into_iter().filter(move |other| {
            self.type_of(seat) == COMPANION
                && self.seats.get(*other as usize).is_some_and(is_beside)
                && self.type_of(*other) == WHEELCHAIR
        })
    }

    pub fn name_of(&self, seat: SeatNo) -> Id {
        let Seat { row, number, .. } = self.seats[seat as usize];
        if let Some(labels) = &self.rows[usize::from(row)].labels {
            return labels[usize::from(number) - 1].clone();
        }
        let mut name = self.rows[usize::from(row)].name.clone();
        name.push_str(itoa::Buffer::new().format(number));
        name
    }

    /// Finds a seat by its name. A row's name may itself end in digits, so each place at which the
    /// number could begin is tried.
    pub fn find(&self, name: &str) -> Option<SeatNo> {
        if let Some(seat) = self.by_label.get(name) {
            return Some(*seat);
        }
        let trailing_digits = name.bytes().rev().take(4).take_while(u8::is_ascii_digit).count();
        (1..=trailing_digits).rev().find_map(|digits| {
            let (row, number) = name.split_at(name.len() - digits);
            let number = number.parse::<usize>().ok().filter(|_| !number.starts_with('0'))?;
            self.by_row.get(row)?.clone().nth(number - 1)
        })
    }
}

impl Seat {
    fn is_beside(self, other: Self) -> bool {
        self.row == other.row && self.across.abs_diff(other.across) == 2
    }
}

/// Returns the seats that differ from the one before them.
fn changes_in(seats: &[Seat], differ: impl Fn(Seat, Seat) -> bool) -> FixedBitSet {
    let mut changes = FixedBitSet::with_capacity(seats.len());
    changes.extend((1..seats.len()).filter(|seat| differ(seats[seat - 1], seats[*seat])));
    changes
}

/// Two halls are equal if they were made from the same rows.
impl PartialEq for Hall {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Row {
    /// Counts its seats, gaps and aisles.
    fn width(&self) -> usize {
        self.plan.as_ref().map_or(self.seat_count().unwrap_or(0), Id::len)
    }

    fn seat_count(&self) -> Option<usize> {
        self.seats.map(|seats| seats as usize).or(self.labels.as_ref().map(Vec::len))
    }

    /// Returns each seat's distance from the middle, and its type.
    fn lay_out(&self) -> Checked<Vec<(i16, &str)>> {
        let plan = match &self.plan {
            Some(plan) => plan.clone(),
            None => "#".repeat(checks::needed("seats", self.seat_count())?).into(),
        };
        let mut seats = Vec::new();
        let leftmost = 1 - plan.len() as i16;
        for (across, sign) in (leftmost..).step_by(2).zip(plan.chars()) {
            match sign {
                '#' => seats.push((across, self.seat_type.as_deref().unwrap_or(STANDARD))),
                'W' | 'w' => seats.push((across, WHEELCHAIR)),
                'C' | 'c' => seats.push((across, COMPANION)),
                'D' | 'd' => seats.push((across, COUPLE)),
                '.' | '|' | ' ' => {}
                _ => {
                    let signs = "may have only # (a seat), W (a wheelchair place), C (a companion's seat), \
                                 DD (a seat for two), . (a gap) and | (an aisle)";
                    return Err(invalid("plan", signs));
                }
            }
        }
        if let Some(count) = self.seats.filter(|count| *count as usize != seats.len()) {
            return Err(invalid("seats", &format!("is {count}, and the plan has {}", seats.len())));
        }
        if plan.to_ascii_uppercase().replace("DD", "").contains('D') {
            return Err(invalid("plan", "has half of a seat for two; write that as DD"));
        }
        if let Some(count) = self.labels.as_ref().map(Vec::len).filter(|count| *count != seats.len()) {
            return Err(invalid("labels", &format!("has {count} names, and the row has {} seats", seats.len())));
        }
        for zone in &self.zones {
            let first = checks::between(1, seats.len() as u32, "a zone's first", Count(zone.first.cast_signed()))?;
            let last = checks::between(first, seats.len() as u32, "a zone's last", Count(zone.last.cast_signed()))?;
            for (_, seat_type) in &mut seats[first as usize - 1..last as usize] {
                if *seat_type != WHEELCHAIR {
                    *seat_type = &zone.seat_type;
                }
            }
        }
        Ok(seats)
    }

    fn stored_bytes(&self) -> usize {
        // This allows for the lengths, numbers and nulls of a row or a zone.
        const OVERHEAD: usize = 8;
        let texts = [Some(&self.name), self.seat_type.as_ref(), self.plan.as_ref()];
        let zones: usize = self.zones.iter().map(|zone| OVERHEAD + zone.seat_type.len()).sum();
        OVERHEAD
            + texts.into_iter().flatten().map(Id::len).sum::<usize>()
            + zones
            + self.labels.iter().flatten().map(|label| 2 + label.len()).sum::<usize>()
    }
}
