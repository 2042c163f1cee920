//! The pages of the host stand and of guests, with their assets.

use crate::gateway::pages::{File, SCRIPT, STYLE, assets};

pub fn all() -> Vec<File> {
    let pages = [
        File::page("/host", "host"),
        File::page("/join/{token}", "door"),
        File::page("/v/{token}", "visit").with_stripe(),
        File::page("/book/{token}", "book").embeddable(),
        File::page("/office", "office"),
    ];
    let for_hosts = assets!(SCRIPT;
        "host-actions.js", "host-booking.js", "host-choices.js", "host-details.js", "host-diary.js",
        "host-door.js", "host-fields.js", "host-floor.js", "host-lists.js", "host-party.js", "host-screen.js",
        "host-search.js", "host-sheet.js", "host-sign-in.js", "host-state.js", "host-table.js", "host-taps.js",
        "host-timeline.js", "host-tonight.js", "host-words.js", "host.js"
    );
    let for_guests = assets!(SCRIPT;
        "book.js", "office.js", "door-form.js", "door.js", "guest-de.js", "guest-en.js", "guest-es.js", "guest-fr.js", "guest-it.js",
        "guest-language.js", "guest-memory.js", "guest-page.js", "guest-requests.js", "visit-cards.js",
        "visit.js"
    );
    pages.into_iter().chain(for_hosts).chain(for_guests).chain(assets!(STYLE; "host.css")).collect()
}
