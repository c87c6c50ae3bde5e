package io.nodeplane.ipset;

import static io.nodeplane.ipset.EntryCodec.NLA_F_NET_BYTEORDER;

import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Reply;
import io.nodeplane.netlink.Request;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Creates, reads and edits sets. Adding what is there and removing what is not both succeed. Not thread-safe. */
public final class IpSets {
    private static final int NFNL_SUBSYS_IPSET = 6 << 8;
    private static final int IPSET_PROTOCOL_MIN = 6;
    private static final int IPSET_CMD_CREATE = 2;
    private static final int IPSET_CMD_DESTROY = 3;
    private static final int IPSET_CMD_LIST = 7;
    private static final int IPSET_CMD_ADD = 9;
    private static final int IPSET_CMD_DEL = 10;
    private static final int IPSET_CMD_TEST = 11;
    private static final int IPSET_CMD_TYPE = 13;
    private static final int IPSET_ATTR_PROTOCOL = 1;
    private static final int IPSET_ATTR_SETNAME = 2;
    private static final int IPSET_ATTR_TYPENAME = 3;
    private static final int IPSET_ATTR_REVISION = 4;
    private static final int IPSET_ATTR_FAMILY = 5;
    private static final int IPSET_ATTR_FLAGS = 6;
    private static final int IPSET_ATTR_DATA = 7;
    private static final int IPSET_ATTR_ADT = 8;
    private static final int IPSET_ATTR_REVISION_MIN = 10;
    private static final int IPSET_ATTR_PORT_TO = 5;
    private static final int IPSET_ATTR_HASHSIZE = 18;
    private static final int IPSET_ATTR_MAXELEM = 19;
    private static final int IPSET_ATTR_ELEMENTS = 24;
    private static final int IPSET_FLAG_LIST_SETNAME = 1 << 1;
    private static final int IPSET_FLAG_LIST_HEADER = 1 << 2;
    private static final int IPSET_ERR_EXIST = 4103;
    private static final int IPSET_ERR_BUSY = 4100;
    private static final int NFPROTO_IPV4 = 2;
    private static final int NFPROTO_IPV6 = 10;
    private static final int NFGENMSG_SIZE = 4;

    /** The initial hash size. The kernel grows it as needed. */
    private static final int HASH_SIZE = 1024;

    /** An entry of a set. */
    public record Member(IpSet set, SetEntry entry) {}

    private final Netlink netlink;

    /** {@code netlink} must use the protocol {@link Netlink#NETLINK_NETFILTER}. */
    public IpSets(Netlink netlink) {
        this.netlink = netlink;
    }

    /**
     * The oldest revision of the type that supports our entries and that the kernel has. An {@code ipset} program
     * cannot list a set whose revision is newer than it knows. Fails if the kernel lacks the type, and changes nothing.
     */
    public int revisionOf(SetType type) throws NetlinkException {
        Request query = request("look up the set type " + type.kernelName(), IPSET_CMD_TYPE)
                .string(IPSET_ATTR_TYPENAME, type.kernelName())
                .u8(IPSET_ATTR_FAMILY, NFPROTO_IPV4);
        Optional<Integer> kernelsOldest = netlink.get(
                query, reply -> Optional.of(reply.attributesAfter(NFGENMSG_SIZE).u8(IPSET_ATTR_REVISION_MIN)));
        return Math.max(kernelsOldest.orElse(0), type.leastRevision());
    }

    /** Empty on a kernel without ipset. */
    public Set<String> names() throws NetlinkException {
        Request list = request("list the IP sets", IPSET_CMD_LIST)
                .be32(IPSET_ATTR_FLAGS | NLA_F_NET_BYTEORDER, IPSET_FLAG_LIST_SETNAME)
                .tolerating(Errno.EINVAL, Errno.EOPNOTSUPP);
        return Set.copyOf(netlink.dump(
                list, reply -> Optional.of(reply.attributesAfter(NFGENMSG_SIZE).string(IPSET_ATTR_SETNAME))));
    }

    public List<SetEntry> entries(IpSet set) throws NetlinkException {
        Request list = request("list the IP set " + set.name(), IPSET_CMD_LIST).string(IPSET_ATTR_SETNAME, set.name());
        return netlink.dump(list, reply -> Optional.of(decodePage(set, reply))).stream()
                .flatMap(List::stream)
                .toList();
    }

