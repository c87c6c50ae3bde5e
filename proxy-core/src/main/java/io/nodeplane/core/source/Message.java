package io.nodeplane.core.source;

import static io.nodeplane.document.Unset.or;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A protobuf message, as a view of its bytes. A field that is absent reads as null, as it does from JSON.
 *
 * <p>Generated classes would decode every field, and most of an object's bytes are in those that we never read.
 */
final class Message {
    static final int VARINT = 0;
    static final int FIXED_64 = 1;
    static final int DELIMITED = 2;
    static final int FIXED_32 = 5;

    /** For a number, {@code value} is it. Otherwise it is the offset of that many bytes. */
    private record Field(int number, int type, long value, int length) {}

    private final byte[] bytes;
    private final List<Field> fields = new ArrayList<>();
    private int at;

    /** Throws {@link IllegalArgumentException} for malformed bytes, and so do the methods that read nested messages. */
    Message(byte[] bytes, int from, int to) {
        this.bytes = bytes;
        at = from;
        while (at < to) {
            long tag = varint(to);
            int type = (int) tag & 7;
            long length = switch (type) {
                case VARINT -> 0;
                case FIXED_64 -> 8;
                case DELIMITED -> varint(to);
                case FIXED_32 -> 4;
                default -> throw malformed();
            };
            if (length < 0 || length > to - at) {
                throw malformed();
            }
            fields.add(new Field((int) (tag >>> 3), type, type == VARINT ? varint(to) : at, (int) length));
            at += (int) length;
        }
    }

    @Nullable
    String text(int number) {
        Field field = find(number, DELIMITED);
        return field == null ? null : textOf(field);
    }

    @Nullable
    Long number(int number) {
        Field field = find(number, VARINT);
        return field == null ? null : field.value();
    }

    @Nullable
    Integer integer(int number) {
        Field field = find(number, VARINT);
        return field == null ? null : (int) field.value();
    }

    @Nullable
    Boolean flag(int number) {
        Field field = find(number, VARINT);
        return field == null ? null : field.value() != 0;
    }

    /** An absent message reads as an empty one. */
    Message message(int number) {
        Field field = find(number, DELIMITED);
        return field == null ? new Message(bytes, 0, 0) : messageOf(field);
    }

    List<String> texts(int number) {
        return all(number, this::textOf);
    }

    <T> List<T> messages(int number, Function<Message, T> read) {
        return all(number, field -> read.apply(messageOf(field)));
    }

    Map<String, String> textMap(int number) {
        Map<String, String> map = new HashMap<>();
        all(number, this::messageOf).forEach(entry -> map.put(or(entry.text(1), ""), or(entry.text(2), "")));
        return map;
    }

    private <T> List<T> all(int number, Function<Field, T> read) {
        List<T> values = new ArrayList<>();
        for (Field field : fields) {
            if (field.number() == number && field.type() == DELIMITED) {
                values.add(read.apply(field));
            }
        }
        return values;
    }

    /** Of a field that is set twice, the last counts. */
    private @Nullable Field find(int number, int type) {
        for (int i = fields.size() - 1; i >= 0; i--) {
            Field field = fields.get(i);
            if (field.number() == number && field.type() == type) {
                return field;
            }
        }
        return null;
    }

    private String textOf(Field field) {
        return new String(bytes, (int) field.value(), field.length(), UTF_8);
    }

    private Message messageOf(Field field) {
        return new Message(bytes, (int) field.value(), (int) field.value() + field.length());
    }

    private long varint(int end) {
        long value = 0;
        for (int shift = 0; shift < Long.SIZE && at < end; shift += 7) {
            byte next = bytes[at++];
            value |= (long) (next & 0x7f) << shift;
            if (next >= 0) {
                return value;
            }
        }
        throw malformed();
    }

    static IllegalArgumentException malformed() {
        return new IllegalArgumentException("the API server's answer is not valid protobuf");
    }
}
