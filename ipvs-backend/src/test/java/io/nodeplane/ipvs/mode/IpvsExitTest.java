package io.nodeplane.ipvs.mode;

import static io.nodeplane.ipvs.mode.TestService.DNS;
import static io.nodeplane.ipvs.mode.TestService.POD_A;
import static io.nodeplane.ipvs.mode.TestService.POD_B;
import static io.nodeplane.ipvs.mode.TestService.SHOP;
import static io.nodeplane.ipvs.mode.TestService.WEB;
import static io.nodeplane.ipvs.mode.TestService.all;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A node that ran IPVS mode starts in another. */
class IpvsExitTest {
    private static final IpAddress WEB_ADDRESS = WEB.clusterIp().at().address();

    private final ModelKernel kernel = ModelNode.coldStart(
            IpFamily.IPV4, all(WEB.backedBy(POD_A, POD_B), DNS.backedBy(POD_A), SHOP.backedBy(POD_B)));
    private final AtomicLong now = new AtomicLong();
    private IpvsExit exit = exitOf(kernel);

    @Test
    void aBusyServerStaysUntilItsLastConnectionEndsAndThenEverythingGoes() {
        kernel.ipvs.real(WEB.clusterIp(), POD_A).active = 1;
        kernel.ipvs.real(DNS.clusterIp(), POD_A).inactive = 9;

        assertThat(fullSync()).containsExactly(DNS.clusterIp().at());
        assertThat(kernel.links.bound).isEmpty();
        assertThat(kernel.links.isLocal(WEB_ADDRESS)).isTrue();

        pass(Duration.ofSeconds(1));
        assertThat(kernel.ipvs.servers).as("while handshakes may be under way").hasSize(5);

        pass(Duration.ofSeconds(1));
        assertThat(kernel.ipvs.servers).containsOnlyKeys(WEB.clusterIp());
        assertThat(kernel.ipvs.weights(WEB.clusterIp())).isEqualTo(Map.of(POD_A, 0, POD_B, 0));
        assertThat(kernel.links.routes).containsOnlyKeys(WEB_ADDRESS);
        assertThat(exit.isDraining()).isTrue();

        kernel.ipvs.real(WEB.clusterIp(), POD_A).active = 0;
        pass(Duration.ofSeconds(2));
        assertThat(exit.isDraining()).isFalse();
        assertThat(kernel.state()).isEmpty();
    }

    @Test
    void aConnectionThatNeverEndsIsGivenFifteenMinutes() {
        kernel.ipvs.real(WEB.clusterIp(), POD_A).active = 1;
        fullSync();

        pass(Duration.ofMinutes(15).minusSeconds(1));
        assertThat(kernel.ipvs.servers).containsOnlyKeys(WEB.clusterIp());

        pass(Duration.ofSeconds(2));
        assertThat(kernel.state()).isEmpty();
    }

    @Test
    void aRestartCarriesOnWithTheDrain() {
        kernel.ipvs.real(WEB.clusterIp(), POD_A).active = 1;
        fullSync();
        pass(Duration.ofSeconds(5));

        exit = exitOf(kernel);
        fullSync();
        pass(Duration.ofSeconds(5));
        assertThat(kernel.ipvs.servers).containsOnlyKeys(WEB.clusterIp());
        assertThat(kernel.links.isLocal(WEB_ADDRESS)).isTrue();

        kernel.ipvs.real(WEB.clusterIp(), POD_A).active = 0;
        pass(Duration.ofSeconds(2));
        assertThat(kernel.state()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 3, 5, 9, 11, 14, 17, 18, 30})
    void aWriteThatFailsIsTriedAgain(int goodWrites) {
        kernel.failAfter(goodWrites, ModelKernel.Fault.REFUSED);

        fullSync();
        pass(Duration.ofMinutes(1));

        assertThat(kernel.state()).isEmpty();
    }

    @Test
    void anotherProgramsServerAndRouteStay() {
        Claim theirs = new Claim(Protocol.TCP, IpPort.parse("203.0.113.7:80"));
        kernel.ipvs.servers.put(theirs, new ModelIpvs.Server());
        kernel.links.routes.put(theirs.at().address(), (byte) 4);

        fullSync();
        pass(Duration.ofSeconds(5));

        assertThat(kernel.ipvs.servers).containsOnlyKeys(theirs);
        assertThat(kernel.links.describe()).containsExactly("route 203.0.113.7");
    }

    @Test
    void aNodeThatNeverRanIpvsModeIsNotMadeToLoadIt() {
        ModelKernel fresh = new ModelKernel(IpFamily.IPV4);

        assertThat(exitOf(fresh).isDraining()).isFalse();

        assertThat(fresh.ipvs.loaded).isFalse();
        assertThat(fresh.writes).isZero();
    }

    @Test
    void cleanupWaitsForNoConnectionAndNamesTheSetsThatRulesStillUse() throws IOException {
        kernel.ipvs.real(WEB.clusterIp(), POD_A).active = 1;

        assertThatThrownBy(() -> IpvsExit.removeAtOnce(kernel.connect(), IpFamily.IPV4, IpvsSettings.DEFAULTS))
                .hasMessageContaining("KUBE-CLUSTER-IP");
        assertThat(kernel.ipvs.servers).isEmpty();

        kernel.rules.chains.clear();
        IpvsExit.removeAtOnce(kernel.connect(), IpFamily.IPV4, IpvsSettings.DEFAULTS);
        assertThat(kernel.state()).isEmpty();
    }

    private IpvsExit exitOf(ModelKernel node) {
        return new IpvsExit(node.connect(), IpvsSettings.DEFAULTS, IpFamily.IPV4, now::get);
    }

    /** The other mode keeps the rules that use the sets for as long as connections drain. */
    private Set<IpPort> fullSync() {
        if (!exit.isDraining()) {
            kernel.rules.chains.clear();
        }
        return exit.replaced(false, false);
    }

    private void pass(Duration time) {
        for (long second = 0; second < time.toSeconds(); second++) {
            now.addAndGet(Duration.ofSeconds(1).toNanos());
            if (exit.runPeriodicWork()) {
                fullSync();
            }
        }
    }
}
