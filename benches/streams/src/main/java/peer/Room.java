package peer;

import com.google.i18n.phonenumbers.NumberParseException;
import com.google.i18n.phonenumbers.PhoneNumberUtil;
import it.unimi.dsi.fastutil.objects.Object2ObjectOpenHashMap;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.apache.avro.generic.GenericRecord;

/** The seating rules for one restaurant. Methods that can refuse answer with the code, or null. */
final class Room {
  private static final PhoneNumberUtil PHONES = PhoneNumberUtil.getInstance();

  final String id;
  final Seen seen = new Seen();
  long alarm = Long.MAX_VALUE;

  private final Waitlist task;
  private final Map<String, Visit> parties = new Object2ObjectOpenHashMap<>();
  private final TreeSet<Visit> line = new TreeSet<>(Room::bySizeThenArrival);
  private final TreeSet<Visit> holds = new TreeSet<>(Room::byDeadlineThenFloor);
  private Map<String, Table> tables = Map.of();
  private Table[] smallestFirst = {};
  private String name;
  private String timezone;
  private String region;
  private long holdMs;
  private long arrivalMs;
  private long agingMs;
  private boolean requeue;
  private long serial = 1;

  static final class Table {
    String id;
    int capacity;
    int order;
    Visit visit;
  }

  Room(String id, Waitlist task) {
    this.id = id;
    this.task = task;
  }

  void apply(String type, GenericRecord event) {
    String party = Wire.text(event, "party_id");
    String table = Wire.text(event, "table_id");
    Visit visit = party == null ? null : parties.get(party);
    String refusal = switch (type) {
      case "configure" -> configure(event);
      case "join" -> visit != null ? "party_already_active" : join(party, event);
      case "free_table" -> free(tables.get(table), party);
      case "seat" -> table != null ? seatAt(visit, party, tables.get(table), (Integer) event.get("size")) : seat(visit);
      case "confirm" -> confirm(visit);
      case "cancel" -> cancel(visit);
      default -> throw new IllegalArgumentException("unknown type " + type);
    };
    if (refusal == null) {
      match();
    } else {
      reject(refusal, event);
    }
  }

  private String configure(GenericRecord event) {
    if (!setUp(event)) {
      return "table_in_use";
    }
    task.store.put("f0/" + id, task.events.write(event));
    publish(task.outcomes.record("configured", id, task.clock, task.eventId));
    return null;
  }

  private boolean setUp(GenericRecord event) {
    Map<String, Table> floor = new Object2ObjectOpenHashMap<>();
    for (Object entry : (List<?>) event.get("tables")) {
      Table table = new Table();
      table.id = Wire.text((GenericRecord) entry, "id").intern();
      table.capacity = (Integer) ((GenericRecord) entry).get("capacity");
      table.order = floor.size();
      floor.put(table.id, table);
    }
    List<Table> inUse = tables.values().stream().filter(old -> old.visit != null).toList();
    if (inUse.stream().anyMatch(old -> !floor.containsKey(old.id) || floor.get(old.id).capacity != old.capacity)) {
      return false;
    }
    holds.clear();
    for (Table old : inUse) {
      old.visit.table = floor.get(old.id);
      enter(old.visit);
    }
    tables = floor;
    smallestFirst = floor.values().toArray(Table[]::new);
    Arrays.sort(smallestFirst, Comparator.<Table>comparingInt(it -> it.capacity).thenComparingInt(it -> it.order));
    name = Wire.text(event, "name");
    timezone = Wire.text(event, "timezone");
    region = Wire.text(event, "phone_region");
    holdMs = millis(event, "hold_seconds", 300);
    arrivalMs = millis(event, "arrival_seconds", 600);
    agingMs = millis(event, "aging_seconds", 1800);
    requeue = "requeue".equals(Wire.text(event, "on_expiry"));
    return true;
  }

