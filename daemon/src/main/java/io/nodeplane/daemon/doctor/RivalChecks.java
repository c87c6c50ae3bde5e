package io.nodeplane.daemon.doctor;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.daemon.host.OtherProxies;
import io.nodeplane.daemon.host.ProxyPort;
import io.nodeplane.iptables.nftables.KubeProxyTable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;

/** Whether another proxy, or another program, stands in the way. */
final class RivalChecks {
    private static final String STOP_IT =
            "stop it on this node, by its DaemonSet or its service; nodeplane writes nothing until then";

    private RivalChecks() {}

    /** The families are those whose tables can be read. */
    static void run(Settings settings, List<IpFamily> families, Check check) {
        OtherProxies.kubeProxy()
                .ifPresent(process -> check.error("kube-proxy is running, as process " + process.pid(), STOP_IT));
        settings.healthAddress().ifPresent(address -> port(ProxyPort.HEALTH, address, "--healthz-bind-address", check));
        settings.metricsAddress()
                .ifPresent(address -> port(ProxyPort.METRICS, address, "--metrics-bind-address", check));
        try {
            for (IpFamily family : families) {
                if (KubeProxyTable.exists(family)) {
                    check.warning(
                            "kube-proxy's nftables mode has its " + family + " table here",
                            "stop kube-proxy if it runs; nodeplane then removes the table after its first sync");
                }
            }
            check.otherwiseOk(
                    OtherProxies.isLocked()
                            ? "nodeplane is running, and no other proxy shows"
                            : "no proxy is running, and the ports are free");
        } catch (IOException e) {
            check.error(e, "run doctor as root");
        }
    }

    private static void port(ProxyPort port, InetSocketAddress address, String flag, Check check) {
        String name = "the " + port + " port " + IpPort.of(address);
        switch (port.holderOf(address)) {
            case NOBODY, NODEPLANE -> {}
            case KUBE_PROXY -> check.error("kube-proxy holds " + name, STOP_IT);
            case OTHER_PROGRAM, TOO_SLOW_TO_TELL ->
                check.warning(
                        "a program that does not answer as a proxy holds " + name,
                        "find it with ss -ltnp and stop it, or choose another port with " + flag);
        }
    }
}
