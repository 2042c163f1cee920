//! The checks that make a command of an event.
//!
//! The fields that an event's type uses are taken out of it as they are checked. Whatever is left,
//! and would narrow the command, then becomes one of its conditions.

use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::event::{self, RestaurantEvent};
use super::settings;
use crate::booking::{BookingId, PaymentKey, Report, check_method};
use crate::engine::Event;
use crate::rules::restaurant::command::{
    AlertRequest, Command, Conditions, GivenPhone, Join, Overrules, PartyChange, Payment, Period, Request,
    ReservationRequest, Sitting, Snapshot, TextReport,
};
use crate::rules::restaurant::ids::{PartyId, TableId};
use crate::rules::restaurant::last_heard::BookingStatus;
use crate::rules::restaurant::profile::ProfileChange;
use crate::values::{Id, Money, When};
use crate::wire::checks::{self, Checked, at_least, first_given, id, invalid, unless_blank};
use crate::wire::{self, Text};

const MAX_NOTES_BYTES: usize = 8192;
const MAX_TAGS: usize = 100;

fn money(field: &str, units: Option<i64>) -> Checked<Option<Money>> {
    let read = |units: i64| {
        Money::within(units.into()).ok_or_else(|| invalid(field, "must be a whole number of the currency's minor unit"))
    };
    units.map(read).transpose()
}

impl RestaurantEvent {
    pub fn check(mut self) -> Checked<Event<Request>> {
        let guarded = event::guarded_on(&self.kind);
        if !guarded.is_empty() {
            wire::refuse_slips(self.unknown_fields.take(), guarded)?;
        }
        let request = match self.command()? {
            Some(command) => {
                let version = self.version.filter(|version| *version >= 0);
                Some(Request { conditions: self.conditions(&command)?, version, command })
            }
            None => None,
        };
        Ok(Event {
            event_id: id("event_id", Some(self.event_id))?,
            venue_id: id("restaurant_id", Some(self.restaurant_id))?,
            at: self.at,
            key_name: id("key_name", self.key_name).ok(),
            command: request,
        })
    }

