//! Keeps an edit of a spreadsheet's row from undoing what has been changed here since the row was last sent.

use crate::rules::restaurant::command::{GivenPhone, ReservationRequest};
use crate::rules::restaurant::diary::Reservation;
use crate::rules::restaurant::last_heard::{DoneHere, Heard};
use crate::rules::restaurant::marks::Marks;
use crate::values::When;

/// Gives each field of a row that has not been edited the value that its booking has now. It returns whether the row
/// still replaces something that was changed here.
pub fn keep_what_is_unedited(row: &mut ReservationRequest, new: Marks, heard: &Heard, booking: &Reservation) -> bool {
    let own_phone = || booking.phone.map(|phone| GivenPhone { text: phone.e164().as_str().into(), region: None });
    // A spreadsheet rounds long numbers by itself, so a phone that has become unusable is no edit.
    if row.phone.is_some() && new.phone.is_none() && booking.phone.is_some() {
        row.phone = own_phone();
    }
    if heard.since != Some(DoneHere::Changed) {
        return false;
    }
    let Some(old) = heard.row else { return true };
    let here = Marks::of(booking);
    if new.size == old.size {
        row.size = here.size;
    }
    if new.starts_at == old.starts_at {
        row.starts_at = Some(When::Exact(booking.starts_at));
        row.date = None;
    }
    if (new.starts_at, new.ends_at) == (old.starts_at, old.ends_at) {
        row.ends_at = here.ends_at.map(When::Exact);
    }
    if new.name == old.name {
        row.name = booking.name.clone();
    }
    if new.phone == old.phone {
        row.phone = own_phone();
    }
    if new.needs == old.needs {
        row.needs = Some(booking.needs.clone());
    }
    if new.profile == old.profile {
        row.profile = Default::default();
    }
    let replaces_table = clash(&heard.table, &row.table, &booking.chosen_table);
    if row.table == heard.table {
        row.table = booking.chosen_table.clone();
    }
    replaces_table
        || clash(old.size, new.size, here.size)
        || clash(old.starts_at, new.starts_at, here.starts_at)
        || clash(old.name, new.name, here.name)
        || clash(old.phone, new.phone, here.phone)
}

/// Whether both sides have changed a value, each in its own way.
fn clash<T: PartialEq>(old: T, new: T, here: T) -> bool {
    new != old && here != old && new != here
}