    /** The number of entries, without reading them. Empty on a kernel before 4.11, which does not tell. */
    public Optional<Integer> size(IpSet set) throws NetlinkException {
        Request list = request("measure the IP set " + set.name(), IPSET_CMD_LIST)
                .string(IPSET_ATTR_SETNAME, set.name())
                .be32(IPSET_ATTR_FLAGS | NLA_F_NET_BYTEORDER, IPSET_FLAG_LIST_HEADER);
        try {
            return netlink.dump(list, IpSets::decodeSize).stream().findFirst();
        } catch (NetlinkException e) {
            if (e.errno() == Errno.ENOENT) {
                return Optional.of(0);
            }
            throw e;
        }
    }

    public boolean contains(Member member) throws NetlinkException {
        return netlink.execute(List.of(
                        edit("look for an entry in", IPSET_CMD_TEST, member).tolerating(IPSET_ERR_EXIST, Errno.ENOENT)))
                == 1;
    }

    public void create(IpSet set) throws NetlinkException {
        boolean bitmap = set.type() == SetType.BITMAP_PORT;
        netlink.execute(request("create the IP set " + set.name(), IPSET_CMD_CREATE)
                .string(IPSET_ATTR_SETNAME, set.name())
                .string(IPSET_ATTR_TYPENAME, set.type().kernelName())
                .u8(IPSET_ATTR_REVISION, revisionOf(set.type()))
                .u8(IPSET_ATTR_FAMILY, bitmap ? 0 : set.v6() ? NFPROTO_IPV6 : NFPROTO_IPV4)
                .nested(IPSET_ATTR_DATA, data -> {
                    if (bitmap) {
                        data.be16(EntryCodec.IPSET_ATTR_PORT | NLA_F_NET_BYTEORDER, 0)
                                .be16(IPSET_ATTR_PORT_TO | NLA_F_NET_BYTEORDER, 65535);
                    } else {
                        data.be32(IPSET_ATTR_HASHSIZE | NLA_F_NET_BYTEORDER, HASH_SIZE)
                                .be32(IPSET_ATTR_MAXELEM | NLA_F_NET_BYTEORDER, set.capacity());
                    }
                }));
    }

    /** Returns false, and leaves the set, if a rule still uses it. */
    public boolean destroy(String name) throws NetlinkException {
        try {
            netlink.execute(request("destroy the IP set " + name, IPSET_CMD_DESTROY)
                    .string(IPSET_ATTR_SETNAME, name)
                    .tolerating(Errno.ENOENT));
            return true;
        } catch (NetlinkException e) {
            if (e.errno() == IPSET_ERR_BUSY) {
                return false;
            }
            throw e;
        }
    }

    public void add(List<Member> members) throws NetlinkException {
        netlink.execute(members.stream()
                .map(member -> edit("add an entry to", IPSET_CMD_ADD, member))
                .toList());
    }

    public void remove(List<Member> members) throws NetlinkException {
        netlink.execute(members.stream()
                .map(member -> edit("remove an entry from", IPSET_CMD_DEL, member))
                .toList());
    }

    private static Optional<Integer> decodeSize(Reply reply) throws NetlinkException {
        Attributes header = reply.attributesAfter(NFGENMSG_SIZE).nested(IPSET_ATTR_DATA);
        return header.has(IPSET_ATTR_ELEMENTS) ? Optional.of(header.be32(IPSET_ATTR_ELEMENTS)) : Optional.empty();
    }

    private static List<SetEntry> decodePage(IpSet set, Reply reply) throws NetlinkException {
        Attributes page = reply.attributesAfter(NFGENMSG_SIZE);
        List<SetEntry> entries = new ArrayList<>();
        if (page.has(IPSET_ATTR_ADT)) {
            for (Attributes entry : page.nested(IPSET_ATTR_ADT).allNested(IPSET_ATTR_DATA)) {
                entries.add(EntryCodec.decode(set.type(), entry));
            }
        }
        return entries;
    }

    private static Request edit(String verb, int command, Member member) {
        return request(verb + " the IP set " + member.set().name(), command)
                .string(IPSET_ATTR_SETNAME, member.set().name())
                .nested(IPSET_ATTR_DATA, data -> EntryCodec.encode(member.entry(), data));
    }

    /** Without NLM_F_EXCL the kernel lets a repeated add, delete or create pass. */
    private static Request request(String action, int command) {
        return new Request(action, NFNL_SUBSYS_IPSET | command, 0)
                .header((byte) NFPROTO_IPV4)
                .u8(IPSET_ATTR_PROTOCOL, IPSET_PROTOCOL_MIN);
    }
}