    /// A tick has no command.
    fn command(&mut self) -> Checked<Option<Command>> {
        Ok(Some(match self.kind.as_str() {
            "join" => Command::Join(Box::new(Join {
                party: self.party()?,
                size: self.needed_size()?,
                phone: self.given_phone()?,
                name: checks::name("name", self.name.take())?,
                needs: self.needs()?.unwrap_or_default(),
                at: self.at,
                profile: self.profile()?,
                sends_link: self.send_link == Some(true),
                is_public: self.from_door == Some(true),
                is_second_party: self.second_party == Some(true),
            })),
            "change_party" => Command::ChangeParty(Box::new(PartyChange {
                party: self.party()?,
                name: checks::name("name", self.name.take())?,
                phone: self.given_phone()?,
                needs: self.needs()?,
                profile: self.profile()?,
            })),
            "swap_tables" => match (self.party()?, PartyId(id("other_party_id", self.other_party_id.take())?)) {
                (party, other) if party == other => return Err(invalid("other_party_id", "is the same as party_id")),
                (party, other) => Command::Swap { party, other },
            },
            "report_reply" => {
                let text = checks::needed("reply_text", self.reply_text.take())?.0;
                Command::Reply { party: self.party()?, text: checks::within(MAX_NOTES_BYTES, "reply_text", text)? }
            }
            "confirm" => Command::Confirm { party: self.party()? },
            "seat" if self.table_id.is_none() => Command::Seat { party: self.party()?, sitting: self.sitting()? },
            "seat" => Command::SeatAt {
                party: self.party()?,
                table: self.table()?,
                sitting: self.sitting()?,
                overrules: match (self.only_if_free, self.accepted) {
                    (Some(true), _) => Overrules::Nothing,
                    (_, Some(false)) => Overrules::AnOffer,
                    _ => Overrules::AMeal,
                },
            },
            "cancel" => Command::Cancel { party: self.party()?, by_host: self.by_host == Some(true) },
            "free_table" => Command::FreeTable {
                table: self.table()?,
                party: checks::optional_id("party_id", self.party_id.take())?.map(PartyId),
            },
            "configure" => Command::Configure(Box::new(settings::amendment(self)?.over_defaults()?)),
            "amend" => {
                let creates = self.create_if_missing == Some(true);
                Command::Amend { amendment: Box::new(settings::amendment(self)?), creates }
            }
            "pause" => Command::Pause,
            "resume" => Command::Resume,
            "remove" => Command::Remove,
            "reserve" => {
                checks::needed("starts_at", self.starts_at.as_ref())?;
                checks::needed("size", self.size)?;
                Command::Reserve(self.reservation_request()?)
            }
            "change_reservation" => Command::ChangeReservation(self.reservation_request()?),
            "sync_reservation" => Command::Sync(Box::new(self.snapshot()?)),
            "cancel_reservation" => Command::CancelReservation {
                party: self.party()?,
                by_host: self.by_host == Some(true),
                min_refund: money("min_refund", self.min_refund)?.unwrap_or_default(),
            },
            "send_code" => Command::SendCode { phone: self.needed_phone()?, code: self.code()? },
            "request_alert" => Command::RequestAlert(Box::new(AlertRequest {
                party: self.party()?,
                size: self.needed_size()?,
                needs: self.needs()?.unwrap_or_default(),
                first_start: checks::needed("starts_at", self.starts_at()?)?,
                last_start: self.ends_at()?,
                phone: self.needed_phone()?,
                code: self.code()?,
            })),
            "pay" => Command::Pay(Box::new(Payment {
                booking_id: self.booking_id()?,
                key: PaymentKey(id("payment_key", self.payment_key.take())?),
                method: check_method(self.method.take())?,
                amount: money("amount", self.amount)?,
            })),
            "payment_result" | "refund_result" => {
                let Self { booking_id, payment_key, result, provider_ref, reason, .. } = self;
                let fields = [booking_id, payment_key, result, provider_ref, reason].map(Option::take);
                Command::Report(Box::new(Report::check(&self.kind, fields, self.amount)?))
            }
            "refund_deposit" => {
                Command::RefundDeposit { booking_id: self.booking_id()?, amount: money("amount", self.amount)? }
            }
            "forget_guest" => Command::ForgetGuest(self.needed_phone()?),
            "arrive" => Command::Arrive { party: self.party()?, size: self.size()? },
            "check_availability" => Command::CheckAvailability {
                day: checks::needed("date", self.date()?)?,
                size: self.needed_size()?,
                needs: self.needs()?.unwrap_or_default(),
            },
            "call" => Command::Call { party: self.party()?, table: self.optional_table()? },
            "withdraw" => Command::Withdraw { party: self.party()? },
            "take_back" => Command::TakeBack { party: self.party()? },
            "resize" => Command::Resize { party: self.party()?, size: self.needed_size()? },
            "put_back" => Command::PutBack {
                party: self.party()?,
                table: self.optional_table()?,
                is_accepted: self.accepted == Some(true),
            },
            "text_again" => Command::TextAgain { party: self.party()? },
            "report_undelivered" => Command::Undelivered(self.text_report()?),
            "report_sent" => Command::Sent(self.text_report()?),
            "block_table" => Command::Block { table: self.table()?, period: self.period()? },
            "unblock_table" => Command::Unblock { table: self.table()?, period: self.period()? },
            "reset_table" => Command::Reset { table: self.table()? },
            "pause_line" => Command::PauseLine,
            "resume_line" => Command::ResumeLine,
            "close" => Command::Close,
            "open" => Command::Open,
            "tick" => return Ok(None),
            other => return Err(super::types::EVENT_TYPES.unknown(other)),
        }))
    }

    fn conditions(&mut self, command: &Command) -> Checked<Option<Box<Conditions>>> {
        use Command::*;
        if matches!(command, Configure(_) | Amend { .. }) {
            let Some(version) = self.expected_version else { return Ok(None) };
            if version < 0 {
                return Err(invalid("expected_version", "must be a whole number from 0 up"));
            }
            return Ok(Some(Box::new(Conditions { expected_version: Some(version), ..Conditions::default() })));
        }
        let table = unless_blank(self.table_id.take()).map(TableId);
        let has_party = unless_blank(self.party_id.take()).is_some();
        let size = self.size.take().filter(|size| size.0 != 0);
        let needs = self.needs()?.unwrap_or_default();
        let starts_at = self.starts_at()?;
        let ends_at = self.ends_at()?;
        let date = self.date()?;
        let assignment_id = unless_blank(self.assignment_id.take());

        let names_table = ("table_id", table.is_some());
        let names_end = ("ends_at", ends_at.is_some());
        let period = first_given([names_end, ("date", date.is_some())]);
        let mut conditions = Conditions { starts_at, ..Conditions::default() };
        let unsupported = match command {
            // A report is a fact, which nothing narrows.
            Configure(_) | Amend { .. } | Undelivered(_) | Sent(_) | Report(_) => return Ok(None),
            ChangeReservation(_) => {
                conditions.link_stamp = self.link_stamp;
                None
            }
            Reserve(_) | Sync(_) => None,
            Pause
            | Resume
            | Remove
            | Close
            | Open
            | PauseLine
            | ResumeLine
            | Block { .. }
            | Unblock { .. }
            | SendCode { .. }
            | RequestAlert(_)
            | Pay(_)
            | RefundDeposit { .. }
            | ForgetGuest(_) => period.or(first_given([
                names_table,
                ("size", size.is_some()),
                ("needs", !needs.is_empty()),
                ("party_id", has_party),
                ("assignment_id", assignment_id.is_some()),
            ])),
            Reset { .. } => period,
            CheckAvailability { .. } => first_given([names_table, ("starts_at", starts_at.is_some()), names_end]),
            Join(_) => {
                conditions.date = date;
                first_given([names_table, names_end])
            }
            // All other commands are about one party, of which each field must be true.
            _ => {
                // What a party needs and when it would have left make no difference to its leaving.
                let is_leaving = matches!(command, Cancel { .. } | CancelReservation { .. });
                let gets_table = !is_leaving && !matches!(command, SeatAt { .. } | FreeTable { .. });
                conditions = Conditions {
                    table,
                    size: at_least(1, "size", size)?,
                    needs: if gets_table { needs } else { Vec::new() },
                    phone: unless_blank(self.phone.take()).filter(|_| matches!(command, TextAgain { .. })),
                    ends_at: ends_at.filter(|_| !is_leaving),
                    date,
                    assignment_id,
                    link_stamp: self.link_stamp,
                    ..conditions
                };
                None
            }
        };
        conditions.unsupported = self.first_setting().or(unsupported);
        Ok((conditions != Conditions::default()).then(|| Box::new(conditions)))
    }

