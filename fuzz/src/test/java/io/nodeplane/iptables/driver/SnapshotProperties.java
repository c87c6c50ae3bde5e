package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.iptables.rule.ChainId;
import java.io.ByteArrayInputStream;
import java.io.IOException;

public final class SnapshotProperties {
    private static final String CHAIN = "KUBE-SVC-AAAAAAAAAAAAAAAA";

    private SnapshotProperties() {}

    public static void anyOutputIsReadOrRefused(byte[] output) {
        try {
            assertThat(parse(output).udpFrontends())
                    .allMatch(frontend -> frontend.port() >= 0 && frontend.port() <= 0xffff);
        } catch (IOException e) {
            assertThat(e).hasMessageContaining("iptables-save");
        }
    }

    public static void aNeighboursCommentChangesNothing(String comment) throws IOException {
        // iptables-save escapes these three, and prints line breaks as they are.
        String escaped = comment.replace("\\", "\\\\").replace("\"", "\\\"").replace("'", "\\'");
        TableSnapshot snapshot = parse(saveWith(escaped).getBytes(ISO_8859_1));
        assertThat(snapshot.has(ChainId.nat(CHAIN))).isTrue();
        assertThat(snapshot.udpFrontends()).containsExactly(new IpPort(IpAddress.parse("10.96.0.77"), 53));
    }

    private static TableSnapshot parse(byte[] save) throws IOException {
        TableSnapshot snapshot = new TableSnapshot(IpFamily.IPV4);
        ListingParser.parse(new ByteArrayInputStream(save), snapshot);
        return snapshot;
    }

    private static String saveWith(String comment) {
        return """
                *nat
                :CALI - [0:0]
                :KUBE-SERVICES - [0:0]
                :%1$s - [0:0]
                -A CALI -m comment --comment "%2$s" -j RETURN
                -A KUBE-SERVICES -d 10.96.0.77/32 -p udp -m udp --dport 53 -j %1$s
                COMMIT
                """.formatted(CHAIN, comment);
    }
}
