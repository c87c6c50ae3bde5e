package io.nodeplane.netlink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/**
 * A sequence of netlink attributes. It is a view of the receive buffer, valid only while its reply is being handled.
 */
public final class Attributes {
    static final int HEADER = 4;

    static final int NLA_F_NESTED = 0x8000;
    private static final int NLA_TYPE_MASK = 0x3fff;

    private final ByteBuffer data;

    Attributes(ByteBuffer data) {
        this.data = data.order(ByteOrder.nativeOrder());
    }

    public boolean has(int type) throws NetlinkException {
        return find(type, 0) >= 0;
    }

    public Attributes nested(int type) throws NetlinkException {
        return new Attributes(value(type, 0));
    }

    /** Every nested attribute of one type, in order. */
    public List<Attributes> allNested(int type) throws NetlinkException {
        List<Attributes> all = new ArrayList<>();
        for (int at = find(type, 0); at >= 0; at = find(type, at + Frame.align(lengthAt(at)))) {
            all.add(new Attributes(valueAt(at)));
        }
        return all;
    }

    public byte[] bytes(int type) throws NetlinkException {
        ByteBuffer value = value(type, 0);
        byte[] bytes = new byte[value.remaining()];
        value.get(bytes);
        return bytes;
    }

    public String string(int type) throws NetlinkException {
        String text = new String(bytes(type), UTF_8);
        int end = text.indexOf('\0');
        return end < 0 ? text : text.substring(0, end);
    }

    /** An IPv4-mapped address stays IPv6, so that it can be sent back as it came. */
    public InetAddress address(int type) throws NetlinkException {
        byte[] bytes = bytes(type);
        try {
            return bytes.length == 4 ? InetAddress.getByAddress(bytes) : Inet6Address.getByAddress(null, bytes, -1);
        } catch (UnknownHostException e) {
            throw NetlinkException.malformed("an address has " + bytes.length + " bytes");
        }
    }

    public int u8(int type) throws NetlinkException {
        return Byte.toUnsignedInt(value(type, 1).get());
    }

    public int u16(int type) throws NetlinkException {
        return Short.toUnsignedInt(value(type, 2).order(ByteOrder.nativeOrder()).getShort());
    }

    public int u32(int type) throws NetlinkException {
        return value(type, 4).order(ByteOrder.nativeOrder()).getInt();
    }

    public long u64(int type) throws NetlinkException {
        return value(type, 8).order(ByteOrder.nativeOrder()).getLong();
    }

    public int be16(int type) throws NetlinkException {
        return Short.toUnsignedInt(value(type, 2).getShort());
    }

    public int be32(int type) throws NetlinkException {
        return value(type, 4).getInt();
    }

    public long be64(int type) throws NetlinkException {
        return value(type, 8).getLong();
    }

    /**
     * Whether these attributes, which the kernel has dumped, hold all that a request sent. The kernel adds defaults and
     * has an order of its own, but the attributes of one type, such as a list's items, must match one for one.
     */
    public boolean include(Attributes sent) throws NetlinkException {
        for (int at = 0; at < sent.data.limit(); at += Frame.align(sent.lengthAt(at))) {
            int type = sent.data.getShort(at + 2) & NLA_TYPE_MASK;
            boolean nested = (sent.data.getShort(at + 2) & NLA_F_NESTED) != 0;
            if (sent.find(type, 0) == at && !match(allNested(type), sent.allNested(type), nested)) {
                return false;
            }
        }
        return true;
    }

    private static boolean match(List<Attributes> dumped, List<Attributes> sent, boolean nested)
            throws NetlinkException {
        boolean same = dumped.size() == sent.size();
        for (int i = 0; same && i < sent.size(); i++) {
            same = nested
                    ? dumped.get(i).include(sent.get(i))
                    : dumped.get(i).data.equals(sent.get(i).data);
        }
        return same;
    }

    private ByteBuffer value(int type, int leastSize) throws NetlinkException {
        int at = find(type, 0);
        if (at < 0 || lengthAt(at) - HEADER < leastSize) {
            throw NetlinkException.malformed("attribute " + type + " is missing or too short");
        }
        return valueAt(at);
    }

    private ByteBuffer valueAt(int at) {
        return data.slice(at + HEADER, lengthAt(at) - HEADER);
    }

    private int find(int type, int from) throws NetlinkException {
        for (int at = from; at + HEADER <= data.limit(); at += Frame.align(lengthAt(at))) {
            if (lengthAt(at) < HEADER || at + lengthAt(at) > data.limit()) {
                throw NetlinkException.malformed("an attribute overruns its message");
            }
            if ((data.getShort(at + 2) & NLA_TYPE_MASK) == type) {
                return at;
            }
        }
        return -1;
    }

    private int lengthAt(int at) {
        return Short.toUnsignedInt(data.getShort(at));
    }
}
