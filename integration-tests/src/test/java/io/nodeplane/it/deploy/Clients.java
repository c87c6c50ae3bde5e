package io.nodeplane.it.deploy;

import static io.nodeplane.it.deploy.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Daemon;
import java.util.List;
import java.util.Map;

/** Streams of new connections to the Service "web": from a pod and the node to its cluster IP, and from outside to its node port. */
final class Clients implements AutoCloseable {
    /** It sets no deadline. A connection that meets a gap in the rules is refused, or else hangs and stops the stream. */
    private static final String STREAM = """
            url=http://%s
            for i in $(busybox seq 5000); do
              busybox wget -Y off -qO- $url $url $url $url $url || echo failed
              busybox sleep 0.05
            done""";

    private static final int ANSWERS_AS_PROOF = 10;

    private final Map<String, Daemon> streams;

    Clients(Site site) {
        String toClusterIp = STREAM.formatted(site.clusterIp());
        streams = Map.of(
                "a pod", site.cluster().kubectl().start("exec", "client", "--", "sh", "-c", toClusterIp),
                "the node", site.machine().start(List.of("sh", "-c", toClusterIp)),
                "outside", new Daemon(List.of("sh", "-c", STREAM.formatted(site.nodePort()))));
        assertNoneFailed();
    }

    /** Since the start, and with every stream still going. */
    void assertNoneFailed() {
        streams.forEach((from, stream) -> {
            long before = stream.log().lines().count();
            eventually(() -> assertThat(stream.log().lines().count())
                    .as("connections from %s", from)
                    .isGreaterThan(before + ANSWERS_AS_PROOF));
            String log = stream.log();
            assertThat(log.substring(0, log.lastIndexOf('\n')).lines().filter(line -> !line.startsWith("hello web-")))
                    .as("failures from %s", from)
                    .isEmpty();
        });
    }

    @Override
    public void close() {
        streams.forEach((from, stream) -> {
            stream.close();
            System.out.println("        " + stream.log().lines().count() + " connections from " + from);
        });
    }
}
