package io.nodeplane.ipvs.mode;

import static io.nodeplane.ipvs.mode.Wire.attribute;
import static io.nodeplane.ipvs.mode.Wire.hostInt;
import static io.nodeplane.ipvs.mode.Wire.hostShort;
import static io.nodeplane.ipvs.mode.Wire.join;
import static io.nodeplane.ipvs.mode.Wire.networkShort;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.ipvs.mode.ModelKernel.Message;
import io.nodeplane.ipvs.mode.Wire.Refusal;
import io.nodeplane.netlink.Errno;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The IPVS table, with the answers of the kernel's {@code ip_vs_ctl.c}. */
final class ModelIpvs implements ModelKernel.Subsystem {
    private static final int GENL_ID_CTRL = 16;
    private static final int CTRL_ATTR_FAMILY_ID = 1;
    private static final int FAMILY_ID = 33;
    private static final int GENL_HDRLEN = 4;

    private static final int IPVS_CMD_NEW_SERVICE = 1;
    private static final int IPVS_CMD_SET_SERVICE = 2;
    private static final int IPVS_CMD_DEL_SERVICE = 3;
    private static final int IPVS_CMD_GET_SERVICE = 4;
    private static final int IPVS_CMD_NEW_DEST = 5;
    private static final int IPVS_CMD_SET_DEST = 6;
    private static final int IPVS_CMD_DEL_DEST = 7;
    private static final int IPVS_CMD_GET_DEST = 8;
    private static final int IPVS_CMD_ATTR_SERVICE = 1;
    private static final int IPVS_CMD_ATTR_DEST = 2;

    private static final int IPVS_SVC_ATTR_AF = 1;
    private static final int IPVS_SVC_ATTR_PROTOCOL = 2;
    private static final int IPVS_SVC_ATTR_ADDR = 3;
    private static final int IPVS_SVC_ATTR_PORT = 4;
    private static final int IPVS_SVC_ATTR_SCHED_NAME = 6;
    private static final int IPVS_SVC_ATTR_FLAGS = 7;
    private static final int IPVS_SVC_ATTR_TIMEOUT = 8;
    private static final int IPVS_SVC_ATTR_NETMASK = 9;
    private static final int IPVS_SVC_ATTR_STATS64 = 12;
    private static final int IP_VS_SVC_F_HASHED = 2;

    private static final int IPVS_DEST_ATTR_ADDR = 1;
    private static final int IPVS_DEST_ATTR_PORT = 2;
    private static final int IPVS_DEST_ATTR_FWD_METHOD = 3;
    private static final int IPVS_DEST_ATTR_WEIGHT = 4;
    private static final int IPVS_DEST_ATTR_ACTIVE_CONNS = 7;
    private static final int IPVS_DEST_ATTR_INACT_CONNS = 8;
    private static final int IPVS_DEST_ATTR_PERSIST_CONNS = 9;

    private static final int AF_INET = 2;
    private static final Set<String> SCHEDULERS = Set.of("rr", "wrr", "lc", "sh", "mh");

    static final class Server {
        String scheduler = "rr";
        int flags;
        int timeout;
        final SortedMap<IpPort, Real> reals = new TreeMap<>();
    }

    static final class Real {
        int weight = 1;
        int method;
        int active;
        int inactive;
    }

    final Map<Claim, Server> servers = new LinkedHashMap<>();

    /** The virtual servers whose real servers have been asked for. */
    final List<Claim> listed = new ArrayList<>();

    boolean loaded;

    Real real(Claim server, String at) {
        return servers.get(server).reals.get(IpPort.parse(at));
    }

    /** By real server. */
    Map<String, Integer> weights(Claim server) {
        Map<String, Integer> weights = new TreeMap<>();
        servers.get(server).reals.forEach((at, real) -> weights.put(at.toString(), real.weight));
        return weights;
    }

    Stream<String> describe() {
        List<String> lines = new ArrayList<>();
        servers.forEach((key, server) -> {
            lines.add(key + " " + server.scheduler + " flags " + server.flags + " timeout " + server.timeout);
            server.reals.forEach(
                    (at, real) -> lines.add(key + " -> " + at + " method " + real.method + " weight " + real.weight));
        });
        return lines.stream();
    }

    @Override
    public boolean isWrite(Message message) {
        int command = message.payload().get(0);
        return message.type() == FAMILY_ID && command != IPVS_CMD_GET_SERVICE && command != IPVS_CMD_GET_DEST;
    }

