package io.nodeplane.ipvs.mode;

import static io.nodeplane.ipvs.mode.Wire.attribute;
import static io.nodeplane.ipvs.mode.Wire.join;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.ipvs.mode.ModelKernel.Message;
import io.nodeplane.ipvs.mode.Wire.Refusal;
import io.nodeplane.netlink.Errno;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The IP sets, with the answers of the kernel's {@code ip_set_core.c}. */
final class ModelSets implements ModelKernel.Subsystem {
    private static final int NFGENMSG_SIZE = 4;
    private static final int NLM_F_EXCL = 0x200;
    private static final int NFPROTO_IPV6 = 10;

    private static final int IPSET_CMD_CREATE = 2;
    private static final int IPSET_CMD_DESTROY = 3;
    private static final int IPSET_CMD_LIST = 7;
    private static final int IPSET_CMD_ADD = 9;
    private static final int IPSET_CMD_DEL = 10;
    private static final int IPSET_CMD_TEST = 11;
    private static final int IPSET_CMD_TYPE = 13;

    private static final int IPSET_ATTR_SETNAME = 2;
    private static final int IPSET_ATTR_TYPENAME = 3;
    private static final int IPSET_ATTR_FAMILY = 5;
    private static final int IPSET_ATTR_FLAGS = 6;
    private static final int IPSET_ATTR_DATA = 7;
    private static final int IPSET_ATTR_ADT = 8;
    private static final int IPSET_ATTR_REVISION_MIN = 10;
    private static final int IPSET_ATTR_IP = 1;
    private static final int IPSET_ATTR_PORT = 4;
    private static final int IPSET_ATTR_PROTO = 7;
    private static final int IPSET_ATTR_MAXELEM = 19;
    private static final int IPSET_ATTR_IP2 = 20;
    private static final int IPSET_ATTR_CIDR2 = 21;
    private static final int IPSET_ATTR_ELEMENTS = 24;
    private static final int IPSET_ATTR_IPADDR_IPV4 = 1;
    private static final int IPSET_ATTR_IPADDR_IPV6 = 2;

    private static final int IPSET_ERR_PROTOCOL = 4097;
    private static final int IPSET_ERR_BUSY = 4100;
    private static final int IPSET_ERR_EXIST = 4103;
    private static final int IPSET_ERR_INVALID_CIDR = 4104;
    private static final int IPSET_ERR_HASH_FULL = 4352;

    private static final int ENTRIES_PER_PAGE = 20;

    private record Shape(String type, boolean v6, int capacity) {}

    /** The attributes of each entry are keyed by its text. */
    private record Contents(Shape shape, SortedMap<String, byte[]> entries) {}

    private final SortedMap<String, Contents> sets = new TreeMap<>();
    private final Predicate<String> usedByARule;

    ModelSets(Predicate<String> usedByARule) {
        this.usedByARule = usedByARule;
    }

    /** A live view, with entries such as {@code 10.96.0.1,6:80}. */
    Set<String> entries(String name) {
        return sets.get(name).entries().keySet();
    }

    void flush() {
        sets.values().forEach(set -> set.entries().clear());
    }

    Stream<String> describe() {
        return sets.entrySet().stream()
                .flatMap(set -> Stream.concat(
                                Stream.of(set.getValue().shape().toString()), entries(set.getKey()).stream())
                        .map(line -> "set " + set.getKey() + " " + line));
    }

    @Override
    public boolean isWrite(Message message) {
        return !Set.of(IPSET_CMD_LIST, IPSET_CMD_TEST, IPSET_CMD_TYPE).contains(message.type() & 0xff);
    }

    @Override
    public List<byte[]> handle(Message message) {
        Wire request = message.attributesAfter(NFGENMSG_SIZE);
        int command = message.type() & 0xff;
        if (command == IPSET_CMD_TYPE) {
            return List.of(join(new byte[NFGENMSG_SIZE], attribute(IPSET_ATTR_REVISION_MIN, new byte[1])));
        }
        if (command == IPSET_CMD_LIST && !request.has(IPSET_ATTR_SETNAME)) {
            return sets.keySet().stream().map(ModelSets::about).toList();
        }
        String name = request.string(IPSET_ATTR_SETNAME);
        boolean exclusive = (message.flags() & NLM_F_EXCL) != 0;
        if (command == IPSET_CMD_CREATE) {
            create(name, request, exclusive);
            return List.of();
        }
        Refusal.unless(sets.containsKey(name), Errno.ENOENT);
        switch (command) {
            case IPSET_CMD_LIST -> {
                return list(name, /* headerOnly= */ request.has(IPSET_ATTR_FLAGS));
            }
            case IPSET_CMD_DESTROY -> {
                Refusal.unless(!usedByARule.test(name), IPSET_ERR_BUSY);
                sets.remove(name);
            }
            default -> edit(command, sets.get(name), request.bytes(IPSET_ATTR_DATA), exclusive);
        }
        return List.of();
    }

