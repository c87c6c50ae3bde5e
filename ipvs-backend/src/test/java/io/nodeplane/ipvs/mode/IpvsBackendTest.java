package io.nodeplane.ipvs.mode;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.event.ProxyEventRecorder;
import io.nodeplane.core.mode.Proxier;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Destination;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.LocalTraffic;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.NodePortAddresses;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.Route;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.ipset.IpSet;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.DryRunTools;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.driver.IptablesMetrics;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class IpvsBackendTest {
    private static final NodePolicy POLICY = new NodePolicy(
            IpFamily.IPV4,
            new LocalTraffic.Unknown(),
            false,
            0x4000,
            new NodePortAddresses.All(),
            false,
            /* anotherModeDrains= */ List.of(),
            false);

    private final ByteArrayOutputStream netlink = new ByteArrayOutputStream();
    private final ByteArrayOutputStream restores = new ByteArrayOutputStream();
    private final IpvsBackend backend = new IpvsBackend(
            IpvsKernel.dryRun(netlink),
            new Driver(
                    new DryRunTools(IpFamily.IPV4, Flavor.LEGACY, restores),
                    new IptablesMetrics(new PrometheusRegistry())),
            IpvsSettings.DEFAULTS,
            Set::of,
            new ProxyEventRecorder("here", _ -> {}));

    @Test
    void anEndpointChangeStartsNoProcessAndSendsMessagesAboutItsServiceAlone() throws IOException {
        backend.reconcile(
                POLICY,
                IntStream.range(1, 200).mapToObj(number -> plan(number, 1)).toList());
        netlink.reset();
        restores.reset();

        backend.update(List.of(new PlanChange(plan(7, 1), plan(7, 2))));

        assertThat(restores.size()).isZero();
        // Add the new server, take the old one's weight, count its connections, and delete it.
        assertThat(messages()).hasSize(4).allMatch(message -> message.contains("0a600007"));
    }

    @Test
    void aPlanThatIsWrittenAlreadySendsNothing() throws IOException {
        backend.reconcile(POLICY, List.of(plan(7, 1)));
        netlink.reset();

        backend.update(List.of(new PlanChange(plan(7, 1), plan(7, 1))));

        assertThat(messages()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "3.10.0-1160.el7, false",
        "4.19.0, true",
        "5.8.18, true",
        "5.9.0, false",
        "5.15.0-1-aws, false",
        "6.1.176, false"
    })
    void connectionReuseIsSwitchedOffOnlyOnKernelsThatGetItWrong(String release, boolean switchedOff) {
        assertThat(IpvsSettings.DEFAULTS
                        .kernelSettings(release)
                        .contains(new Proxier.KernelSetting("net.ipv4.vs.conn_reuse_mode", 0, false)))
                .isEqualTo(switchedOff);
    }

    @Test
    void everySetHasANameOfItsOwnThatTheKernelAccepts() {
        List<String> names = Stream.of(IpFamily.values())
                .flatMap(family -> Stream.of(ProxySet.values()).flatMap(kind -> kind.in(family).stream()))
                .map(IpSet::name)
                .toList();

        assertThat(names)
                .doesNotHaveDuplicates()
                .allMatch(name -> name.length() <= 31)
                .contains("KUBE-6-NODE-PORT-LOCAL-SCTP-HAS");
        assertThat(names).filteredOn(name -> !name.contains("-NP-")).hasSize(2 * 17);
    }

    /** Each netlink message in hexadecimal. */
    private List<String> messages() {
        List<String> messages = new ArrayList<>();
        ByteBuffer sent = ByteBuffer.wrap(netlink.toByteArray()).order(ByteOrder.nativeOrder());
        for (int at = 0; at < sent.limit(); at += sent.getInt(at)) {
            messages.add(HexFormat.of().formatHex(sent.array(), at, at + sent.getInt(at)));
        }
        return messages;
    }

    private static ServicePlan plan(int number, int pod) {
        ObjectName name = new ObjectName("default", "s" + number);
        Route route = new Route.Balance(List.of(
                new Destination(new IpPort(IpAddress.parse("10.244.0." + pod), 8080), Destination.Hairpin.NEVER, 1)));
        Frontend clusterIp = new Frontend.ClusterIp(new IpPort(IpAddress.parse("10.96.0." + number), 80));
        PortPlan port = new PortPlan(
                new PortName(name, "", Protocol.TCP),
                List.of(clusterIp),
                route,
                new Route.Drop(),
                TrafficPolicy.CLUSTER,
                TrafficPolicy.CLUSTER,
                0,
                List.of());
        return new ServicePlan(name, "", List.of(port), Optional.empty(), Optional.empty());
    }
}
