package io.nodeplane.ipset;

import static io.nodeplane.ipset.ScriptedKernel.attribute;
import static io.nodeplane.ipset.ScriptedKernel.hex;
import static io.nodeplane.ipset.ScriptedKernel.text;
import static java.net.InetAddress.ofLiteral;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Each entry beside its bytes, as the kernel's {@code ip_set.h} lays them out. */
class EntryCodecTest {
    private static final int IPSET_ATTR_SETNAME = 2;
    private static final int NESTED_IPSET_ATTR_DATA = 0x8007;
    private static final int NESTED_IPSET_ATTR_ADT = 0x8008;

    private final ScriptedKernel kernel = new ScriptedKernel();
    private final IpSets sets = new IpSets(new Netlink(kernel));

    record Example(SetType type, boolean v6, SetEntry entry, String bytes) {
        IpSet set() {
            return new IpSet("S", type, v6, 1024);
        }
    }

    static List<Example> examples() {
        String ip4 = "0c000180 08000140 0a600001";
        String ip6 = "18000180 14000240 fd000000000000000000000000000001";
        String sctp50000 = "05000700 84000000 06000440 c3500000";
        SetEntry.IpAndPort first4 = new SetEntry.IpAndPort(ofLiteral("10.96.0.1"), 132, 50_000);
        SetEntry.IpAndPort first6 = new SetEntry.IpAndPort(ofLiteral("fd00::1"), 132, 50_000);
        return List.of(
                new Example(SetType.BITMAP_PORT, false, new SetEntry.Port(30_000), "06000440 75300000"),
                new Example(SetType.BITMAP_PORT, true, new SetEntry.Port(65_535), "06000440 ffff0000"),
                new Example(SetType.HASH_IP, false, new SetEntry.Ip(first4.ip()), ip4),
                new Example(SetType.HASH_IP, true, new SetEntry.Ip(first6.ip()), ip6),
                new Example(SetType.HASH_IP_PORT, false, first4, ip4 + sctp50000),
                new Example(SetType.HASH_IP_PORT, true, first6, ip6 + sctp50000),
                new Example(
                        SetType.HASH_IP_PORT_IP,
                        false,
                        new SetEntry.WithIp(first4, ofLiteral("10.244.0.2")),
                        ip4 + sctp50000 + "0c001480 08000140 0af40002"),
                new Example(
                        SetType.HASH_IP_PORT_IP,
                        true,
                        new SetEntry.WithIp(first6, ofLiteral("fd00::2")),
                        ip6 + sctp50000 + "18001480 14000240 fd000000000000000000000000000002"),
                new Example(
                        SetType.HASH_IP_PORT_NET,
                        false,
                        new SetEntry.WithNet(first4, ofLiteral("172.16.0.0"), 12),
                        ip4 + sctp50000 + "0c001480 08000140 ac100000 05001500 0c000000"),
                new Example(
                        SetType.HASH_IP_PORT_NET,
                        true,
                        new SetEntry.WithNet(first6, ofLiteral("fd00::2"), 128),
                        ip6 + sctp50000 + "18001480 14000240 fd000000000000000000000000000002 05001500 80000000"));
    }

    @ParameterizedTest
    @MethodSource("examples")
    void anEntryIsSentInTheKernelsLayout(Example example) throws NetlinkException {
        sets.add(List.of(new IpSets.Member(example.set(), example.entry())));

        assertThat(kernel.sent.getFirst().payload())
                .isEqualTo(hex("02000000 05000100 06000000")
                        + attribute(IPSET_ATTR_SETNAME, text("S"))
                        + attribute(NESTED_IPSET_ATTR_DATA, example.bytes()));
    }

    @ParameterizedTest
    @MethodSource("examples")
    void thoseBytesReadBackAsTheSameEntry(Example example) throws NetlinkException {
        kernel.willReply(attribute(NESTED_IPSET_ATTR_ADT, attribute(NESTED_IPSET_ATTR_DATA, example.bytes())));

        assertThat(sets.entries(example.set())).containsExactly(example.entry());
    }

    @Test
    void anEntryOfAnotherTypeThanTheSetsIsAnError() {
        kernel.willReply(attribute(NESTED_IPSET_ATTR_ADT, attribute(NESTED_IPSET_ATTR_DATA, "06000440 75300000")));

        assertThatThrownBy(() -> sets.entries(new IpSet("S", SetType.HASH_IP, false, 1024)))
                .isInstanceOf(NetlinkException.class)
                .hasMessageContaining("malformed");
    }
}
