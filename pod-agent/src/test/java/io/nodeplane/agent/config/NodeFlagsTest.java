package io.nodeplane.agent.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fabric8.kubernetes.api.model.Taint;
import java.io.IOException;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class NodeFlagsTest {

    @Test
    void aNodeMayGiveItselfOnlyTheLabelsThatTheApiLetsIt() throws IOException {
        Map<String, String> allowed = Map.of(
                "rack",
                "1",
                "node.kubernetes.io/kind",
                "a",
                "kubernetes.io/os",
                "linux",
                "topology.kubernetes.io/zone",
                "b");

        assertThat(NodeFlags.labels(allowed)).isEqualTo(allowed);
        assertThatThrownBy(() -> NodeFlags.labels(Map.of("node-role.kubernetes.io/worker", "")))
                .hasMessageStartingWith("--node-labels:");
    }

    @Test
    void aTaintNeedsAnEffectButNoValue() throws IOException {
        assertThat(NodeFlags.taints(List.of("a=b:NoSchedule", "c:NoExecute")))
                .containsExactly(new Taint("NoSchedule", "a", null, "b"), new Taint("NoExecute", "c", null, null));
        assertThatThrownBy(() -> NodeFlags.taints(List.of("a=b"))).hasMessageStartingWith("--register-with-taints:");
    }

    @Test
    void aNodeHasAtMostOneAddressOfEachFamily() throws IOException {
        assertThat(NodeFlags.addresses("")).isEmpty();
        assertThat(NodeFlags.addresses("2001:db8::1, 192.0.2.1"))
                .containsExactly(InetAddress.ofLiteral("2001:db8::1"), InetAddress.ofLiteral("192.0.2.1"));
        assertThatThrownBy(() -> NodeFlags.addresses("192.0.2.1,192.0.2.2")).hasMessageStartingWith("--node-ip:");
        assertThatThrownBy(() -> NodeFlags.addresses("node-a")).hasMessageStartingWith("--node-ip:");
    }
}
