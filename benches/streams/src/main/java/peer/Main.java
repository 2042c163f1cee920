package peer;

import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.apache.kafka.streams.state.Stores;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.CompressionType;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;

/** Takes name=value arguments: prefix, store, dedup.ms, and any Kafka Streams setting. */
public final class Main {
  private Main() {}

  public static void main(String[] args) {
    Properties settings = new Properties();
    for (String arg : args) {
      String[] pair = arg.split("=", 2);
      settings.put(pair[0], pair[1]);
    }
    String prefix = (String) settings.remove("prefix");
    long dedupMs = Long.parseLong((String) settings.remove("dedup.ms"));
    var supplier = "memory".equals(settings.remove("store"))
        ? Stores.inMemoryKeyValueStore(Waitlist.STORE)
        : Stores.persistentKeyValueStore(Waitlist.STORE);
    settings.put("application.id", prefix + "restaurant-processor");
    settings.put("rocksdb.config.setter", WriteOnly.class);

    var text = Serdes.String();
    var bytes = Serdes.ByteArray();
    var store = Stores.keyValueStoreBuilder(supplier, text, bytes)
        .withCachingEnabled()
        .withLoggingEnabled(Map.of("segment.bytes", "67108864"));
    Topology topology = new Topology()
        .addSource("events", text.deserializer(), bytes.deserializer(), prefix + "restaurant-events")
        .addProcessor("waitlist", () -> new Waitlist(dedupMs), "events")
        .addStateStore(store, "waitlist");
    for (String topic : new String[] {Waitlist.OUTCOMES, Waitlist.NOTIFICATIONS}) {
      topology.addSink(topic, prefix + topic, text.serializer(), bytes.serializer(), "waitlist");
    }
    KafkaStreams streams = new KafkaStreams(topology, settings);
    streams.setUncaughtExceptionHandler(error -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
      return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
    });
    streams.start();
  }

  /** Live state is on the heap, so RocksDB is read only at a restore and needs next to no cache. */
  public static final class WriteOnly implements RocksDBConfigSetter {
    private static final Cache SHARED = new LRUCache(8 << 20);

    @Override
    public void setConfig(String name, Options options, Map<String, Object> configs) {
      options.setTableFormatConfig(((BlockBasedTableConfig) options.tableFormatConfig()).setBlockCache(SHARED));
      options.setWriteBufferSize(4 << 20).setMaxWriteBufferNumber(2).setCompressionType(CompressionType.NO_COMPRESSION);
    }

    @Override
    public void close(String name, Options options) {}
  }
}
