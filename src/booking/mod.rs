//! The life of a booking: hold, pay, confirm, cancel and refund.
//!
//! It knows nothing of what is sold. A rule set checks that the things are free and prices them, and
//! passes in an [`Inventory`] that takes them and gives them back as the booking moves. Everything
//! here is pure, and every operation checks first and changes after, so a refusal changes nothing.

mod attempt;
mod bookings;
mod counter;
mod dealing;
pub mod metrics;
mod model;
mod outcome;
mod paying;
mod publishing;
mod refunding;
mod refunds;
mod refusal;
pub mod stored;
mod telling;
pub mod view;

pub use attempt::{PaymentKey, Tender};
pub use bookings::{Bookings, Inventory, NewBooking, read_phone};
pub use dealing::{Dealing, DealingFields};
pub use model::{Booking, BookingId, BookingNo, Priced, REMEMBERED_SECONDS, State};
pub(crate) use outcome::copy_outcome;
pub use outcome::{BookingOutcome, OutcomeFields};
pub use paying::{Approval, Report, check_method};
pub use refunds::{RefundTerms, RefundTier};
pub use refusal::BookingRefusal;
pub use telling::{Particulars, TextKinds, Told, WholeWording};
