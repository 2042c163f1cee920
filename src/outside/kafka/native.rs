//! The few librdkafka calls that the rdkafka crate does not wrap. All unsafe code is here.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int};
use std::ops::Deref;
use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use rdkafka::admin::AdminClient;
use rdkafka::bindings::*;
use rdkafka::client::Client;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::message::BorrowedHeaders;
use rdkafka::producer::{Producer, ProducerContext, ThreadedProducer};
use rdkafka::types::RDKafkaErrorCode;
use rdkafka::{ClientConfig, ClientContext};

use super::TopicFacts;
use crate::values::Time;

/// Returns the empty configuration from which every client must be built.
///
/// It initializes OpenSSL first. If librdkafka did that, OpenSSL would free its state when the process exits, while
/// threads still use it.
pub fn blank_config() -> ClientConfig {
    openssl_sys::init();
    ClientConfig::new()
}

fn millis(timeout: Duration) -> c_int {
    timeout.as_millis().try_into().unwrap_or(c_int::MAX)
}

fn to_result(code: rd_kafka_resp_err_t) -> Result<(), RDKafkaErrorCode> {
    match code.into() {
        RDKafkaErrorCode::NoError => Ok(()),
        error => Err(error),
    }
}

/// Sends what is queued without lingering, and returns as soon as it is delivered. The crate's
/// own `flush` waits in steps of 100 ms. Another thread must be serving delivery reports.
pub fn flush<C: ClientContext>(producer: &Client<C>, timeout: Duration) -> Result<(), RDKafkaErrorCode> {
    // SAFETY: the handle lives as long as the borrow.
    to_result(unsafe { rd_kafka_flush(producer.native_ptr(), millis(timeout)) })
}

/// Queues records for one partition, at a third of the cost of queueing each by itself. Each record is a key, a
/// value, and a number that comes back in its delivery report. Keys and values are copied.
pub fn produce_all<'a, C: ClientContext>(
    producer: &Client<C>,
    topic: &CStr,
    partition: i32,
    records: impl Iterator<Item = (&'a [u8], Option<&'a [u8]>, usize)>,
) -> Result<(), RDKafkaErrorCode> {
    let message = |(key, value, note): (&[u8], Option<&[u8]>, usize)| rd_kafka_message_t {
        err: rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR,
        rkt: ptr::null_mut(),
        partition,
        payload: value.map_or(ptr::null(), <[u8]>::as_ptr).cast_mut().cast(),
        len: value.map_or(0, <[u8]>::len),
        key: key.as_ptr().cast_mut().cast(),
        key_len: key.len(),
        offset: 0,
        _private: ptr::without_provenance_mut(note),
    };
    let mut messages: Vec<_> = records.map(message).collect();
    let count = c_int::try_from(messages.len()).map_err(|_| RDKafkaErrorCode::QueueFull)?;
    // SAFETY: keys and values are only read, and outlive the call. The topic handle is checked for
    // null and released once; queued records hold their own reference.
    unsafe {
        let handle = rd_kafka_topic_new(producer.native_ptr(), topic.as_ptr(), ptr::null_mut());
        if handle.is_null() {
            return Err(rd_kafka_last_error().into());
        }
        rd_kafka_produce_batch(handle, partition, RD_KAFKA_MSG_F_COPY, messages.as_mut_ptr(), count);
        rd_kafka_topic_destroy(handle);
    }
    messages.iter().try_for_each(|message| to_result(message.err))
}

/// Returns the value of the last header with this name, unless that value is null.
pub fn last_header<'a>(headers: &'a BorrowedHeaders, name: &CStr) -> Option<&'a [u8]> {
    let mut value = ptr::null();
    let mut size = 0;
    // SAFETY: the crate makes this reference from librdkafka's own pointer, and casts it back in
    // this way. The value is borrowed from the headers, and is checked for null.
    unsafe {
        to_result(rd_kafka_header_get_last(ptr::from_ref(headers).cast(), name.as_ptr(), &mut value, &mut size))
            .ok()?;
        (!value.is_null()).then(|| std::slice::from_raw_parts(value.cast(), size))
    }
}

/// Returns the high watermark that the last fetch reported, without asking the broker.
pub fn cached_high_watermark<C: ClientContext>(consumer: &Client<C>, topic: &str, partition: i32) -> Option<i64> {
    let topic = CString::new(topic).ok()?;
    let (mut low, mut high) = (-1, -1);
    // SAFETY: every pointer is to something that outlives the call.
    unsafe { rd_kafka_get_watermark_offsets(consumer.native_ptr(), topic.as_ptr(), partition, &mut low, &mut high) };
    (high >= 0).then_some(high)
}

