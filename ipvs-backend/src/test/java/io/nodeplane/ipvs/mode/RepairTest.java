package io.nodeplane.ipvs.mode;

import static io.nodeplane.ipvs.mode.TestService.DNS;
import static io.nodeplane.ipvs.mode.TestService.POD_A;
import static io.nodeplane.ipvs.mode.TestService.POD_B;
import static io.nodeplane.ipvs.mode.TestService.SHOP;
import static io.nodeplane.ipvs.mode.TestService.WEB;
import static io.nodeplane.ipvs.mode.TestService.all;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.sync.Audit;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Other programs share the kernel. What they break is repaired, and what is theirs is left alone. */
class RepairTest {
    private static final List<ClusterEvent> CLUSTER =
            all(WEB.backedBy(POD_A, POD_B), DNS.backedBy(POD_A), SHOP.backedBy(POD_B));

    private final ModelKernel kernel = new ModelKernel(IpFamily.IPV4);
    private final ModelNode node = ModelNode.started(kernel, CLUSTER);
    private final List<String> intact = kernel.state();

    @Test
    void anUntouchedKernelShowsNoDrift() throws IOException {
        assertThat(node.quickCheck()).isEmpty();
        assertThat(node.audit().read().drift()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "servers, the virtual server .* was gone",
        "sets, 'the IP set KUBE-.* had 0 entries, not \\d+'",
        "addresses, .* was gone from kube-ipvs0",
        "link, kube-ipvs0 was gone"
    })
    void theQuickCheckNoticesAFlush(String flushed, String drift) throws IOException {
        switch (flushed) {
            case "servers" -> kernel.ipvs.servers.clear();
            case "sets" -> kernel.sets.flush();
            case "addresses" -> kernel.links.bound.clear();
            default -> kernel.links.deleteDummy();
        }

        assertThat(node.quickCheck().orElseThrow()).matches(drift);
        node.idle();
        assertThat(kernel.state()).isEqualTo(intact);
    }

    @Test
    void aServiceWrittenSinceTheFlushDoesNotHideIt() throws IOException {
        kernel.ipvs.servers.clear();

        node.sync(new TestService(9, Protocol.TCP, false).backedBy(POD_A));

        assertThat(node.quickCheck()).isPresent();
    }

    @ParameterizedTest
    @ValueSource(strings = {"weight", "method", "scheduler", "extra real", "lost real", "lost entry", "lost address"})
    void anAuditNoticesASmallEdit(String edit) throws IOException {
        ModelIpvs.Server web = kernel.ipvs.servers.get(WEB.clusterIp());
        switch (edit) {
            case "weight" -> web.reals.get(IpPort.parse(POD_A)).weight = 0;
            case "method" -> web.reals.get(IpPort.parse(POD_A)).method = 3;
            case "scheduler" -> web.scheduler = "lc";
            case "extra real" -> web.reals.put(IpPort.parse("10.244.0.9:8080"), new ModelIpvs.Real());
            case "lost real" -> web.reals.remove(IpPort.parse(POD_A));
            case "lost entry" -> kernel.sets.entries("KUBE-CLUSTER-IP").remove("10.96.0.1,6:80");
            default -> kernel.links.bound.remove(DNS.clusterIp().at().address());
        }

        assertThat(node.audit().read().drift()).isPresent();
        node.idle();
        assertThat(kernel.state()).isEqualTo(intact);
    }

    @Test
    void ourOwnWritesDuringAnAuditAreNoDrift() throws IOException {
        Audit audit = node.audit();

        node.sync(all(WEB.backedBy(POD_B), SHOP.deleted()));

        assertThat(audit.read().drift()).isEmpty();
    }

    /** The second is on the node's own address, and in the range of the node ports. */
    @ParameterizedTest
    @ValueSource(strings = {"203.0.113.7:80", "192.168.0.1:30999"})
    void anotherProgramsVirtualServerIsLeftAlone(String address) throws IOException {
        Claim theirs = new Claim(Protocol.TCP, IpPort.parse(address));
        kernel.ipvs.servers.put(theirs, new ModelIpvs.Server());
        kernel.ipvs.servers.get(theirs).reals.put(IpPort.parse(POD_A), new ModelIpvs.Real());
        assertThat(node.audit().read().drift()).isEmpty();

        ModelNode.started(kernel, List.of()).idle();

        assertThat(kernel.ipvs.servers).containsOnlyKeys(theirs);
        assertThat(kernel.ipvs.weights(theirs)).isEqualTo(Map.of(POD_A, 1));
    }

    @Test
    void aProbeWhoseDeletionFailedGoesAtTheNextFullSync() {
        kernel.failAfter(2, ModelKernel.Fault.REFUSED);
        assertThatThrownBy(() -> ServerProbe.ofScheduler(kernel.connect().table(), "mh"))
                .hasMessageContaining("cannot delete");
        assertThat(kernel.state()).isNotEqualTo(intact);

        ModelNode.started(kernel, CLUSTER);

        assertThat(kernel.state()).isEqualTo(intact);
    }

    @Test
    void anEndpointThatTheKernelRefusesHoldsUpNoOtherService() {
        node.sync(all(WEB.backedBy("239.1.1.1:8080"), DNS.backedBy(POD_B)));
        node.sync(List.of());

        assertThat(kernel.ipvs.weights(DNS.clusterIp())).isEqualTo(Map.of(POD_B, 1));
        assertThat(kernel.ipvs.weights(WEB.clusterIp())).isEqualTo(Map.of(POD_A, 1, POD_B, 1));
    }
}
