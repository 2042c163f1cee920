package peer;

import it.unimi.dsi.fastutil.longs.Long2IntOpenHashMap;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.kafka.streams.state.KeyValueStore;

/** A restaurant's event ids, as hashes in pages of 32. The open page is stored with the serial. */
final class Seen {
  private static final int PAGE_BYTES = 32 * 12;
  private static final long EPOCH_MS = 1_700_000_000_000L;

  private final Long2IntOpenHashMap firstSeconds = new Long2IntOpenHashMap();
  private final ByteBuffer open = ByteBuffer.allocate(PAGE_BYTES);
  private int firstPage;
  /** Spares the store a read for each page that closes. */
  private int firstPageEnds;
  private int openPage;

  /** Answers false for a repeat. */
  boolean admit(String room, String eventId, long now, long windowMs, KeyValueStore<String, byte[]> store) {
    long hash = 0xcbf29ce484222325L;
    for (int at = 0; at < eventId.length(); at++) {
      hash = (hash ^ eventId.charAt(at)) * 0x100000001b3L;
    }
    int second = (int) ((now - EPOCH_MS) / 1000);
    int horizon = second - (int) (windowMs / 1000);
    if (firstSeconds.get(hash) >= horizon) {
      return false;
    }
    firstSeconds.put(hash, second);
    if (!open.putLong(hash).putInt(second).hasRemaining()) {
      store.put("p" + openPage++ + "/" + room, open.array().clone());
      open.clear();
      forget(room, horizon, store);
    }
    return true;
  }

  private void forget(String room, int horizon, KeyValueStore<String, byte[]> store) {
    for (; firstPage < openPage && firstPageEnds < horizon; firstPage++) {
      String key = "p" + firstPage + "/" + room;
      ByteBuffer page = ByteBuffer.wrap(store.get(key));
      firstPageEnds = page.getInt(PAGE_BYTES - 4);
      if (firstPageEnds >= horizon) {
        return;
      }
      while (page.hasRemaining()) {
        firstSeconds.remove(page.getLong(), page.getInt());
      }
      store.put(key, null);
    }
  }

  byte[] head(long serial) {
    return ByteBuffer.allocate(16 + open.position()).putLong(serial).putInt(firstPage).putInt(openPage)
        .put(open.array(), 0, open.position()).array();
  }

  /** Answers with the serial. */
  long loadHead(byte[] head) {
    ByteBuffer fields = ByteBuffer.wrap(head);
    firstPage = fields.getInt(8);
    openPage = fields.getInt(12);
    byte[] page = Arrays.copyOfRange(head, 16, head.length);
    open.put(page);
    loadPage(page);
    return fields.getLong(0);
  }

  void loadPage(byte[] bytes) {
    for (ByteBuffer page = ByteBuffer.wrap(bytes); page.hasRemaining();) {
      firstSeconds.mergeInt(page.getLong(), page.getInt(), Math::max);
    }
  }
}
