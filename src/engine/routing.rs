/// How keys map to partitions. State stays where it was written, so this may never change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Routing {
    pub partitions: i32,
    pub partitioner: Partitioner,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Partitioner {
    /// The default of Java clients; `murmur2_random` in librdkafka
    Murmur2,
    /// The default of librdkafka clients (`consistent_random`)
    Crc32,
}

impl Routing {
    pub fn partition_of(self, key: &[u8]) -> i32 {
        let hash = match self.partitioner {
            Partitioner::Murmur2 => murmur2::murmur2(key, murmur2::KAFKA_SEED) & 0x7fff_ffff,
            Partitioner::Crc32 => crc32fast::hash(key),
        };
        (hash % self.partitions.unsigned_abs()).cast_signed()
    }
}

impl Partitioner {
    /// The librdkafka setting that hashes keys this way.
    pub fn librdkafka_name(self) -> &'static str {
        match self {
            Self::Murmur2 => "murmur2_random",
            Self::Crc32 => "consistent_random",
        }
    }
}