  private String join(String party, GenericRecord event) {
    int size = (Integer) event.get("size");
    if (size > smallestFirst[smallestFirst.length - 1].capacity) {
      return "party_too_large";
    }
    Visit visit = admit(party, size);
    String phone = Wire.text(event, "phone");
    visit.phone = phone == null ? 0 : e164(phone);
    GenericRecord outcome = about("queued", visit, size, null);
    outcome.put("warning", phone != null && visit.phone == 0 ? "this party's phone is unusable" : null);
    publish(outcome);
    return null;
  }

  private String confirm(Visit visit) {
    if (visit == null || visit.deadline == 0 || visit.confirmed) {
      return visit == null ? "unknown_party" : visit.deadline == 0 ? "not_notified" : "already_confirmed";
    }
    move(visit, visit.table, Math.max(visit.deadline, task.holdStart() + arrivalMs));
    visit.confirmed = true;
    publish(about("extended", visit, null, visit.deadline));
    return null;
  }

  private String seat(Visit visit) {
    if (visit == null || visit.deadline == 0) {
      return visit == null ? "unknown_party" : "not_notified";
    }
    return seatAt(visit, visit.party, visit.table, null);
  }

  private String seatAt(Visit known, String party, Table table, Integer size) {
    if (table == null || known == null && size == null) {
      return table == null ? "unknown_table" : "unknown_party";
    }
    Visit visit = known == null ? admit(party, size) : known;
    if (visit.table == table && visit.deadline == 0) {
      return "already_seated";
    }
    GenericRecord outcome = about("seated", visit, visit.size, null);
    outcome.put("table_id", table.id);
    publish(outcome);
    Visit other = table.visit == visit ? null : table.visit;
    if (other != null && other.deadline == 0) {
      end("finished", other);
    } else if (other != null) {
      text("offer_withdrawn", other);
      publish(about("withdrawn", other, null, null));
      move(other, null, 0);
    }
    move(visit, table, 0);
    return null;
  }

  private String cancel(Visit visit) {
    if (visit == null || visit.table != null && visit.deadline == 0) {
      return visit == null ? "unknown_party" : "already_seated";
    }
    end("cancelled", visit);
    return null;
  }

  private String free(Table table, String party) {
    if (table == null || table.visit == null || table.visit.deadline != 0) {
      return table == null ? "unknown_table" : "table_not_occupied";
    }
    if (party != null && !party.equals(table.visit.party)) {
      return "stale_signal";
    }
    end("finished", table.visit);
    return null;
  }

  long nextDeadline() {
    return holds.isEmpty() ? Long.MAX_VALUE : holds.first().deadline;
  }

  void expire(long deadline) {
    List<Visit> putBack = new ArrayList<>();
    while (nextDeadline() == deadline) {
      Visit visit = holds.first();
      GenericRecord outcome = about("expired", visit, null, null);
      boolean again = requeue && !visit.requeued;
      outcome.put("requeued", again);
      publish(outcome);
      if (again) {
        visit.requeued = true;
        move(visit, null, 0);
        putBack.add(visit);
      } else {
        drop(visit);
      }
    }
    putBack.forEach(line::remove);
    match();
    line.addAll(putBack);
    match();
  }

  private void match() {
    for (int at = 0; at < smallestFirst.length && !line.isEmpty(); at++) {
      Table table = smallestFirst[at];
      if (table.visit == null && line.first().size <= table.capacity) {
        Visit visit = choose(table.capacity);
        visit.offer = serial++;
        visit.confirmed = false;
        move(visit, table, task.holdStart() + holdMs);
        publish(about("offered", visit, visit.size, visit.deadline));
        text("table_ready", visit);
      }
    }
  }

  private Visit choose(int capacity) {
    Visit earliest = line.first();
    Visit exact = null;
    Visit probe = new Visit();
    for (Visit front = earliest; front != null && front.size <= capacity; front = line.ceiling(probe)) {
      earliest = front.arrival < earliest.arrival ? front : earliest;
      exact = front.size == capacity ? front : null;
      probe.size = front.size + 1;
    }
    return exact == null || task.clock - earliest.joinedAt > agingMs ? earliest : exact;
  }