    /// Names a setting that the event gives. It would hold for the whole restaurant, and so cannot be given for one event.
    fn first_setting(&self) -> Option<&'static str> {
        first_given([
            ("tables", checks::has_entries(&self.tables)),
            ("sections", checks::has_entries(&self.sections)),
            ("joinable", checks::has_entries(&self.joinable)),
            ("reservations", self.reservations.is_some()),
            ("hold_seconds", self.hold_seconds.is_some()),
            ("arrival_seconds", self.arrival_seconds.is_some()),
            ("aging_seconds", self.aging_seconds.is_some()),
            ("max_join_age_seconds", self.max_join_age_seconds.is_some()),
            ("on_expiry", self.on_expiry.is_some()),
            ("closes_at", self.closes_at.is_some()),
            ("walk_in_hours", checks::has_entries(&self.walk_in_hours)),
            ("cleaning", self.cleaning.is_some()),
            ("expected_version", self.expected_version.is_some()),
            ("mode", self.mode.as_ref().is_some_and(|mode| ["observe", "suggest"].contains(&mode.0.as_str()))),
        ])
    }

    fn party(&mut self) -> Checked<PartyId> {
        id("party_id", self.party_id.take()).map(PartyId)
    }

    fn table(&mut self) -> Checked<TableId> {
        id("table_id", self.table_id.take()).map(TableId)
    }

    fn optional_table(&mut self) -> Checked<Option<TableId>> {
        Ok(checks::optional_id("table_id", self.table_id.take())?.map(TableId))
    }

    fn size(&mut self) -> Checked<Option<u32>> {
        at_least(1, "size", self.size.take())
    }

    fn needed_size(&mut self) -> Checked<u32> {
        checks::needed("size", self.size()?)
    }

    fn needs(&mut self) -> Checked<Option<Vec<Id>>> {
        self.needs.take().map(|needs| checks::labels("needs", &needs)).transpose()
    }

    fn given_phone(&mut self) -> Checked<Option<GivenPhone>> {
        let Some(Text(text)) = self.phone.take() else { return Ok(None) };
        Ok(Some(GivenPhone { text, region: checks::phone_region(self.phone_region.take())? }))
    }

    fn needed_phone(&mut self) -> Checked<GivenPhone> {
        checks::needed("phone", self.given_phone()?)
    }

    /// A code goes into a text as it is, so it can be nothing but digits.
    fn code(&mut self) -> Checked<Id> {
        let code = Id::from(checks::needed("code", self.code.take())?.0.replace(' ', ""));
        let is_digits = (4..=10).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_digit());
        if is_digits { Ok(code) } else { Err(invalid("code", "must be 4 to 10 digits")) }
    }

    fn booking_id(&mut self) -> Checked<BookingId> {
        id("booking_id", self.booking_id.take()).map(BookingId)
    }

    fn date(&mut self) -> Checked<Option<Date>> {
        let date = unless_blank(self.date.take()).map(|text| text.trim().parse());
        date.transpose().map_err(|_| invalid("date", "must be such as 2027-03-05"))
    }

    fn starts_at(&mut self) -> Checked<Option<When>> {
        unless_blank(self.starts_at.take()).map(|text| self.time("starts_at", &text)).transpose()
    }

    fn ends_at(&mut self) -> Checked<Option<When>> {
        unless_blank(self.ends_at.take()).map(|text| self.time("ends_at", &text)).transpose()
    }

    /// A local time is read in the event's own `timezone`, if it has one.
    fn time(&self, field: &str, text: &str) -> Checked<When> {
        let zone = checks::timezone(self.timezone.clone())?.and_then(|name| TimeZone::get(&name).ok());
        When::read(text).and_then(|when| when.in_zone(zone.as_ref())).map_err(|why| invalid(field, &why))
    }

    fn period(&mut self) -> Checked<Option<Period>> {
        let (starts_at, ends_at, date) = (self.starts_at()?, self.ends_at()?, self.date()?);
        Ok((starts_at.is_some() || ends_at.is_some() || date.is_some()).then_some(Period { starts_at, ends_at, date }))
    }

    fn profile(&mut self) -> Checked<ProfileChange> {
        let tags = |given: Vec<Text>| {
            let tags = given.iter().map(|tag| Id::from(tag.0.trim())).filter(|tag| !tag.is_empty());
            let tags = checks::at_most(MAX_TAGS, "tags", tags.collect())?;
            tags.into_iter().map(|tag| checks::within(crate::values::MAX_ID_BYTES, "a tag", tag)).collect()
        };
        Ok(ProfileChange {
            notes: self.notes.take().map(|notes| checks::within(MAX_NOTES_BYTES, "notes", notes.0)).transpose()?,
            tags: self.tags.take().map(tags).transpose()?,
            email: checks::name("email", self.email.take())?,
        })
    }

    fn sitting(&mut self) -> Checked<Sitting> {
        Ok(Sitting { size: self.size()?, ends_at: self.ends_at()? })
    }

    fn reservation_request(&mut self) -> Checked<Box<ReservationRequest>> {
        let has_start = self.starts_at.is_some();
        let starts_at = self.starts_at()?;
        if has_start && starts_at.is_none() {
            return Err(invalid("starts_at", "is empty"));
        }
        if self.private_party == Some(true) && self.table_id.is_some() {
            return Err(invalid("table_id", "cannot be obeyed: a private party takes every table that has its needs"));
        }
        let is_public = self.from_door == Some(true) && self.kind != "sync_reservation";
        Ok(Box::new(ReservationRequest {
            party: self.party()?,
            size: self.size()?,
            starts_at,
            ends_at: self.ends_at()?,
            date: self.date()?,
            phone: self.given_phone()?,
            name: checks::name("name", self.name.take())?,
            needs: self.needs()?,
            table: self.optional_table()?,
            is_accepted: self.accepted == Some(true) && !is_public,
            is_public,
            code: (is_public && self.code.is_some()).then(|| self.code()).transpose()?,
            takes_deposit: self.take_deposit == Some(true) && self.kind == "reserve",
            is_whole: false,
            profile: self.profile()?,
            is_private: self.private_party,
            sends_link: self.send_link == Some(true),
        }))
    }

    fn snapshot(&mut self) -> Checked<Snapshot> {
        let status = checks::label(&checks::needed("status", self.status.as_ref())?.0).unwrap_or_default();
        let statuses = "must be booked, arrived, seated, finished, no_show or cancelled";
        let status = status.parse().map_err(|_| invalid("status", statuses))?;
        if self.version.is_some_and(|version| version < 0) {
            return Err(invalid("version", "must be a whole number from 0 up"));
        }
        // Other systems write a blank where a booking has no table or phone.
        self.table_id = unless_blank(self.table_id.take()).map(Text);
        self.phone = unless_blank(self.phone.take()).map(Text);
        if matches!(status, BookingStatus::Booked | BookingStatus::Arrived | BookingStatus::Seated) {
            checks::needed("starts_at", self.starts_at.as_ref())?;
            checks::needed("size", self.size)?;
        } else {
            // They may also empty a booking that has ended.
            self.size = None;
            self.starts_at = unless_blank(self.starts_at.take()).map(Text);
        }
        let is_accepted = self.accepted.unwrap_or(true);
        let request = ReservationRequest { is_accepted, is_whole: true, ..*self.reservation_request()? };
        Ok(Snapshot {
            status,
            request,
            is_walk_in: self.walk_in == Some(true),
            is_row: self.is_row == Some(true),
            stated_at: self.at,
            version: self.version,
        })
    }

    fn text_report(&mut self) -> Checked<Box<TextReport>> {
        Ok(Box::new(TextReport {
            party: self.party()?,
            assignment_id: checks::optional_id("assignment_id", self.assignment_id.take())?,
            link_stamp: self.link_stamp,
            is_temporary: self.is_temporary.unwrap_or(false),
            // A detail that cannot be used must not cost the report.
            reason: checks::name("reason", self.reason.take()).unwrap_or(None),
        }))
    }
}
