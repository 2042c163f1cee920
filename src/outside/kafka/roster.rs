//! Who is in a consumer group, and what each member says of itself in its client id.

use std::time::Duration;

use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, KafkaResult};

use super::{Cluster, OffsetReader, native};

/// A broker makes a static member's id of its instance id, a hyphen and a UUID.
const SUFFIX_BYTES: usize = 37;

/// A lookup waits for its whole time if any broker is silent, so the first is short.
const FIRST_LOOKUP_TIMEOUT: Duration = Duration::from_millis(300);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Roster {
    /// Whether the group has members, and each has been given its partitions.
    pub is_stable: bool,
    pub members: Vec<RosterEntry>,
}

pub struct RosterEntry {
    pub instance_id: String,
    pub client_id: String,
}

impl Roster {
    /// Asks every broker, and fails if the group's coordinator may be one that is silent. A group that does not exist has no
    /// members.
    ///
    /// `rd_kafka_DescribeConsumerGroups` would ask only the coordinator, but in librdkafka 2.16 it aborts the process if
    /// it times out while that is down.
    pub fn of(group: &str, asker: &OffsetReader) -> KafkaResult<Self> {
        let ask = |timeout| native::describe_group(asker.client(), group, timeout);
        let found = ask(FIRST_LOOKUP_TIMEOUT).or_else(|_| ask(LOOKUP_TIMEOUT)).map_err(KafkaError::GroupListFetch)?;
        let Some(group) = found else { return Ok(Self { is_stable: false, members: Vec::new() }) };
        let members = group.members.into_iter().map(|(id, client_id)| RosterEntry {
            instance_id: id.get(..id.len().saturating_sub(SUFFIX_BYTES)).unwrap_or_default().into(),
            client_id,
        });
        Ok(Self { is_stable: group.state == "Stable", members: members.collect() })
    }
}

impl RosterEntry {
    /// Reads what [`Cluster::announcing`] has written, which is a format and perhaps a zone.
    pub fn announcement(&self) -> Option<(u8, Option<&str>)> {
        let (_, said) = self.client_id.split_once(".format-")?;
        let (format, zone) = said.split_once(".zone-").map_or((said, None), |(format, zone)| (format, Some(zone)));
        Some((format.parse().ok()?, zone))
    }
}

impl Cluster {
    pub fn zone(&self) -> Option<&str> {
        self.properties.get("client.rack").filter(|rack| !rack.is_empty())
    }

    /// Returns the cluster as a processor joins its group there. The client id tells the other members its zone, and the
    /// newest format that it can read.
    ///
    /// The member has no `client.rack`, with which the assignor might deal partitions out in a way that no standby has
    /// foreseen.
    pub fn announcing(&self, format: u8) -> Self {
        let mut cluster = self.clone();
        let name = self.properties.get("client.id").unwrap_or("maitred");
        let zone = cluster.properties.take("client.rack").map(|rack| format!(".zone-{rack}")).unwrap_or_default();
        let client_id = format!("{name}.format-{format}{zone}");
        cluster.properties.set("client.id", &client_id).expect("its parts have been accepted before");
        cluster
    }
}
