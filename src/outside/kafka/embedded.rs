//! A broker inside the process, so that the demo runs without Kafka.

use rdkafka::producer::{BaseProducer, Producer};

use super::{Cluster, Error, Properties, Role, native};

/// librdkafka's mock broker, which listens on loopback until the process ends. It neither fences producers nor
/// hides aborted records, so it cannot demonstrate any guarantee.
pub struct EmbeddedBroker {
    pub cluster: Cluster,
}

impl EmbeddedBroker {
    /// Starts the broker, and creates a topic for each of `roles`.
    pub fn start(roles: &[Role], partitions: i32) -> Result<Self, Error> {
        let owner: BaseProducer =
            native::blank_config().set("test.mock.num.brokers", "1").set("log_level", "3").create()?;
        // The mock broker lives only as long as the client that owns it, so that client is never dropped.
        let owner = Box::leak(Box::new(owner)).client();
        native::start_groups_at_once(owner);
        let mock = owner.mock_cluster().expect("the client was made with a mock cluster");
        let cluster = Cluster::new(mock.bootstrap_servers(), "maitred.".into(), Properties::default())?;
        for role in roles {
            mock.create_topic(&cluster.topic(*role), partitions, 1)?;
        }
        Ok(Self { cluster })
    }
}