/// Returns whether the consumer has both a member id and a generation.
pub fn is_in_group<C: ClientContext>(consumer: &Client<C>) -> bool {
    // SAFETY: the metadata is checked for null, and the member id is read before it is destroyed.
    unsafe {
        let metadata = rd_kafka_consumer_group_metadata(consumer.native_ptr());
        if metadata.is_null() {
            return false;
        }
        let member_id = rd_kafka_consumer_group_metadata_member_id(metadata);
        let is_in =
            !member_id.is_null() && *member_id != 0 && rd_kafka_consumer_group_metadata_generation_id(metadata) >= 0;
        rd_kafka_consumer_group_metadata_destroy(metadata);
        is_in
    }
}

/// A consumer group as its coordinator describes it.
pub struct DescribedGroup {
    pub state: String,
    /// The member id and the client id of each member.
    pub members: Vec<(String, String)>,
}

/// Asks every broker for a group, and returns `None` if all say that they have no such group. The rdkafka crate's own call
/// fails if any broker is silent, even when another has described the group.
pub fn describe_group<C: ClientContext>(
    client: &Client<C>,
    group: &str,
    timeout: Duration,
) -> Result<Option<DescribedGroup>, RDKafkaErrorCode> {
    let name = CString::new(group).map_err(|_| RDKafkaErrorCode::InvalidGroupId)?;
    let mut list = ptr::null();
    // SAFETY: the list is set for these two results alone. Its arrays are read within their counts, its texts are checked
    // for null and copied, and it is destroyed once, afterwards.
    unsafe {
        match to_result(rd_kafka_list_groups(client.native_ptr(), name.as_ptr(), &mut list, millis(timeout))) {
            Ok(()) | Err(RDKafkaErrorCode::Partial) => {}
            Err(code) => return Err(code),
        }
        let text =
            |text: *mut c_char| if text.is_null() { "".into() } else { CStr::from_ptr(text).to_string_lossy().into() };
        let described = ((*list).group_cnt > 0).then(|| {
            let group = &*(*list).groups;
            let members = (0..group.member_cnt).map(|index| &*group.members.offset(index as isize));
            let members = members.map(|member| (text(member.member_id), text(member.client_id)));
            to_result(group.err).map(|()| DescribedGroup { state: text(group.state), members: members.collect() })
        });
        rd_kafka_group_list_destroy(list);
        described.transpose()
    }
}

/// Tells a client's mock broker not to wait the usual three seconds before a group's first join.
pub fn start_groups_at_once<C: ClientContext>(owner: &Client<C>) {
    // SAFETY: the cluster, if there is one, lives as long as the client that owns it.
    unsafe {
        let cluster = rd_kafka_handle_mock_cluster(owner.native_ptr());
        if !cluster.is_null() {
            rd_kafka_mock_group_initial_rebalance_delay_ms(cluster, 0);
        }
    }
}

/// Asks a broker for a topic's id and partition count, bypassing the client's cached metadata.
pub fn describe_topic<C: ClientContext>(
    client: &Client<C>,
    topic: &str,
    timeout: Duration,
) -> Result<TopicFacts, RDKafkaErrorCode> {
    let name = CString::new(topic).map_err(|_| RDKafkaErrorCode::InvalidTopic)?;
    let handle = client.native_ptr();
    // SAFETY: librdkafka copies the names and options, and keeps its own reference to the queue.
    // Each object made here is destroyed once, and the event only after its contents are copied.
    unsafe {
        let queue = rd_kafka_queue_new(handle);
        let names = rd_kafka_TopicCollection_of_topic_names([name.as_ptr()].as_mut_ptr(), 1);
        let options = rd_kafka_AdminOptions_new(handle, rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS);
        let mut ignored = [0; 128];
        rd_kafka_AdminOptions_set_request_timeout(options, millis(timeout), ignored.as_mut_ptr(), ignored.len());
        rd_kafka_DescribeTopics(handle, names, options, queue);
        let event = rd_kafka_queue_poll(queue, millis(timeout + Duration::from_secs(1)));
        let facts = if event.is_null() { Err(RDKafkaErrorCode::OperationTimedOut) } else { read_topic_facts(event) };
        rd_kafka_event_destroy(event);
        rd_kafka_AdminOptions_destroy(options);
        rd_kafka_TopicCollection_destroy(names);
        rd_kafka_queue_destroy(queue);
        facts
    }
}

