package io.nodeplane.agent.spec;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.SortedMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The kubelet's hashes are taken over Go's debugging dump of a value. This writes the parts of such a dump. */
public final class GoDump {
    private GoDump() {}

    /** FNV-1a, of 32 bits. */
    public static int hash(String dump) {
        int hash = 0x811c9dc5;
        for (byte next : dump.getBytes(UTF_8)) {
            hash = (hash ^ Byte.toUnsignedInt(next)) * 0x01000193;
        }
        return hash;
    }

    public static String ofBytes(byte[] bytes) {
        return "([]uint8)"
                + ofList(
                        IntStream.range(0, bytes.length).mapToObj(i -> Integer.toString(Byte.toUnsignedInt(bytes[i]))));
    }

    public static String ofList(Stream<String> items) {
        return items.collect(joining(" ", "[", "]"));
    }

    public static String ofMap(SortedMap<?, List<String>> lists) {
        return "map"
                + ofList(lists.entrySet().stream()
                        .map(entry -> entry.getKey() + ":" + ofList(entry.getValue().stream())));
    }
}
