package io.nodeplane.ipvs.mode;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.plan.Destination;
import io.nodeplane.core.plan.Destinations;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.kernel.Scheduling;
import io.nodeplane.netlink.NetlinkException;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class VirtualServersTest {
    private final ByteArrayOutputStream sent = new ByteArrayOutputStream();

    /** Time passes only as the kernel is written to, at about a quarter of a millisecond for each real server. */
    private final VirtualServers servers =
            new VirtualServers(IpvsKernel.dryRun(sent).table(), Optional.empty(), () -> sent.size() * 2_000L);

    @Test
    void aVeryLongListIsWrittenInPartsAndOtherServersDoNotWaitForIt() throws NetlinkException {
        ServiceState.Server large = server(1, 0, 20_000);
        servers.put(List.of(large));
        List<Destination> atFirst = written(large);
        assertThat(atFirst).hasSize(5_000);

        ServiceState.Server small = server(2, 0, 10);
        servers.put(List.of(small));
        assertThat(written(small)).isEqualTo(small.destinations());
        assertThat(written(large)).isEqualTo(atFirst);

        ServiceState.Server changed = server(1, 100, 19_000);
        servers.put(List.of(changed));
        assertThat(written(changed)).hasSize(4_900 + 500);
        for (int round = 0; round < 40; round++) {
            servers.runPeriodicWork();
        }
        assertThat(written(changed)).isEqualTo(changed.destinations());
    }

    @Test
    void aDeletedServerLeavesNoBacklog() throws NetlinkException {
        ServiceState.Server large = server(1, 0, 20_000);
        servers.put(List.of(large));
        servers.delete(List.of(large.key()));
        int before = sent.size();

        servers.runPeriodicWork();

        assertThat(sent.size()).isEqualTo(before);
    }

    private List<Destination> written(ServiceState.Server server) {
        return servers.copy().get(server.key()).destinations();
    }

    private static ServiceState.Server server(int number, int firstPod, int endOfPods) {
        Claim key = new Claim(Protocol.TCP, IpPort.parse("10.96.0." + number + ":80"));
        return new ServiceState.Server(
                key,
                key,
                false,
                new PortName(new ObjectName("default", "s" + number), "", Protocol.TCP),
                Scheduling.of("rr", 0),
                Destinations.of(IntStream.range(firstPod, endOfPods)
                        .mapToObj(pod -> new IpAddress(IpFamily.IPV4, 0, 0x0a80_0000L + pod))
                        .map(pod -> new Destination(new IpPort(pod, 8080), Destination.Hairpin.NEVER, 1))
                        .toList()));
    }
}