/// Changes one of a topic's settings. The rdkafka crate's own call replaces all of them, and returns `Ok` even if
/// the broker refuses.
pub fn set_topic_setting<C: ClientContext>(
    client: &Client<C>,
    topic: &str,
    setting: &str,
    value: &str,
    timeout: Duration,
) -> Result<(), RDKafkaErrorCode> {
    let [Ok(topic), Ok(setting), Ok(value)] = [topic, setting, value].map(CString::new) else {
        return Err(RDKafkaErrorCode::InvalidArgument);
    };
    let handle = client.native_ptr();
    // SAFETY: librdkafka copies the texts and the resource. Each object made here is
    // destroyed once, and the answer's resources are read within their count and before the event goes.
    unsafe {
        let queue = rd_kafka_queue_new(handle);
        let mut resource =
            rd_kafka_ConfigResource_new(rd_kafka_ResourceType_t::RD_KAFKA_RESOURCE_TOPIC, topic.as_ptr());
        let set = rd_kafka_AlterConfigOpType_t::RD_KAFKA_ALTER_CONFIG_OP_TYPE_SET;
        rd_kafka_error_destroy(rd_kafka_ConfigResource_add_incremental_config(
            resource,
            setting.as_ptr(),
            set,
            value.as_ptr(),
        ));
        rd_kafka_IncrementalAlterConfigs(handle, &mut resource, 1, ptr::null(), queue);
        let event = rd_kafka_queue_poll(queue, millis(timeout));
        let answer = || {
            to_result(rd_kafka_event_error(event))?;
            let result = rd_kafka_event_IncrementalAlterConfigs_result(event);
            let mut count = 0;
            let resources = rd_kafka_IncrementalAlterConfigs_result_resources(result, &mut count);
            if count == 0 {
                Err(RDKafkaErrorCode::BadMessage)
            } else {
                to_result(rd_kafka_ConfigResource_error(*resources))
            }
        };
        let result = if event.is_null() { Err(RDKafkaErrorCode::OperationTimedOut) } else { answer() };
        rd_kafka_event_destroy(event);
        rd_kafka_ConfigResource_destroy(resource);
        rd_kafka_queue_destroy(queue);
        result
    }
}

/// Copies the id and the partition count out of a broker's description of one topic.
///
/// # Safety
///
/// `event` must be a live answer to `rd_kafka_DescribeTopics`.
unsafe fn read_topic_facts(event: *mut rd_kafka_event_t) -> Result<TopicFacts, RDKafkaErrorCode> {
    // SAFETY: all of these borrow from the event, and the array is read only within its count.
    unsafe {
        to_result(rd_kafka_event_error(event))?;
        let mut count = 0;
        let topics = rd_kafka_DescribeTopics_result_topics(rd_kafka_event_DescribeTopics_result(event), &mut count);
        if count == 0 {
            return Err(RDKafkaErrorCode::UnknownTopicOrPartition);
        }
        to_result(rd_kafka_error_code(rd_kafka_TopicDescription_error(*topics)))?;
        rd_kafka_TopicDescription_partitions(*topics, &mut count);
        let id = rd_kafka_TopicDescription_topic_id(*topics);
        let has_id = rd_kafka_Uuid_most_significant_bits(id) | rd_kafka_Uuid_least_significant_bits(id) != 0;
        let id = if has_id { CStr::from_ptr(rd_kafka_Uuid_base64str(id)).to_string_lossy().into() } else { "".into() };
        Ok(TopicFacts { id, partitions: count.try_into().unwrap_or(i32::MAX) })
    }
}

/// A token for SASL OAUTHBEARER. The type has no `Debug`, since it is a secret.
pub struct Token {
    pub value: CString,
    pub expires_at: Time,
    /// The names and values of the SASL extensions, in turn.
    pub extensions: Vec<CString>,
}

/// The current token, which every [`SignedIn`] client is given as it is made, and again when the token is replaced.
pub struct SharedToken(Mutex<TokenHolders>);

struct TokenHolders {
    token: Token,
    /// Each of these is alive, because a client takes its handle out before it is destroyed.
    clients: Vec<Handle>,
}

impl SharedToken {
    pub fn new(token: Token) -> Self {
        Self(Mutex::new(TokenHolders { token, clients: Vec::new() }))
    }

    /// Gives every client a new token, for its next connection or re-authentication.
    pub fn replace(&self, token: Token) {
        let mut holders = self.lock();
        for client in &holders.clients {
            // SAFETY: the client cannot leave the list, and so cannot be destroyed, while the lock is held.
            unsafe { set_token(*client, &token) };
        }
        holders.token = token;
    }

