use crate::values::{Id, PhoneRegion, Time};

/// What a well-formed event asks of the rules.
#[derive(Debug, PartialEq)]
pub enum Command {
    Configure {
        tables: Vec<(Id, u32)>,
        settings: Box<Settings>,
    },
    Join(Join),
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
    Pause,
    Resume,
    Remove,
}

#[derive(Debug, PartialEq)]
pub struct Join {
    pub party: Id,
    pub size: u32,
    pub phone: Option<Id>,
    pub name: Option<Id>,
    /// By the sender's own clock.
    pub at: Option<Time>,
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
    /// Whether it only records what hosts do, with no offers and no texts.
    pub observe: bool,
    pub max_join_age_seconds: Option<u32>,
}

/// The party and table that a command names, for its refusal.
pub struct Subject {
    pub party: Option<Id>,
    pub table: Option<Id>,
}

impl Command {
    pub(super) fn subject(&self) -> Subject {
        let (party, table) = match self {
            Self::Configure { .. } | Self::Pause | Self::Resume | Self::Remove => (None, None),
            Self::Join(Join { party, .. })
            | Self::Confirm { party }
            | Self::Seat { party }
            | Self::Cancel { party } => (Some(party), None),
            Self::SeatAt { party, table, .. } => (Some(party), Some(table)),
            Self::FreeTable { table, party } => (party.as_ref(), Some(table)),
        };
        Subject { party: party.cloned(), table: table.cloned() }
    }
}
