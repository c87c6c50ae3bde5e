package io.nodeplane.ipvs.mode;

import static io.nodeplane.ipvs.mode.TestService.DNS;
import static io.nodeplane.ipvs.mode.TestService.POD_A;
import static io.nodeplane.ipvs.mode.TestService.POD_B;
import static io.nodeplane.ipvs.mode.TestService.WEB;
import static io.nodeplane.ipvs.mode.TestService.all;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.ipvs.kernel.IpvsTable;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

/** What becomes of the connections of an endpoint that goes. */
class DrainTest {
    private final ModelKernel kernel = new ModelKernel(IpFamily.IPV4);
    private final ModelNode node =
            ModelNode.started(kernel, all(WEB.backedBy(POD_A, POD_B), DNS.backedBy(POD_A, POD_B)));

    @Test
    void aTcpEndpointStaysAtWeightZeroUntilItsConnectionsEnd() throws IOException {
        kernel.ipvs.real(WEB.clusterIp(), POD_A).active = 2;

        node.sync(WEB.backedBy(POD_B));
        assertThat(webWeights()).isEqualTo(Map.of(POD_A, 0, POD_B, 1));
        assertThat(node.audit().read().drift()).isEmpty();

        kernel.ipvs.real(WEB.clusterIp(), POD_A).active = 0;
        node.tendBackend();
        assertThat(webWeights()).isEqualTo(Map.of(POD_B, 1));
    }

    @Test
    void aHalfClosedConnectionKeepsItToo() throws IOException {
        kernel.ipvs.real(WEB.clusterIp(), POD_A).inactive = 1;

        node.sync(WEB.backedBy(POD_B));
        node.tendBackend();

        assertThat(webWeights()).isEqualTo(Map.of(POD_A, 0, POD_B, 1));
    }

    @Test
    void anIdleTcpEndpointGoesAtOnce() {
        node.sync(WEB.backedBy(POD_B));

        assertThat(webWeights()).isEqualTo(Map.of(POD_B, 1));
    }

    @Test
    void aUdpEndpointGoesAtOnceWhateverItsFlows() {
        kernel.ipvs.real(DNS.clusterIp(), POD_A).inactive = 50;

        node.sync(DNS.backedBy(POD_B));

        assertThat(kernel.ipvs.weights(DNS.clusterIp())).isEqualTo(Map.of(POD_B, 1));
    }

    @Test
    void anEndpointThatReturnsRegainsItsWeightAndKeepsItsConnections() throws IOException {
        kernel.ipvs.real(WEB.clusterIp(), POD_A).active = 2;
        node.sync(WEB.backedBy(POD_B));

        node.sync(WEB.backedBy(POD_A, POD_B));
        assertThat(kernel.ipvs.real(WEB.clusterIp(), POD_A).active).isEqualTo(2);

        kernel.ipvs.real(WEB.clusterIp(), POD_A).active = 0;
        node.tendBackend();
        assertThat(webWeights()).isEqualTo(Map.of(POD_A, 1, POD_B, 1));
    }

    @Test
    void aRestartCarriesOnWithTheDrain() throws IOException {
        kernel.ipvs.real(WEB.clusterIp(), POD_A).active = 2;
        node.sync(WEB.backedBy(POD_B));

        ModelNode restarted = ModelNode.started(kernel, WEB.backedBy(POD_B));
        assertThat(webWeights()).isEqualTo(Map.of(POD_A, 0, POD_B, 1));

        kernel.ipvs.real(WEB.clusterIp(), POD_A).active = 0;
        restarted.tendBackend();
        assertThat(webWeights()).isEqualTo(Map.of(POD_B, 1));
    }

    @Test
    void theDrainTimeoutEndsADrainAndAFullSyncDoesNotResetItsClock() throws IOException {
        AtomicLong now = new AtomicLong();
        IpvsTable table = kernel.connect().table();
        VirtualServers servers = new VirtualServers(table, Optional.of(Duration.ofSeconds(60)), now::get);
        kernel.ipvs.real(WEB.clusterIp(), POD_A).active = 2;
        kernel.ipvs.real(WEB.clusterIp(), POD_A).weight = 0;
        servers.adopt(table.servers(), Set.of());

        now.set(Duration.ofSeconds(59).toNanos());
        servers.adopt(table.servers(), Set.of());
        servers.runPeriodicWork();
        assertThat(webWeights()).containsKey(POD_A);

        now.set(Duration.ofSeconds(60).toNanos());
        servers.runPeriodicWork();
        assertThat(webWeights()).isEqualTo(Map.of(POD_B, 1));
    }

    private Map<String, Integer> webWeights() {
        return kernel.ipvs.weights(WEB.clusterIp());
    }
}
