package peer;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.avro.Schema;
import org.apache.avro.SchemaNormalization;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;

/** One schema in single-object encoding, with all that can be reused kept. Not thread-safe. */
final class Wire {
  private final Schema schema;
  private final byte[] header;
  private final DatumReader<GenericRecord> reader;
  private final GenericDatumWriter<GenericRecord> writer;
  private final ByteArrayOutputStream buffer = new ByteArrayOutputStream();
  private final BinaryEncoder encoder = EncoderFactory.get().binaryEncoder(buffer, null);
  private BinaryDecoder decoder;

  @SuppressWarnings("unchecked")
  Wire(String name) {
    try {
      schema = new Schema.Parser().parse(Wire.class.getResourceAsStream("/" + name + ".avsc"));
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    header = ByteBuffer.allocate(10).order(ByteOrder.LITTLE_ENDIAN).put((byte) 0xC3).put((byte) 1)
        .putLong(SchemaNormalization.parsingFingerprint64(schema)).array();
    reader = new GenericData().setFastReaderEnabled(true).createDatumReader(schema);
    writer = new GenericDatumWriter<>(schema);
  }

  /** Takes the leading fields, in the schema's order. The rest are null. */
  GenericRecord record(Object... fields) {
    GenericRecord record = new GenericData.Record(schema);
    for (int at = 0; at < fields.length; at++) {
      record.put(at, fields[at]);
    }
    return record;
  }

  byte[] write(GenericRecord record) {
    try {
      buffer.reset();
      buffer.write(header);
      writer.write(record, encoder);
      encoder.flush();
      return buffer.toByteArray();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  GenericRecord read(byte[] bytes) {
    if (!Arrays.equals(bytes, 0, header.length, header, 0, header.length)) {
      throw new IllegalArgumentException("the record is not a " + schema.getName());
    }
    try {
      decoder = DecoderFactory.get().binaryDecoder(bytes, header.length, bytes.length - header.length, decoder);
      return reader.read(null, decoder);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  static String text(GenericRecord record, String field) {
    Object value = record.get(field);
    return value == null ? null : value.toString();
  }
}