    @Override
    public List<byte[]> handle(Message message) {
        if (message.type() == GENL_ID_CTRL) {
            loaded = true;
            return List.of(reply(CTRL_ATTR_FAMILY_ID, hostShort(FAMILY_ID)));
        }
        Refusal.unless(message.type() == FAMILY_ID, Errno.ENOENT);
        int command = message.payload().get(0);
        if (command == IPVS_CMD_GET_SERVICE && message.isDump()) {
            return servers.keySet().stream().map(this::encodeServer).toList();
        }
        Wire request = message.attributesAfter(GENL_HDRLEN);
        Wire service = request.nested(IPVS_CMD_ATTR_SERVICE);
        IpFamily family = service.u16(IPVS_SVC_ATTR_AF) == AF_INET ? IpFamily.IPV4 : IpFamily.IPV6;
        Claim key = new Claim(
                Protocol.numbered(service.u16(IPVS_SVC_ATTR_PROTOCOL)).orElseThrow(),
                decode(family, service.bytes(IPVS_SVC_ATTR_ADDR), service.be16(IPVS_SVC_ATTR_PORT)));
        Server server = servers.get(key);
        if (command == IPVS_CMD_GET_DEST) {
            listed.add(key);
            // The dump of a server that is not there is empty, and no error.
            return server == null
                    ? List.of()
                    : server.reals.entrySet().stream()
                            .map(real -> encodeReal(real.getKey(), real.getValue()))
                            .toList();
        }
        if (command == IPVS_CMD_NEW_SERVICE) {
            Refusal.unless(server == null, Errno.EEXIST);
            servers.put(key, configure(new Server(), family, service));
            return List.of();
        }
        Refusal.unless(server != null, Errno.ESRCH);
        switch (command) {
            case IPVS_CMD_GET_SERVICE -> {
                return List.of(encodeServer(key));
            }
            case IPVS_CMD_SET_SERVICE -> configure(server, family, service);
            case IPVS_CMD_DEL_SERVICE -> servers.remove(key);
            case IPVS_CMD_NEW_DEST, IPVS_CMD_SET_DEST, IPVS_CMD_DEL_DEST ->
                editReal(command, server, family, request.nested(IPVS_CMD_ATTR_DEST));
            default -> throw new Refusal(Errno.EOPNOTSUPP);
        }
        return List.of();
    }

    private static Server configure(Server server, IpFamily family, Wire service) {
        int netmask = service.u32(IPVS_SVC_ATTR_NETMASK);
        Refusal.unless(SCHEDULERS.contains(service.string(IPVS_SVC_ATTR_SCHED_NAME)), Errno.ENOENT);
        Refusal.unless(family == IpFamily.IPV4 || (netmask >= 1 && netmask <= 128), Errno.EINVAL);
        server.scheduler = service.string(IPVS_SVC_ATTR_SCHED_NAME);
        server.flags = service.u32(IPVS_SVC_ATTR_FLAGS);
        server.timeout = service.u32(IPVS_SVC_ATTR_TIMEOUT);
        return server;
    }

    private static void editReal(int command, Server server, IpFamily family, Wire dest) {
        IpPort at = decode(family, dest.bytes(IPVS_DEST_ATTR_ADDR), dest.be16(IPVS_DEST_ATTR_PORT));
        if (command == IPVS_CMD_NEW_DEST) {
            Refusal.unless(!at.address().toInetAddress().isMulticastAddress(), Errno.EINVAL);
            Refusal.unless(server.reals.putIfAbsent(at, new Real()) == null, Errno.EEXIST);
        }
        Real real = server.reals.get(at);
        Refusal.unless(real != null, Errno.ENOENT);
        if (command == IPVS_CMD_DEL_DEST) {
            server.reals.remove(at);
        } else {
            real.weight = dest.u32(IPVS_DEST_ATTR_WEIGHT);
            real.method = dest.u32(IPVS_DEST_ATTR_FWD_METHOD);
        }
    }

    private byte[] encodeServer(Claim key) {
        Server server = servers.get(key);
        byte[][] counters = IntStream.rangeClosed(1, 5)
                .mapToObj(counter -> attribute(counter, new byte[8]))
                .toArray(byte[][]::new);
        return reply(
                IPVS_CMD_ATTR_SERVICE,
                attribute(
                        IPVS_SVC_ATTR_AF, hostShort(key.at().address().family().number())),
                attribute(IPVS_SVC_ATTR_PROTOCOL, hostShort(key.protocol().number())),
                attribute(IPVS_SVC_ATTR_ADDR, Arrays.copyOf(key.at().address().bytes(), 16)),
                attribute(IPVS_SVC_ATTR_PORT, networkShort(key.at().port())),
                attribute(IPVS_SVC_ATTR_SCHED_NAME, Wire.text(server.scheduler)),
                attribute(IPVS_SVC_ATTR_FLAGS, hostInt(server.flags | IP_VS_SVC_F_HASHED), hostInt(-1)),
                attribute(IPVS_SVC_ATTR_TIMEOUT, hostInt(server.timeout)),
                attribute(IPVS_SVC_ATTR_STATS64, counters));
    }

    private static byte[] encodeReal(IpPort at, Real real) {
        return reply(
                IPVS_CMD_ATTR_DEST,
                attribute(IPVS_DEST_ATTR_ADDR, Arrays.copyOf(at.address().bytes(), 16)),
                attribute(IPVS_DEST_ATTR_PORT, networkShort(at.port())),
                attribute(IPVS_DEST_ATTR_FWD_METHOD, hostInt(real.method)),
                attribute(IPVS_DEST_ATTR_WEIGHT, hostInt(real.weight)),
                attribute(IPVS_DEST_ATTR_ACTIVE_CONNS, hostInt(real.active)),
                attribute(IPVS_DEST_ATTR_INACT_CONNS, hostInt(real.inactive)),
                attribute(IPVS_DEST_ATTR_PERSIST_CONNS, hostInt(0)));
    }

    private static byte[] reply(int type, byte[]... content) {
        return join(new byte[GENL_HDRLEN], attribute(type, content));
    }

    private static IpPort decode(IpFamily family, byte[] padded, int port) {
        return new IpPort(IpAddress.of(Arrays.copyOf(padded, family.bits() / 8)), port);
    }
}