    fn lock(&self) -> MutexGuard<'_, TokenHolders> {
        self.0.lock().expect("no panic holds the lock")
    }
}

/// Gives a client a token. The rdkafka crate does so only from within a poll, and leaves out the extensions.
///
/// # Safety
///
/// `client` must be alive.
unsafe fn set_token(client: Handle, token: &Token) {
    let mut extensions = Vec::from_iter(token.extensions.iter().map(|text| text.as_ptr()));
    // librdkafka's own words for a failure may quote the token, so only the code is logged.
    let mut ignored = [0; 128];
    // SAFETY: librdkafka copies the texts, and reads the array only within its length.
    let code = unsafe {
        rd_kafka_oauthbearer_set_token(
            client.0,
            token.value.as_ptr(),
            token.expires_at.ms(),
            c"maitred".as_ptr(),
            extensions.as_mut_ptr(),
            extensions.len(),
            ignored.as_mut_ptr(),
            ignored.len(),
        )
    };
    if let Err(code) = to_result(code) {
        let expires_at = token.expires_at.timestamp();
        tracing::warn!(%expires_at, "a Kafka client cannot use the token, and waits for the next: {code}");
    }
}

/// One of the rdkafka crate's clients, which always has the current token if the cluster needs one.
pub struct SignedIn<T> {
    /// This field is first so that it is dropped before the client is.
    _registration: Option<Registration>,
    client: T,
}

impl<T: HasHandle> SignedIn<T> {
    pub fn new(client: T, token: Option<&Arc<SharedToken>>) -> Self {
        let handle = client.handle();
        let registration = token.map(|shared| {
            let mut holders = shared.lock();
            // SAFETY: the client is owned here.
            unsafe { set_token(handle, &holders.token) };
            holders.clients.push(handle);
            Registration { shared: shared.clone(), handle }
        });
        Self { _registration: registration, client }
    }
}

/// There is no `DerefMut`, since it would let the client be swapped out and destroyed while it is registered.
impl<T> Deref for SignedIn<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.client
    }
}

impl<C: ConsumerContext> SignedIn<BaseConsumer<C>> {
    pub fn set_nonempty_callback(&mut self, callback: impl Fn() + Send + Sync + 'static) {
        self.client.set_nonempty_callback(callback);
    }
}

/// A client's place among those that get each new token, which it gives up when this is dropped.
struct Registration {
    shared: Arc<SharedToken>,
    handle: Handle,
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.shared.lock().clients.retain(|client| *client != self.handle);
    }
}

/// librdkafka's pointer to a client. Only this module can make one.
#[derive(Clone, Copy, PartialEq)]
pub struct Handle(*mut rd_kafka_t);

// SAFETY: librdkafka lets any thread call a client.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

/// A client that keeps one librdkafka handle alive until it is dropped.
pub trait HasHandle {
    fn handle(&self) -> Handle;
}

impl<C: ClientContext> HasHandle for AdminClient<C> {
    fn handle(&self) -> Handle {
        Handle(self.inner().native_ptr())
    }
}

impl<C: ConsumerContext> HasHandle for BaseConsumer<C> {
    fn handle(&self) -> Handle {
        Handle(self.client().native_ptr())
    }
}

impl<C: ProducerContext + 'static> HasHandle for ThreadedProducer<C> {
    fn handle(&self) -> Handle {
        Handle(self.client().native_ptr())
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::{env, ptr, thread};

    use crate::outside::kafka::EmbeddedBroker;

    #[test]
    fn openssl_outlasts_the_exit_of_the_process() {
        extern "C" fn report() {
            // SAFETY: no settings are passed. It returns 0 once OpenSSL has been torn down.
            println!("OpenSSL answers {}", unsafe { openssl_sys::OPENSSL_init_ssl(0, ptr::null()) });
        }
        if env::var_os("IS_THE_PROCESS_THAT_EXITS").is_some() {
            // SAFETY: the handler is a plain function. Added first, it runs after any of OpenSSL's.
            unsafe { libc::atexit(report) };
            EmbeddedBroker::start(&[], 1).unwrap();
            return;
        }
        let mut this_test = Command::new(env::current_exe().unwrap());
        this_test.args(["--exact", thread::current().name().unwrap()]).env("IS_THE_PROCESS_THAT_EXITS", "1");
        let printed = String::from_utf8(this_test.output().unwrap().stdout).unwrap();
        assert!(printed.contains("1 passed") && printed.contains("OpenSSL answers 1"), "{printed}");
    }
}
