package io.nodeplane.agent.admission;

import static io.nodeplane.agent.spec.TestPods.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.agent.spec.NodePod;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SysctlsTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "kernel.shm_rmid_forced",
                "net.ipv4.ip_local_port_range",
                "net.ipv4.ip_local_reserved_ports",
                "net.ipv4.ip_unprivileged_port_start",
                "net.ipv4.ping_group_range",
                "net.ipv4.tcp_syncookies",
                "net.ipv4.tcp_fin_timeout",
                "net.ipv4.tcp_keepalive_time",
                "net.ipv4.tcp_keepalive_intvl",
                "net.ipv4.tcp_keepalive_probes",
                "net.ipv4.tcp_rmem",
                "net/ipv4/tcp_wmem"
            })
    void theKubeletsSafeSetNeedsNoPermission(String name) {
        assertThat(Sysctls.objection(setting(name), List.of())).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "net.core.somaxconn, net.core.somaxconn, true",
        "net.core.somaxconn, net.core.*, true",
        "net.core.somaxconn, net/core/*, true",
        "kernel.msgmax, kernel.msg*, true",
        "net.core.somaxconn, net.core, false",
        "net.core.somaxconn, net.ipv4.*, false"
    })
    void anyOtherMustBeAllowedByNameOrPrefix(String name, String allowed, boolean admitted) {
        assertThat(Sysctls.objection(setting(name), List.of()))
                .contains("forbidden sysctl: \"" + name + "\" not allowlisted");
        assertThat(Sysctls.objection(setting(name), List.of(allowed)).isEmpty()).isEqualTo(admitted);
    }

    @ParameterizedTest
    @CsvSource({
        "net.ipv4.tcp_syncookies, true, false, false",
        "net.ipv4.tcp_syncookies, false, true, true",
        "kernel.shm_rmid_forced, false, true, false",
        "kernel.shm_rmid_forced, true, false, true",
        "vm.swappiness, false, false, false"
    })
    void aPodSetsOnlyThoseOfItsOwnNamespaces(String name, boolean hostNetwork, boolean hostIpc, boolean admitted) {
        NodePod pod = setting(name);
        pod.spec().setHostNetwork(hostNetwork);
        pod.spec().setHostIPC(hostIpc);

        assertThat(Sysctls.objection(pod, List.of(name)).isEmpty()).isEqualTo(admitted);
    }

    @Test
    void theFirstSeparatorTellsHowANameIsWritten() {
        assertThat(Sysctls.dotted("net/ipv4/conf/eth0.100/rp_filter")).isEqualTo("net.ipv4.conf.eth0/100.rp_filter");
        assertThat(Sysctls.dotted("net.ipv4.conf.eth0/100.rp_filter")).isEqualTo("net.ipv4.conf.eth0/100.rp_filter");
    }

    private static NodePod setting(String name) {
        return pod("securityContext: {sysctls: [{name: " + name + ", value: '1'}]}");
    }
}
