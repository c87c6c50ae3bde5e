package io.nodeplane.ipset;

import static io.nodeplane.ipset.ScriptedKernel.attribute;
import static io.nodeplane.ipset.ScriptedKernel.hex;
import static io.nodeplane.ipset.ScriptedKernel.text;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import java.net.InetAddress;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class IpSetsTest {
    private static final int IPSET_ATTR_SETNAME = 2;
    private static final int IPSET_ATTR_TYPENAME = 3;
    private static final int IPSET_ATTR_REVISION = 4;
    private static final int IPSET_ATTR_FAMILY = 5;
    private static final int IPSET_ATTR_REVISION_MIN = 10;
    private static final int NESTED_IPSET_ATTR_DATA = 0x8007;
    private static final int NESTED_IPSET_ATTR_ADT = 0x8008;
    private static final int IPSET_ERR_FIND_TYPE = 4098;
    private static final int IPSET_ERR_BUSY = 4100;
    private static final int IPSET_ERR_EXIST = 4103;
    private static final int IPSET_ERR_HASH_FULL = 4352;
    private static final int EPERM = 1;
    private static final int REQUEST_AND_ACK = 0x5;

    /** An nfgenmsg, and protocol version 6. */
    private static final String PREAMBLE = hex("02000000 05000100 06000000");

    private static final IpSet PORTS = new IpSet("PORTS", SetType.BITMAP_PORT, false, 0);
    private static final IpSets.Member HTTP = new IpSets.Member(PORTS, new SetEntry.Port(80));

    private final ScriptedKernel kernel = new ScriptedKernel();
    private final IpSets sets = new IpSets(new Netlink(kernel));

    @ParameterizedTest
    @CsvSource({"false, 02", "true, 0a"})
    void aHashSetIsCreatedWithItsFamilyAndCapacity(boolean v6, String family) throws NetlinkException {
        kernel.willReply(revisions(0, 7));

        sets.create(new IpSet("WEB", SetType.HASH_IP_PORT, v6, 65_536));

        assertThat(kernel.sent.getLast())
                .isEqualTo(new ScriptedKernel.Sent(
                        0x602,
                        REQUEST_AND_ACK,
                        PREAMBLE
                                + attribute(IPSET_ATTR_SETNAME, text("WEB"))
                                + attribute(IPSET_ATTR_TYPENAME, text("hash:ip,port"))
                                + attribute(IPSET_ATTR_REVISION, "01")
                                + attribute(IPSET_ATTR_FAMILY, family)
                                + attribute(NESTED_IPSET_ATTR_DATA, "08001240 00000400", "08001340 00010000")));
    }

    @Test
    void aBitmapHasNoFamilyAndSpansEveryPort() throws NetlinkException {
        kernel.willReply(revisions(0, 3));

        sets.create(new IpSet("PORTS", SetType.BITMAP_PORT, true, 10));

        assertThat(kernel.sent.getLast().payload())
                .endsWith(attribute(IPSET_ATTR_FAMILY, "00")
                        + attribute(NESTED_IPSET_ATTR_DATA, "06000440 00000000", "06000540 ffff0000"));
    }

    @ParameterizedTest
    @CsvSource({
        "BITMAP_PORT, 0, 0",
        "HASH_IP, 0, 0",
        "HASH_IP_PORT, 0, 1",
        "HASH_IP_PORT_IP, 0, 1",
        "HASH_IP_PORT_NET, 0, 1",
        "HASH_IP_PORT, 4, 4"
    })
    void theOldestRevisionThatServesIsChosen(SetType type, int kernelsOldest, int chosen) throws NetlinkException {
        kernel.willReply(revisions(kernelsOldest, 7));

        assertThat(sets.revisionOf(type)).isEqualTo(chosen);
    }

    @Test
    void aTypeThatTheKernelLacksIsNamed() {
        kernel.willRefuse(IPSET_ERR_FIND_TYPE);

        assertThatThrownBy(() -> sets.create(PORTS)).hasMessageContaining("look up the set type bitmap:port");
    }

    /** With NLM_F_EXCL the kernel would refuse to add what is there, or to remove what is not. */
    @Test
    void editsAreNotExclusive() throws NetlinkException {
        sets.add(List.of(HTTP));
        sets.remove(List.of(HTTP));

        assertThat(kernel.sent).map(ScriptedKernel.Sent::type).containsExactly(0x609, 0x60a);
        assertThat(kernel.sent).map(ScriptedKernel.Sent::flags).containsOnly(REQUEST_AND_ACK);
    }

    @Test
    void aFullSetIsNamedAndHoldsUpNoOtherEntry() {
        IpSet full = new IpSet("FULL", SetType.HASH_IP, false, 1);
        IpSets.Member extra = new IpSets.Member(full, new SetEntry.Ip(InetAddress.ofLiteral("10.0.0.1")));
        kernel.willRefuse(IPSET_ERR_HASH_FULL);

        assertThatThrownBy(() -> sets.add(List.of(extra, HTTP)))
                .hasMessageContaining("add an entry to the IP set FULL");
        assertThat(kernel.sent).hasSize(2);
    }

    @Test
    void aSetThatARuleUsesIsNotDestroyedAndOtherRefusalsAreErrors() throws NetlinkException {
        assertThat(sets.destroy("PORTS")).isTrue();

        kernel.willRefuse(IPSET_ERR_BUSY);
        assertThat(sets.destroy("PORTS")).isFalse();

        kernel.willRefuse(EPERM);
        assertThatThrownBy(() -> sets.destroy("PORTS")).hasMessageContaining("CAP_NET_ADMIN");
    }

    @Test
    void aMissingSetIsEmptyAndDestroyedButCannotBeListedOrFilled() throws NetlinkException {
        for (int i = 0; i < 5; i++) {
            kernel.willRefuse(Errno.ENOENT);
        }

        assertThat(sets.size(PORTS)).contains(0);
        assertThat(sets.contains(HTTP)).isFalse();
        assertThat(sets.destroy("PORTS")).isTrue();
        assertThatThrownBy(() -> sets.entries(PORTS)).hasMessageContaining("list the IP set PORTS: no such entry");
        assertThatThrownBy(() -> sets.add(List.of(HTTP))).hasMessageContaining("PORTS: no such entry");
    }

    @Test
    void anEntryIsThereIfTheKernelAcknowledgesTheTest() throws NetlinkException {
        assertThat(sets.contains(HTTP)).isTrue();

        kernel.willRefuse(IPSET_ERR_EXIST);
        assertThat(sets.contains(HTTP)).isFalse();
    }

    @Test
    void aDumpIsReadAcrossItsPages() throws NetlinkException {
        String header = attribute(NESTED_IPSET_ATTR_DATA, "08001840 00000003");
        kernel.willReply(header + page(80, 443), page(), attribute(IPSET_ATTR_SETNAME, text("PORTS")), page(30_000));

        assertThat(sets.entries(PORTS))
                .containsExactly(new SetEntry.Port(80), new SetEntry.Port(443), new SetEntry.Port(30_000));
    }

    @Test
    void theSizeIsReadFromTheHeaderAloneIfTheKernelTellsIt() throws NetlinkException {
        kernel.willReply(attribute(NESTED_IPSET_ATTR_DATA, "08001940 00000001", "08001840 00010002"));
        assertThat(sets.size(PORTS)).contains(65_538);
        assertThat(kernel.sent.getLast().payload()).endsWith(hex("08000640 00000004"));

        kernel.willReply(attribute(NESTED_IPSET_ATTR_DATA, "08001940 00000001"));
        assertThat(sets.size(PORTS)).isEmpty();
    }

    @Test
    void namesAreListedWithoutTheirEntries() throws NetlinkException {
        kernel.willReply(attribute(IPSET_ATTR_SETNAME, text("A")), attribute(IPSET_ATTR_SETNAME, text("KUBE-B")));

        assertThat(sets.names()).containsExactlyInAnyOrder("A", "KUBE-B");
        assertThat(kernel.sent.getLast().payload()).isEqualTo(PREAMBLE + hex("08000640 00000002"));
    }

    @ParameterizedTest
    @ValueSource(ints = {Errno.EINVAL, Errno.EOPNOTSUPP})
    void aKernelWithoutIpsetHasNoSets(int errno) throws NetlinkException {
        kernel.willRefuse(errno);

        assertThat(sets.names()).isEmpty();
    }

    private static String revisions(int oldest, int newest) {
        return attribute(IPSET_ATTR_REVISION, "%02x".formatted(newest))
                + attribute(IPSET_ATTR_REVISION_MIN, "%02x".formatted(oldest));
    }

    private static String page(int... ports) {
        return attribute(
                NESTED_IPSET_ATTR_ADT,
                IntStream.of(ports)
                        .mapToObj(port -> attribute(NESTED_IPSET_ATTR_DATA, "06000440 %04x0000".formatted(port)))
                        .collect(joining()));
    }
}