    private void create(String name, Wire request, boolean exclusive) {
        Wire data = request.nested(IPSET_ATTR_DATA);
        Shape shape = new Shape(
                request.string(IPSET_ATTR_TYPENAME),
                request.bytes(IPSET_ATTR_FAMILY)[0] == NFPROTO_IPV6,
                data.has(IPSET_ATTR_MAXELEM) ? data.be32(IPSET_ATTR_MAXELEM) : 65_536);
        Contents clash = sets.putIfAbsent(name, new Contents(shape, new TreeMap<>()));
        Refusal.unless(clash == null || (!exclusive && clash.shape().equals(shape)), Errno.EEXIST);
    }

    private static void edit(int command, Contents set, byte[] data, boolean exclusive) {
        String text = textOf(set.shape(), new Wire(data, 0));
        boolean present = set.entries().containsKey(text);
        switch (command) {
            case IPSET_CMD_ADD -> {
                Refusal.unless(!present || !exclusive, IPSET_ERR_EXIST);
                Refusal.unless(present || set.entries().size() < set.shape().capacity(), IPSET_ERR_HASH_FULL);
                set.entries().put(text, data);
            }
            case IPSET_CMD_DEL -> {
                Refusal.unless(present || !exclusive, IPSET_ERR_EXIST);
                set.entries().remove(text);
            }
            case IPSET_CMD_TEST -> Refusal.unless(present, IPSET_ERR_EXIST);
            default -> throw new Refusal(Errno.EOPNOTSUPP);
        }
    }

    private List<byte[]> list(String name, boolean headerOnly) {
        List<byte[]> entries = List.copyOf(sets.get(name).entries().values());
        List<byte[]> pages = new ArrayList<>();
        pages.add(join(
                about(name),
                attribute(IPSET_ATTR_DATA, attribute(IPSET_ATTR_ELEMENTS, Wire.networkInt(entries.size())))));
        for (int first = 0; !headerOnly && first < entries.size(); first += ENTRIES_PER_PAGE) {
            byte[][] page = entries.subList(first, Math.min(entries.size(), first + ENTRIES_PER_PAGE)).stream()
                    .map(data -> attribute(IPSET_ATTR_DATA, data))
                    .toArray(byte[][]::new);
            pages.add(join(about(name), attribute(IPSET_ATTR_ADT, page)));
        }
        return pages;
    }

    private static byte[] about(String name) {
        return join(new byte[NFGENMSG_SIZE], attribute(IPSET_ATTR_SETNAME, Wire.text(name)));
    }

    private static String textOf(Shape shape, Wire data) {
        if (shape.type().equals("bitmap:port")) {
            return Integer.toString(data.be16(IPSET_ATTR_PORT));
        }
        String text = address(shape, data.nested(IPSET_ATTR_IP));
        if (shape.type().startsWith("hash:ip,port")) {
            text += "," + Byte.toUnsignedInt(data.bytes(IPSET_ATTR_PROTO)[0]) + ":" + data.be16(IPSET_ATTR_PORT);
        }
        if (shape.type().startsWith("hash:ip,port,")) {
            text += "," + address(shape, data.nested(IPSET_ATTR_IP2));
        }
        if (shape.type().endsWith(",net")) {
            int length = Byte.toUnsignedInt(data.bytes(IPSET_ATTR_CIDR2)[0]);
            Refusal.unless(length > 0, IPSET_ERR_INVALID_CIDR);
            text += "/" + length;
        }
        return text;
    }

    private static String address(Shape shape, Wire address) {
        int kind = shape.v6() ? IPSET_ATTR_IPADDR_IPV6 : IPSET_ATTR_IPADDR_IPV4;
        Refusal.unless(address.has(kind), IPSET_ERR_PROTOCOL);
        return IpAddress.of(address.bytes(kind)).toString();
    }
}
