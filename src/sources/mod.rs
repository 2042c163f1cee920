//! A source is a system of a chain that sends documents in its own shape, to a webhook or on a topic. This has what
//! the gateway, `connect` and the commands share: the file that lists sources, the check of a webhook's signature, the
//! child processes that run mappings, and the writing of what comes out.

mod child;
mod destinations;
mod frames;
mod list;
mod mapper;
mod signature;

use std::sync::Arc;

pub use child::{COMMAND as CHILD_COMMAND, serve as run_child};
pub use destinations::{Delivery, Destinations, Document, Fate, SourceMetrics, check};
pub use list::{SourceEntry, parse as parse_list};
pub use mapper::{Mapped, Mapper};
pub use signature::Signature;

/// A source whose mapping is known to compile.
pub struct Source {
    pub name: String,
    pub chain: Arc<str>,
    pub mapper: Mapper,
    /// How its webhook is signed, if it has one.
    pub signature: Option<Signature>,
    /// The full name of its own topic, if it has one.
    pub topic: Option<String>,
}