  private Visit admit(String party, int size) {
    Visit visit = new Visit();
    visit.arrival = serial++;
    visit.party = party;
    visit.size = size;
    visit.joinedAt = task.clock;
    parties.put(party, visit);
    move(visit, null, 0);
    return visit;
  }

  private void end(String type, Visit visit) {
    publish(about(type, visit, null, null));
    drop(visit);
  }

  private void drop(Visit visit) {
    leave(visit);
    parties.remove(visit.party);
    visit.over = true;
  }

  private void move(Visit visit, Table table, long deadline) {
    leave(visit);
    visit.table = table;
    visit.deadline = deadline;
    enter(visit);
  }

  private void leave(Visit visit) {
    if (visit.table == null) {
      line.remove(visit);
    } else {
      holds.remove(visit);
      visit.table.visit = null;
    }
    if (!task.changed.contains(visit)) {
      task.changed.add(visit);
    }
  }

  private void enter(Visit visit) {
    if (visit.table == null) {
      line.add(visit);
      return;
    }
    visit.table.visit = visit;
    if (visit.deadline != 0) {
      holds.add(visit);
    }
  }

  void save() {
    for (Visit visit : task.changed) {
      task.store.put("v" + visit.arrival + "/" + id, visit.over ? null : visit.save());
    }
    task.changed.clear();
    task.store.put("h0/" + id, seen.head(serial));
  }

  void load(char kind, long number, byte[] stored) {
    switch (kind) {
      case 'f' -> setUp(task.events.read(stored));
      case 'h' -> serial = seen.loadHead(stored);
      case 'p' -> seen.loadPage(stored);
      default -> {
        Visit visit = Visit.load(number, stored, tables::get);
        parties.put(visit.party, visit);
        enter(visit);
      }
    }
  }

  void reject(String code, GenericRecord event) {
    publish(task.outcomes.record("rejected", id, task.clock, task.eventId, event.get("party_id"), event.get("table_id"),
        null, null, null, null, code, code));
  }

  private GenericRecord about(String type, Visit visit, Integer size, Long expiresAt) {
    return task.outcomes.record(type, id, task.clock, task.eventId, visit.party,
        visit.table == null ? null : visit.table.id, size, visit.deadline == 0 ? null : assignment(visit), expiresAt);
  }

  private void publish(GenericRecord outcome) {
    task.emit(Waitlist.OUTCOMES, id, task.outcomes.write(outcome));
  }

  private void text(String kind, Visit visit) {
    if (visit.phone != 0) {
      String assignment = assignment(visit);
      task.emit(Waitlist.NOTIFICATIONS, id, task.notifications.write(task.notifications.record(
          assignment + "-" + kind, kind, "+" + visit.phone, visit.deadline, task.holdStart(), id, visit.party,
          visit.table.id, assignment, name, null, timezone)));
    }
  }

  private String assignment(Visit visit) {
    return id + "-" + visit.offer;
  }

  private long e164(String phone) {
    try {
      var number = PHONES.parse(phone, region);
      boolean usable = !number.hasExtension()
          && PHONES.isPossibleNumberWithReason(number) == PhoneNumberUtil.ValidationResult.IS_POSSIBLE;
      return usable ? Long.parseLong(PHONES.format(number, PhoneNumberUtil.PhoneNumberFormat.E164)) : 0;
    } catch (NumberParseException | NumberFormatException unusable) {
      return 0;
    }
  }

  private static long millis(GenericRecord event, String field, int otherwise) {
    return 1000L * (event.get(field) instanceof Integer seconds ? seconds : otherwise);
  }

  private static int bySizeThenArrival(Visit one, Visit other) {
    return one.size != other.size ? one.size - other.size : Long.compare(one.arrival, other.arrival);
  }

  private static int byDeadlineThenFloor(Visit one, Visit other) {
    int order = Long.compare(one.deadline, other.deadline);
    return order != 0 ? order : one.table.order - other.table.order;
  }
}
