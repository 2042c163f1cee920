//! A cache of the schemas that records name, filled from the registry on demand.

use std::sync::{Arc, Weak, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use metrics::gauge;

use super::{Error, Registry};
use crate::wire::{Format, Payload, SchemaRef, Writer};

/// How long a schema is remembered as unusable. One that was missing may be registered later, so it is then fetched
/// again.
const UNUSABLE_TTL: Duration = Duration::from_secs(10);
const RETRY_DELAY: Duration = Duration::from_secs(1);
/// The wait before an unusable schema is fetched a second time. A replica of the registry may not yet have a schema
/// that was just registered.
const RECHECK_DELAY: Duration = Duration::from_millis(200);

/// Caches the schemas that records have named, and attaches them to payloads so that these can be decoded. With no
/// registry, every payload passes through with no schema attached.
pub struct SchemaCache {
    registry: Option<Arc<Registry>>,
    /// Each schema that has been fetched, with the time at which it was.
    known: HashMap<SchemaRef, (Writer, Instant)>,
    /// The schemas that are being fetched in the background, each with the channel on which it will arrive.
    pending: HashMap<SchemaRef, mpsc::Receiver<Writer>>,
}

impl SchemaCache {
    pub fn new(registry: Option<Registry>) -> Self {
        gauge!("maitred_awaited_schemas").set(0);
        Self { registry: registry.map(Arc::new), known: HashMap::default(), pending: HashMap::default() }
    }

    /// Adds the caller's own schema to the cache, so that an outage of the registry cannot hold up records that the
    /// caller has written itself.
    pub fn knowing(mut self, format: Format, schema: &str) -> Self {
        if let Format::Registered(id) = format {
            self.known.insert(SchemaRef::Id(id), (Writer::avro(schema, &[]), Instant::now()));
        }
        self
    }

    /// Attaches a payload's schema to it, and blocks if that has to be fetched from the registry.
    pub fn open<'a>(&'a mut self, payload: Payload<'a>) -> Result<Payload<'a>, Error> {
        if let (Some(schema), Some(registry)) = (self.schema_to_fetch(payload), &self.registry) {
            self.known.insert(schema, (registry.fetch(schema)?, Instant::now()));
        }
        Ok(self.attach(payload))
    }

    /// Attaches a payload's schema to it without blocking, or returns the schema that must be waited for.
    ///
    /// That schema is fetched in the background until the registry answers. The calling thread is then unparked,
    /// and should call [`SchemaCache::collect_fetched`].
    pub fn try_open<'a>(&'a mut self, payload: Payload<'a>) -> Result<Payload<'a>, SchemaRef> {
        let (Some(schema), Some(registry)) = (self.schema_to_fetch(payload), &self.registry) else {
            return Ok(self.attach(payload));
        };
        self.pending.entry(schema).or_insert_with(|| {
            gauge!("maitred_awaited_schemas").increment(1);
            fetch_in_background(Arc::downgrade(registry), schema)
        });
        Err(schema)
    }

    /// Moves the schemas whose background fetches have finished into the cache.
    pub fn collect_fetched(&mut self) {
        self.pending.retain(|schema, answer| {
            let writer = match answer.try_recv() {
                Ok(writer) => writer,
                Err(mpsc::TryRecvError::Empty) => return true,
                // The fetching thread has panicked in the parser, and would do so again.
                Err(mpsc::TryRecvError::Disconnected) => Writer::Unusable("cannot be parsed".into()),
            };
            self.known.retain(|_, known| is_fresh(known));
            self.known.insert(*schema, (writer, Instant::now()));
            gauge!("maitred_awaited_schemas").decrement(1);
            false
        });
    }

    /// Returns whether a schema is still being fetched in the background.
    pub fn is_awaiting(&self, schema: SchemaRef) -> bool {
        self.pending.contains_key(&schema)
    }

    /// Returns the schema that a payload names, unless the cache has a fresh entry for it.
    fn schema_to_fetch(&self, payload: Payload<'_>) -> Option<SchemaRef> {
        self.schema_named_by(payload).filter(|schema| !self.known.get(schema).is_some_and(is_fresh))
    }

    fn attach<'a>(&'a self, payload: Payload<'a>) -> Payload<'a> {
        let writer = self.schema_named_by(payload).and_then(|schema| self.known.get(&schema));
        Payload { writer: writer.map(|(writer, _)| writer), ..payload }
    }

    fn schema_named_by(&self, payload: Payload<'_>) -> Option<SchemaRef> {
        self.registry.as_ref().and_then(|_| payload.registered().ok()?).map(|(schema, _)| schema)
    }
}

/// Returns whether a cache entry still holds. Only those of unusable schemas expire.
fn is_fresh((writer, fetched_at): &(Writer, Instant)) -> bool {
    !matches!(writer, Writer::Unusable(_)) || fetched_at.elapsed() < UNUSABLE_TTL
}

/// Fetches a schema on a thread of its own, and unparks the calling thread when that has finished.
fn fetch_in_background(registry: Weak<Registry>, schema: SchemaRef) -> mpsc::Receiver<Writer> {
    let (sender, receiver) = mpsc::channel();
    let caller = thread::current();
    thread::spawn(move || {
        if let Some(writer) = fetch_with_retry(&registry, schema) {
            sender.send(writer).ok();
        }
        caller.unpark();
    });
    receiver
}

/// Fetches a schema, retrying until the registry answers. Returns `None` if the cache has been dropped, since
/// nobody wants the schema any more.
fn fetch_with_retry(registry: &Weak<Registry>, schema: SchemaRef) -> Option<Writer> {
    let mut is_first_look = true;
    loop {
        let pause = match registry.upgrade()?.fetch(schema) {
            Ok(Writer::Unusable(_)) if is_first_look => {
                is_first_look = false;
                RECHECK_DELAY
            }
            Ok(writer) => return Some(writer),
            Err(error) => {
                tracing::warn!(%schema, "records are waiting for their schema: {error}");
                RETRY_DELAY
            }
        };
        thread::sleep(pause);
    }
}
