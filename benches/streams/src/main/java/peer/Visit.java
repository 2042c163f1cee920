package peer;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.function.Function;

/** A party that is waiting (no table), notified (a deadline) or seated. */
final class Visit {
  long arrival;
  String party;
  int size;
  long phone;
  long joinedAt;
  Room.Table table;
  long offer;
  long deadline;
  boolean confirmed;
  boolean requeued;
  boolean over;

  byte[] save() {
    byte[] names = ((table == null ? "" : table.id) + "\0" + party).getBytes(StandardCharsets.UTF_8);
    return ByteBuffer.allocate(33 + names.length).putInt(size).putLong(phone).putLong(joinedAt).putInt((int) offer)
        .putLong(deadline).put((byte) ((confirmed ? 1 : 0) | (requeued ? 2 : 0))).put(names).array();
  }

  static Visit load(long arrival, byte[] bytes, Function<String, Room.Table> tables) {
    ByteBuffer fields = ByteBuffer.wrap(bytes);
    Visit visit = new Visit();
    visit.arrival = arrival;
    visit.size = fields.getInt();
    visit.phone = fields.getLong();
    visit.joinedAt = fields.getLong();
    visit.offer = fields.getInt();
    visit.deadline = fields.getLong();
    byte flags = fields.get();
    visit.confirmed = (flags & 1) != 0;
    visit.requeued = (flags & 2) != 0;
    String[] names = new String(bytes, 33, bytes.length - 33, StandardCharsets.UTF_8).split("\0", 2);
    visit.table = tables.apply(names[0]);
    visit.party = names[1];
    return visit;
  }
}
