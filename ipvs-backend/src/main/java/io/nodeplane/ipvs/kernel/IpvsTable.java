package io.nodeplane.ipvs.kernel;

import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Reply;
import io.nodeplane.netlink.Request;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The kernel's virtual and real servers. Not thread-safe. */
public final class IpvsTable {
    private static final int GENL_ID_CTRL = 16;
    private static final byte CTRL_CMD_GETFAMILY = 3;
    private static final int CTRL_ATTR_FAMILY_ID = 1;
    private static final int CTRL_ATTR_FAMILY_NAME = 2;
    private static final int GENL_HEADER = 4;
    private static final byte GENL_VERSION = 1;

    private static final int IPVS_CMD_NEW_SERVICE = 1;
    private static final int IPVS_CMD_SET_SERVICE = 2;
    private static final int IPVS_CMD_DEL_SERVICE = 3;
    private static final int IPVS_CMD_GET_SERVICE = 4;
    private static final int IPVS_CMD_NEW_DEST = 5;
    private static final int IPVS_CMD_SET_DEST = 6;
    private static final int IPVS_CMD_DEL_DEST = 7;
    private static final int IPVS_CMD_GET_DEST = 8;
    private static final int IPVS_CMD_SET_CONFIG = 12;
    private static final int IPVS_CMD_ATTR_SERVICE = 1;
    private static final int IPVS_CMD_ATTR_DEST = 2;
    private static final int IPVS_CMD_ATTR_TIMEOUT_TCP = 4;
    private static final int IPVS_CMD_ATTR_TIMEOUT_TCP_FIN = 5;
    private static final int IPVS_CMD_ATTR_TIMEOUT_UDP = 6;

    private final Netlink netlink;
    private int familyId;

    /** The conversation must be on {@link Netlink#NETLINK_GENERIC}. */
    IpvsTable(Netlink netlink) {
        this.netlink = netlink;
    }

    /** Whether the module is loaded. Any other question would make the kernel load it. */
    static boolean isLoaded() {
        return Files.exists(Path.of("/proc/net/ip_vs"));
    }

    /** Fails if the kernel has no IPVS. */
    public void probe() throws NetlinkException {
        Request query = new Request("find IPVS", GENL_ID_CTRL, 0)
                .header(CTRL_CMD_GETFAMILY, GENL_VERSION)
                .string(CTRL_ATTR_FAMILY_NAME, "IPVS");
        familyId = netlink.get(
                        query,
                        reply -> Optional.of(reply.attributesAfter(GENL_HEADER).u16(CTRL_ATTR_FAMILY_ID)))
                .orElse(-1);
    }

    /** Leaves out those that select packets by mark, which no proxy makes. */
    public List<VirtualServer> servers() throws NetlinkException {
        return netlink.dump(request("list the virtual servers", IPVS_CMD_GET_SERVICE), IpvsTable::virtualServer);
    }

    public Optional<VirtualServer> server(Claim server) throws NetlinkException {
        return netlink.get(
                about("look up", IPVS_CMD_GET_SERVICE, server).tolerating(Errno.ESRCH), IpvsTable::virtualServer);
    }

    public List<RealServer> realServers(Claim server) throws NetlinkException {
        return netlink.dump(
                about("list the real servers of", IPVS_CMD_GET_DEST, server),
                reply -> Optional.of(ServerCodec.realServer(
                        reply.attributesAfter(GENL_HEADER).nested(IPVS_CMD_ATTR_DEST), server)));
    }

    /** Applies the edits in order, many to a write. */
    public void apply(List<IpvsEdit> edits) throws NetlinkException {
        List<Request> requests = new ArrayList<>(edits.size());
        for (IpvsEdit edit : edits) {
            requests.add(encode(edit));
        }
        netlink.execute(requests);
    }

    /** Sets the timeouts of the whole table. Zero keeps one as it is. */
    public void setTimeouts(Duration tcp, Duration tcpFin, Duration udp) throws NetlinkException {
        netlink.execute(request("set the IPVS timeouts", IPVS_CMD_SET_CONFIG)
                .u32(IPVS_CMD_ATTR_TIMEOUT_TCP, (int) tcp.toSeconds())
                .u32(IPVS_CMD_ATTR_TIMEOUT_TCP_FIN, (int) tcpFin.toSeconds())
                .u32(IPVS_CMD_ATTR_TIMEOUT_UDP, (int) udp.toSeconds()));
    }

    private Request encode(IpvsEdit edit) throws NetlinkException {
        return switch (edit) {
            case IpvsEdit.Add(Claim server, Scheduling scheduling) ->
                describing("add", IPVS_CMD_NEW_SERVICE, server, scheduling);
            case IpvsEdit.Reschedule(Claim server, Scheduling scheduling) ->
                describing("change", IPVS_CMD_SET_SERVICE, server, scheduling);
            case IpvsEdit.Delete(Claim server) ->
                about("delete", IPVS_CMD_DEL_SERVICE, server).tolerating(Errno.ESRCH);
            case IpvsEdit.AddReal(Claim server, IpPort real, int weight) ->
                aboutReal("add", IPVS_CMD_NEW_DEST, server, real, weight);
            case IpvsEdit.Reweigh(Claim server, IpPort real, int weight) ->
                aboutReal("change", IPVS_CMD_SET_DEST, server, real, weight);
            case IpvsEdit.DeleteReal(Claim server, IpPort real) ->
                aboutReal("delete", IPVS_CMD_DEL_DEST, server, real, 0).tolerating(Errno.ENOENT);
        };
    }

    private Request describing(String verb, int command, Claim server, Scheduling scheduling) throws NetlinkException {
        return request(verb + " the virtual server " + server, command)
                .nested(IPVS_CMD_ATTR_SERVICE, out -> ServerCodec.describe(server, scheduling, out));
    }

    private Request aboutReal(String verb, int command, Claim server, IpPort real, int weight) throws NetlinkException {
        return about(verb + " " + real + " in", command, server)
                .nested(IPVS_CMD_ATTR_DEST, out -> ServerCodec.describe(real, weight, out));
    }

    private Request about(String verb, int command, Claim server) throws NetlinkException {
        return request(verb + " the virtual server " + server, command)
                .nested(IPVS_CMD_ATTR_SERVICE, out -> ServerCodec.identify(server, out));
    }

    private Request request(String action, int command) throws NetlinkException {
        if (familyId == 0) {
            probe();
        }
        return new Request(action, familyId, 0).header((byte) command, GENL_VERSION);
    }

    private static Optional<VirtualServer> virtualServer(Reply reply) throws NetlinkException {
        return ServerCodec.virtualServer(reply.attributesAfter(GENL_HEADER).nested(IPVS_CMD_ATTR_SERVICE));
    }
}
