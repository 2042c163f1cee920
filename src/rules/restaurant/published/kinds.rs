//! The `type` of each outcome.

pub const CONFIGURED: &str = "configured";
pub const QUEUED: &str = "queued";
pub const OFFERED: &str = "offered";
pub const EXTENDED: &str = "extended";
pub const SEATED: &str = "seated";
pub const WITHDRAWN: &str = "withdrawn";
pub const CANCELLED: &str = "cancelled";
pub const FINISHED: &str = "finished";
pub const EXPIRED: &str = "expired";
pub const PAUSED: &str = "paused";
pub const RESUMED: &str = "resumed";
pub const REMOVED: &str = "removed";
pub const RESERVED: &str = "reserved";
pub const RESERVATION_CANCELLED: &str = "reservation_cancelled";
pub const UNCHANGED: &str = "unchanged";
pub const CORRECTED: &str = "corrected";
pub const REMINDED: &str = "reminded";
pub const NO_SHOW: &str = "no_show";
pub const ARRIVED: &str = "arrived";
pub const AVAILABILITY: &str = "availability";
pub const SUGGESTED: &str = "suggested";
pub const RESIZED: &str = "resized";
pub const PUT_BACK: &str = "put_back";
pub const TEXTED: &str = "texted";
pub const UNDELIVERED: &str = "undelivered";
pub const TEXT_SENT: &str = "text_sent";
pub const TABLE_BLOCKED: &str = "table_blocked";
pub const TABLE_UNBLOCKED: &str = "table_unblocked";
pub const TABLE_SET_ASIDE: &str = "table_set_aside";
pub const TABLE_RESET: &str = "table_reset";
pub const LINE_PAUSED: &str = "line_paused";
pub const LINE_RESUMED: &str = "line_resumed";
pub const CLOSED: &str = "closed";
pub const OPENED: &str = "opened";
pub const SWAPPED: &str = "swapped";
pub const CONFIRMED: &str = "confirmed";
pub const REPLIED: &str = "replied";
pub const CODE_SENT: &str = "code_sent";
pub const ALERT_REQUESTED: &str = "alert_requested";
pub const ALERTED: &str = "alerted";
pub const GUEST_FORGOTTEN: &str = "guest_forgotten";
pub const REJECTED: &str = "rejected";

/// Pairs the booking core's name for an outcome with a deposit's, where the two differ. Most of the former mean
/// something else at a restaurant.
pub const OF_DEPOSITS: [(&str, &str); 6] = [
    ("held", "deposit_held"),
    ("confirmed", "deposit_paid"),
    ("expired", "deposit_expired"),
    ("cancelled", "deposit_cancelled"),
    ("kept", "deposit_kept"),
    ("restored", "deposit_restored"),
];
