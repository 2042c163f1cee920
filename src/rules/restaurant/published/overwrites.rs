//! What each event sets, by which a dead letter is known to be too late to send again.

use super::event::RestaurantEvent;
use crate::engine::Overwrite;
use crate::engine::OverwriteKind::{Adds, Changes, Ends};
use crate::values::Id;

pub fn of(event: &RestaurantEvent) -> Vec<Overwrite> {
    let (party, table) = (event.party_id.as_ref().map(|id| &id.0), event.table_id.as_ref().map(|id| &id.0));
    let no_id = Id::default();
    let whole = Some(&no_id);
    let visit = |kind| vec![("the same party", party, kind), ("the evening", whole, Adds)];
    let mut sets = match event.kind.as_str() {
        "configure" | "amend" => vec![("the settings", whole, Changes)],
        "pause" | "resume" => vec![("the pause", whole, Changes)],
        "pause_line" | "resume_line" => vec![("the line's pause", whole, Changes)],
        // A block for a period undoes no other.
        "block_table" if event.starts_at.is_some() || event.date.is_some() => {
            vec![("the same table's block", table, Adds)]
        }
        "block_table" | "unblock_table" => vec![("the same table's block", table, Changes)],
        "reserve" => vec![("the same reservation", party, Adds)],
        // The rules themselves tell whether a snapshot with a time or a version is out of date.
        "sync_reservation" if event.at.is_some() || event.version.is_some() => {
            vec![("the same reservation", party, Adds)]
        }
        "change_reservation" | "sync_reservation" => vec![("the same reservation", party, Changes)],
        "cancel_reservation" => vec![("the same reservation", party, Ends)],
        "join" | "arrive" | "put_back" => visit(Adds),
        "confirm" | "call" | "withdraw" | "take_back" | "resize" | "text_again" | "change_party" | "swap_tables"
        | "report_reply" => visit(Changes),
        "cancel" => visit(Ends),
        "seat" => [visit(Changes), vec![("the same table", table, Changes)]].concat(),
        "free_table" | "reset_table" => vec![("the same table", table, Changes)],
        "close" => vec![("the evening", whole, Ends)],
        "open" => vec![("the evening", whole, Changes)],
        "remove" | "send_code" | "request_alert" | "forget_guest" => vec![],
        _ => return Vec::new(),
    };
    sets.push(("the restaurant", whole, if event.kind == "remove" { Ends } else { Adds }));
    let own = sets.into_iter().filter_map(|(what, id, kind)| Some(Overwrite { what, id: id?.clone(), kind }));
    own.chain(event.phone.as_ref().map(|phone| Overwrite::of_guest(&event.kind, &phone.0))).collect()
}
