//! The warnings of a `configure` or `amend` that is carried out, and that leaves something amiss.

use std::collections::BTreeMap;

use crate::rules::cinema::catalog::Catalog;
use crate::rules::cinema::hall::STANDARD;
use crate::rules::cinema::programme::Programme;
use crate::rules::cinema::show::Show;
use crate::rules::cinema::state::Cinema;
use crate::values::Time;
use crate::wire::warnings;

/// A rule for `Premium` would leave every `premium` seat at the base price.
pub fn of_prices(catalog: &Catalog) -> Option<String> {
    let is_missing =
        |name: &&str| *name != STANDARD && !catalog.screens.iter().any(|screen| screen.hall.has_type(name));
    let types = catalog.pricing.iter().filter_map(|rule| rule.seat_type.as_deref()).filter(is_missing);
    warnings::naming("no seat has these types, so their price rules never apply", types)
}

/// A show keeps the seats that it was scheduled with, so it goes on selling any that its screen has lost.
pub fn of_screens(Cinema { catalog, programme, bookings }: &Cinema, now: Time) -> Option<String> {
    let shows = upcoming(programme, now, |show| is_outdated(show, catalog));
    let mut stranded = BTreeMap::new();
    for show in &shows {
        let hall = show.details.screen_id.as_ref().and_then(|screen| catalog.hall(screen));
        for &number in show.bookings() {
            let Some(booking) = bookings.get(number).filter(|booking| booking.state.is_active()) else { continue };
            let here = booking.items.0.iter().filter(|tickets| programme[tickets.show].details.id == show.details.id);
            let mut seats = here.flat_map(|tickets| programme.name_seats(tickets).seats);
            if !hall.is_some_and(|hall| seats.all(|seat| hall.find(&seat).is_some())) {
                stranded.insert(number, &booking.id);
            }
        }
    }
    let show_ids = shows.iter().map(|show| &show.details.id);
    let mut warning = warnings::naming("these shows keep, and go on selling, their screens' earlier seats", show_ids);
    warnings::add(&mut warning, warnings::naming("these bookings have seats that are gone", stranded.into_values()));
    warning
}

/// A show's price is an amount of the currency that it was scheduled in, so it goes on selling in that one.
pub fn of_currency(Cinema { catalog, programme, .. }: &Cinema, now: Time) -> Option<String> {
    let shows = upcoming(programme, now, |show| show.details.currency != catalog.currency);
    warnings::naming("these shows keep their prices in an earlier currency", shows.iter().map(|show| &show.details.id))
}

/// Lists the affected shows that are still on sale, earliest first.
fn upcoming(programme: &Programme, now: Time, is_affected: impl Fn(&Show) -> bool) -> Vec<&Show> {
    let on_sale = programme.shows().filter(|show| !show.is_cancelled() && show.details.starts_at >= now);
    let mut shows = Vec::from_iter(on_sale.filter(|show| is_affected(show)));
    shows.sort_unstable_by_key(|show| (show.details.starts_at, &show.details.id));
    shows
}

/// Whether a show's screen is no longer as the show has it.
fn is_outdated(show: &Show, catalog: &Catalog) -> bool {
    let Some(screen) = &show.details.screen_id else { return false };
    catalog.hall(screen).is_none_or(|now| match show.hall() {
        Some(then) => then.digest() != now.digest(),
        None => show.details.capacity as usize > now.seats().len(),
    })
}
