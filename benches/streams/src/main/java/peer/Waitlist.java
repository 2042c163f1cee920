package peer;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import org.apache.avro.generic.GenericRecord;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * One partition. Restaurants live on the heap, and each change is written through to a cached store
 * in maitred's layout: a floor, a head, a record for each visit, and pages of event ids.
 */
final class Waitlist implements Processor<String, byte[], String, byte[]> {
  static final String STORE = "state";
  static final String OUTCOMES = "restaurant-outcomes";
  static final String NOTIFICATIONS = "notifications";

  final Wire events = new Wire("restaurant-event");
  final Wire outcomes = new Wire("restaurant-outcome");
  final Wire notifications = new Wire("notification");
  /** The visits that the current step has changed. */
  final List<Visit> changed = new ArrayList<>();
  KeyValueStore<String, byte[]> store;
  /** The time and cause of the current step. */
  long clock;
  String eventId;

  private final Map<String, Room> rooms = new HashMap<>();
  private final PriorityQueue<Alarm> alarms = new PriorityQueue<>(Comparator.comparingLong(Alarm::at));
  private final long dedupMs;
  private ProcessorContext<String, byte[]> context;

  private record Alarm(long at, Room room) {}

  Waitlist(long dedupMs) {
    this.dedupMs = dedupMs;
  }

  @Override
  public void init(ProcessorContext<String, byte[]> given) {
    context = given;
    store = context.getStateStore(STORE);
    rooms.clear();
    alarms.clear();
    // Floors come first in key order, so each visit finds its table.
    try (var all = store.all()) {
      while (all.hasNext()) {
        KeyValue<String, byte[]> entity = all.next();
        int slash = entity.key.indexOf('/');
        Room room = rooms.computeIfAbsent(entity.key.substring(slash + 1), id -> new Room(id, this));
        room.load(entity.key.charAt(0), Long.parseLong(entity.key, 1, slash, 10), entity.value);
      }
    }
    rooms.values().forEach(this::setAlarm);
    context.schedule(Duration.ofMillis(500), PunctuationType.WALL_CLOCK_TIME, this::fireBefore);
  }

  @Override
  public void process(Record<String, byte[]> input) {
    long now = Math.max(clock, input.timestamp());
    fireBefore(now);
    clock = now;
    GenericRecord event = events.read(input.value());
    String type = Wire.text(event, "type");
    eventId = Wire.text(event, "event_id");
    Room room = rooms.get(input.key());
    if (room == null) {
      room = new Room(input.key(), this);
      if (!type.equals("configure")) {
        room.reject("unknown_restaurant", event);
        return;
      }
      rooms.put(room.id, room);
    }
    if (!type.equals("tick") && room.seen.admit(room.id, eventId, clock, dedupMs, store)) {
      room.apply(type, event);
      conclude(room);
    }
  }

  private void fireBefore(long time) {
    while (!alarms.isEmpty() && alarms.peek().at < time) {
      Alarm alarm = alarms.poll();
      if (alarm.room.alarm != alarm.at) {
        continue;
      }
      alarm.room.alarm = Long.MAX_VALUE;
      if (alarm.room.nextDeadline() == alarm.at) {
        clock = Math.max(clock, alarm.at);
        eventId = null;
        alarm.room.expire(alarm.at);
      }
      conclude(alarm.room);
    }
  }

  private void conclude(Room room) {
    room.save();
    setAlarm(room);
  }

  private void setAlarm(Room room) {
    long deadline = room.nextDeadline();
    if (deadline < room.alarm) {
      room.alarm = deadline;
      alarms.add(new Alarm(deadline, room));
    }
  }

  long holdStart() {
    return Math.max(clock, context.currentSystemTimeMs());
  }

  void emit(String sink, String key, byte[] value) {
    context.forward(new Record<>(key, value, clock), sink);
  }
}
