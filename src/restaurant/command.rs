use crate::values::{Id, PhoneRegion};

/// What a well-formed event asks of the rules.
#[derive(Debug, PartialEq)]
pub enum Command {
    Configure {
        tables: Vec<(Id, u32)>,
        settings: Box<Settings>,
    },
    Join {
        party: Id,
        size: u32,
        phone: Option<Id>,
        name: Option<Id>,
    },
    Confirm {
        party: Id,
    },
    /// The notified party sits at the table that is held for it.
    Seat {
        party: Id,
    },
    /// A fact: the party is at this table, whatever was offered.
    SeatAt {
        party: Id,
        table: Id,
        size: Option<u32>,
    },
    Cancel {
        party: Id,
    },
    FreeTable {
        table: Id,
        party: Option<Id>,
    },
}

#[derive(Debug, PartialEq)]
pub struct Settings {
    pub name: Option<Id>,
    pub timezone: Option<Id>,
    pub phone_region: Option<PhoneRegion>,
    pub hold_seconds: u32,
    pub arrival_seconds: u32,
    pub aging_seconds: u32,
    pub requeue: bool,
}

/// The party and table that a command names, for its refusal.
pub struct Subject {
    pub party: Option<Id>,
    pub table: Option<Id>,
}

impl Command {
    pub(super) fn subject(&self) -> Subject {
        let (party, table) = match self {
            Self::Configure { .. } => (None, None),
            Self::Join { party, .. } | Self::Confirm { party } | Self::Seat { party } | Self::Cancel { party } => {
                (Some(party), None)
            }
            Self::SeatAt { party, table, .. } => (Some(party), Some(table)),
            Self::FreeTable { table, party } => (party.as_ref(), Some(table)),
        };
        Subject { party: party.cloned(), table: table.cloned() }
    }
}
