package io.nodeplane.daemon.doctor;

import io.nodeplane.core.lock.KubeProxyProcess;
import io.nodeplane.core.lock.ProxyPort;
import io.nodeplane.core.mode.Check;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.daemon.host.LocalAddresses;
import io.nodeplane.daemon.host.NodeplaneProcesses;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;

/** Whether another proxy, or another program, stands in the way. */
final class OtherProxyChecks {
    private static final String STOP_IT =
            "stop it on this node, by its DaemonSet or its service; nodeplane writes nothing until then";

    private OtherProxyChecks() {}

    /** The families are those in which another mode has rules that stand apart from ours. */
    static void run(Settings settings, List<IpFamily> withSeparateTables, Check check) {
        KubeProxyProcess.find()
                .ifPresent(process -> check.error("kube-proxy is running, as process " + process.pid(), STOP_IT));
        try {
            port(ProxyPort.HEALTH, settings.healthAddress(), "--healthz-bind-address", settings, check);
            port(ProxyPort.METRICS, settings.metricsAddress(), "--metrics-bind-address", settings, check);
            withSeparateTables.forEach(family -> check.warning(
                    "a proxy in another mode has left its " + family + " rules here",
                    "stop it if it runs; nodeplane then removes them after its first sync"));
            check.otherwiseOk(
                    NodeplaneProcesses.isLocked()
                            ? "nodeplane is running, and no other proxy shows"
                            : "no proxy is running, and the ports are free");
        } catch (IOException e) {
            check.error(e, "run doctor again, as root");
        }
    }

    private static void port(
            ProxyPort port, Optional<InetSocketAddress> wanted, String flag, Settings settings, Check check)
            throws IOException {
        if (wanted.isEmpty()) {
            return;
        }
        InetSocketAddress address = wanted.get();
        String name = "the " + port + " port " + IpPort.of(address);
        BiConsumer<String, String> cannotBind = settings.bindHardFail() ? check::error : check::warning;
        InetAddress host = address.getAddress();
        if (!host.isAnyLocalAddress()
                && !host.isLoopbackAddress()
                && !LocalAddresses.all().contains(host)) {
            cannotBind.accept(name + " is on an address that this node does not have", "correct " + flag);
            return;
        }
        switch (port.holderOf(address)) {
            case NOBODY -> {}
            case A_PROXY -> {
                if (ProxyPort.isKubeProxys(address)) {
                    check.error("kube-proxy holds " + name, STOP_IT);
                }
            }
            case OTHER_PROGRAM, TOO_SLOW_TO_TELL ->
                cannotBind.accept(
                        "a program that does not answer as a proxy holds " + name,
                        "find it with ss -ltnp and stop it, or choose another port with " + flag);
        }
    }
}
