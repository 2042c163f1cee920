import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Opens a restaurant, if it is new, and puts a party in its line.
 *
 * <p>Set MAITRED_BROKERS, and MAITRED_TOPIC_PREFIX if you changed the prefix. With the jars of kafka-clients and
 * slf4j-api in lib/, run {@code java -cp 'lib/*' examples/Producer.java}.
 */
public final class Producer {
  private static final String TOPIC =
      System.getenv().getOrDefault("MAITRED_TOPIC_PREFIX", "maitred.") + "restaurant-events";
  private static final String RESTAURANT = "bistro/soho";

  private Producer() {}

  public static void main(String[] args) throws ExecutionException, InterruptedException {
    // The defaults are right: keys are hashed as maitred expects, and a retry keeps the events in order.
    String brokers = Objects.requireNonNull(System.getenv("MAITRED_BROKERS"), "set MAITRED_BROKERS");
    Map<String, Object> settings = Map.of("bootstrap.servers", brokers);

    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      // Unlike `configure`, `amend` keeps the settings that it does not name.
      send(producer, """
          "type": "amend", "create_if_missing": true, "name": "Bistro Soho", "phone_region": "GB",
          "tables": [{"id": "T1", "capacity": 2}]""");
      send(producer, """
          "type": "join", "party_id": "p1", "name": "Ana", "phone": "07700 900123", "size": 2""");
    }
  }

  /** Sends one event, and throws unless the broker has it. With real guests' names, use a JSON library. */
  private static void send(KafkaProducer<String, String> producer, String fields)
      throws ExecutionException, InterruptedException {
    // An event that is sent again must keep its id, so in a real system store the id with it.
    String event = """
        {"event_id": "%s", "restaurant_id": "%s", %s}""".formatted(UUID.randomUUID(), RESTAURANT, fields);
    producer.send(new ProducerRecord<>(TOPIC, RESTAURANT, event)).get();
  }
}
