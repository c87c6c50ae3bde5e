package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Backing;
import io.nodeplane.lab.Cluster;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Wait;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The server answers in protobuf or in JSON, and each has a decoder of its own. */
@Tag("daemon")
class ListingIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private final Network net = lab.net;

    @Test
    void everyFieldMeansTheSameInBoth() throws IOException, GeneralSecurityException {
        lab.startProxy();
        var older = lab.cluster
                .service("z-older")
                .externalLocal()
                .secondPort()
                .sourceRanges("192.168.50.96/28")
                .sticky(77)
                .withEndpoints(
                        Backing.terminating(net.localA), Backing.unready(net.localB), Backing.ready(net.remoteA));
        lab.cluster
                .service("proxied")
                .exposed()
                .ipMode("Proxy")
                .protocol("UDP")
                .with(spec -> spec.setInternalTrafficPolicy("Local"))
                .backedBy(net.localB, net.remoteA);
        lab.cluster
                .service("zoned")
                .withEndpoints(Backing.hinted(net.remoteA, Cluster.ZONE, ""), Backing.hinted(net.remoteB, "other", ""));
        lab.cluster
                .service("noded")
                .withEndpoints(
                        Backing.hinted(net.remoteA, "", Network.NODE_NAME), Backing.hinted(net.remoteB, "", "other"));
        lab.cluster
                .service("weighted")
                .backedBy(net.remoteA)
                .withSlice("heavy", Map.of("nodeplane.io/weight", "4"), Backing.ready(net.remoteB));
        Wait.pause(Duration.ofSeconds(1)); // Creation times are in whole seconds.
        lab.cluster
                .service("a-newer")
                .with(spec ->
                        spec.setExternalIPs(List.of(older.externalIp(false).ip())))
                .backedBy(net.remoteB);
        lab.settle();
        lab.awaitIdle();
        lab.stopProxy();
        List<String> watched = lab.kernelState();

        try (ApiRelay relay = new ApiRelay(lab.plane)) {
            relay.inject(new ApiRelay.Fault.OnlyJson());
            lab.launch(lab.variant.command(lab.withKubeconfig("--master=" + relay.url())));
            lab.awaitReady();
            lab.awaitIdle();
            lab.stopProxy();
        }

        assertThat(lab.kernelState()).isEqualTo(watched);
    }
}
