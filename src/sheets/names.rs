//! The fields that a column can hold, and the headers that they are usually found under.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::words::key;

/// What the rows of a sheet are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Reservations,
    FloorPlan,
    /// A cinema's shows.
    Schedule,
    /// A hotel's bookings.
    Stays,
    /// A hotel's rooms.
    Rooms,
    Flights,
}

/// A field, with lists of its other headers from the most to the least telling. The field's own name belongs to the
/// first list, unless another has it. Where a sheet has several, the earlier list wins, and two of the same list are an
/// error.
type Field = (&'static str, &'static [&'static str]);

const SCHEDULE_FIELDS: &[Field] = &[
    ("show_id", &["performance id, screening id, session id"]),
    ("movie_id", &["film id"]),
    (
        "title",
        &[
            "film title, movie title, film name, movie name",
            "film, movie, feature, titel, titre, título, titolo",
            "name, show",
        ],
    ),
    ("screen_id", &["screen, screen no, screen number, auditorium, hall, saal, salle, sala", "room, theatre, theater"]),
    ("starts_at", &["", "date time, date and time, start, starts, start date time"]),
    ("date", &["show date, datum, fecha, data", "day"]),
    ("time", &["show time, start time, uhrzeit, heure, hora, ora"]),
    (
        "minutes",
        &["", "running time, run time, length, duration, mins, dauer, länge, laufzeit, durée, duración, durata"],
    ),
    ("base_price", &["", "price, ticket price, standard price, preis, prix, precio, prezzo"]),
];

const STAY_FIELDS: &[Field] = &[
    ("hotel_id", &[]),
    (
        "booking_id",
        &[
            "reservation id",
            "confirmation no, confirmation code, conf no, booking no, book no, booking ref, booking reference, \
             reservation no, res no",
            "ref, reference, booking, reservation, id",
        ],
    ),
    (
        "check_in",
        &["check in date", "arrival, arrival date, date of arrival, arrive, anreise, arrivée, llegada, arrivo", "from"],
    ),
    (
        "check_out",
        &[
            "check out date",
            "departure, departure date, date of departure, depart, abreise, départ, salida, partenza",
            "to, until",
        ],
    ),
    ("nights", &["no of nights, length of stay, duration nights, nächte, nuits, noches, notti"]),
    ("room_type", &["", "reserved room type, room category, unit type, zimmertyp, zimmerkategorie, type de chambre"]),
    ("quantity", &["no of rooms, room count, rooms booked", "rooms, qty"]),
    ("nightly_price", &["nightly rate, rate per night, price per night, daily rate, adr", "room rate"]),
    ("currency", &[]),
    ("status", &["reservation status, booking status"]),
    ("cancelled", &["canceled, is cancelled, is canceled"]),
    ("booked_on", &["booked at, booked, date booked, booking date, created, created at, created on, date created"]),
    (
        "status_on",
        &[
            "status date, reservation status date",
            "cancelled on, canceled on, cancelled at, canceled at, cancellation date",
        ],
    ),
];

const ROOM_FIELDS: &[Field] = &[
    ("hotel_id", &[]),
    ("room_id", &["room, room no, room name, zimmer, chambre", "no, id"]),
    ("room_type", &["", "room category, unit type, zimmertyp, type de chambre", "type, category"]),
    ("max_guests", &["max occupancy, sleeps", "occupancy, guests, capacity"]),
    ("nightly_price", &["nightly rate, rate per night, price per night, daily rate", "price, rate, rack rate"]),
    ("currency", &[]),
    ("overbooking_percent", &["overbooking"]),
];

const FLIGHT_FIELDS: &[Field] = &[
    ("flight_id", &["", "flight, flight no"]),
    ("from", &["origin, departure airport"]),
    ("to", &["destination, dest, arrival airport"]),
    ("departs_at", &["", "departs, departure, departure time"]),
    ("arrives_at", &["", "arrives, arrival, arrival time"]),
    ("cabin", &["class"]),
    ("seats", &["capacity"]),
    ("fare", &["price"]),
    ("currency", &[]),
    ("overbooking_percent", &["overbooking"]),
];

const RESERVATION_FIELDS: &[Field] = &[
    // A column called venue or location has a name for people, which must not be taken for an id.
    ("restaurant_id", &["restaurant"]),
    (
        "party_id",
        &[
            "reservation id, booking id",
            "confirmation no, confirmation code, confirmation id, conf no",
            "booking ref, booking reference, booking no, booking code, reservation ref, reservation reference, \
             reservation no, reservation code, res id, res no",
            "ref, ref no, reference, reference no, reference code",
            "id",
        ],
    ),
    (
        "size",
        &[
            "party size",
            "guests, covers, pax, people, persons, diners, no of guests, no of covers, no of people, no of persons, \
             no of diners, no guests, no in party, guest count, cover count, head count, total guests, group size, \
             booked covers",
            "party, ppl",
        ],
    ),
    (
        "starts_at",
        &[
            "",
            "date time, date and time, start, starts, start date time, visit date time, reservation date time, \
             booked for, when",
        ],
    ),
    (
        "date",
        &[
            "visit date, date of visit, reservation date, res date, dining date, arrival date",
            "start date, service date, shift date",
            // Some systems mean by this the day on which the booking was made.
            "booking date",
            "day",
        ],
    ),
    (
        "time",
        &["visit time, reservation time, res time", "start time, time slot, slot", "booking time", "arrival time"],
    ),
    ("ends_at", &["", "end, ends, end time, end date time, until, finish time, out by"]),
    ("duration", &["", "turn time, length, minutes, duration minutes, duration mins, duration min"]),
    (
        "at",
        &[
            "booked at",
            "booked utc, booked on, date booked, created, created at, created on, date created, created date, \
             creation date",
        ],
    ),
    (
        "name",
        &[
            "",
            "guest name, full name, guest full name",
            "customer name, client name, diner name, booking name, reservation name, party name",
            "guest",
            "customer, client, diner, contact name",
        ],
    ),
    ("first_name", &["given name, forename, guest first name, customer first name, client first name", "first"]),
    ("last_name", &["family name, surname, guest last name, customer last name, client last name", "last"]),
    (
        "phone",
        &[
            "mobile, mobile no, mobile phone, mobile phone no, cell, cell no, cell phone, guest mobile",
            "phone, phone no, tel, tel no, telephone, telephone no, guest phone, guest phone no, customer phone, \
             client phone, contact no, contact phone",
        ],
    ),
    ("needs", &[]),
    (
        "notes",
        &["", "note, visit notes, reservation notes, booking notes", "comments, comment, remarks, special requests"],
    ),
    ("allergies", &["allergy, dietary restrictions, dietary requirements, dietary"]),
    ("tags", &["", "guest tags, reservation tags, visit tags"]),
    ("email", &["email address, guest email"]),
    ("table_id", &["table", "tables, table no, table nos, table numbers, table name, assigned table, tbl"]),
    ("status", &["reservation status, booking status", "res status, visit status, party state"]),
    (
        "cancelled",
        &[
            "canceled, is cancelled, is canceled",
            "cancelled at, canceled at, cancelled on, canceled on, cancellation date",
        ],
    ),
    ("no_show", &["is no show"]),
];

const FLOOR_FIELDS: &[Field] = &[
    ("restaurant_id", &["restaurant"]),
    ("table_id", &["table", "table no, tbl", "table name", "name", "id", "no"]),
    (
        "capacity",
        &[
            "seats",
            "max covers, max seats, max size, max party, max party size, max guests, max capacity, max pax, max, \
             maximum, maximum covers, maximum party size",
            "no of seats, seat count, seating capacity, chairs, table size",
            "covers, size, pax",
        ],
    ),
    (
        "min_size",
        &[
            "",
            "min covers, min seats, min party, min party size, min guests, min capacity, min pax, min, minimum, \
             minimum covers, minimum party size",
        ],
    ),
    ("features", &["", "feature, attributes, tags"]),
    ("area", &["section", "seating area, dining area, room, zone"]),
    ("x", &[]),
    ("y", &[]),
    ("walk_in_only", &["walk ins only", "walk in, walk ins"]),
    ("reservable", &["bookable"]),
    ("joinable", &["", "combinable, can join, can combine, join group"]),
    ("active", &["is active, enabled, in use, in service", "status"]),
];

/// For each kind of sheet and the key of a header, this has the field and the place of the list that names it.
static USUAL: LazyLock<HashMap<(Kind, String), Meaning>> = LazyLock::new(|| {
    let mut usual = HashMap::new();
    for kind in [Kind::Reservations, Kind::FloorPlan, Kind::Schedule, Kind::Stays, Kind::Rooms, Kind::Flights] {
        for &(field, lists) in kind.table() {
            usual.insert((kind, key(field)), (field, 0));
            for (rank, list) in lists.iter().enumerate() {
                for header in list.split(',').filter(|header| !header.is_empty()) {
                    usual.insert((kind, key(header)), (field, rank));
                }
            }
        }
    }
    usual
});

/// A field, and a rank that is lower the more surely a header means it.
pub type Meaning = (&'static str, usize);

impl Kind {
    pub fn fields(self) -> impl Iterator<Item = &'static str> {
        self.table().iter().map(|(field, _)| *field)
    }

    /// Returns what a header usually means. It may end in a remark in brackets, or in `UTC`.
    pub fn meaning_of(self, header: &str) -> Option<Meaning> {
        let look_up = |name: &str| USUAL.get(&(self, name.to_owned())).copied();
        let name = key(header);
        look_up(&name)
            .or_else(|| look_up(name.strip_suffix("utc")?))
            .or_else(|| look_up(&key(header.split_once(['(', '[', '（'])?.0)))
    }

    fn table(self) -> &'static [Field] {
        match self {
            Self::Reservations => RESERVATION_FIELDS,
            Self::FloorPlan => FLOOR_FIELDS,
            Self::Schedule => SCHEDULE_FIELDS,
            Self::Stays => STAY_FIELDS,
            Self::Rooms => ROOM_FIELDS,
            Self::Flights => FLIGHT_FIELDS,
        }
    }
}

/// Lists each field that any of these kinds of sheet has, once.
pub fn fields_of(kinds: &[Kind]) -> Vec<&'static str> {
    let mut fields = Vec::new();
    for field in kinds.iter().flat_map(|kind| kind.fields()) {
        if !fields.contains(&field) {
            fields.push(field);
        }
    }
    fields
}
