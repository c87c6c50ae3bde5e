package io.nodeplane.lab.soak;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Cluster;
import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** Tells when the proxy has applied all that was written before, by changing Services of its own and asking them. */
final class Witness {
    private final Network net;
    private final LabService tcp;
    private final LabService udp;
    private final List<Flow> udpFlows;
    private int changes;

    Witness(Network net, Cluster cluster) {
        this.net = net;
        tcp = cluster.service("witness").backedBy(pod());
        udp = cluster.service("witness").protocol("UDP").backedBy(pod());
        udpFlows = Stream.of(false, true)
                .map(v6 -> net.localA.open(udp.clusterIp(v6)))
                .toList();
    }

    /** Changes a Service and slices, as they come by separate watches. The UDP flows now need a cleanup. */
    void change() {
        changes++;
        tcp.with(spec -> spec.getPorts().getFirst().setPort(port())).backedBy(pod());
        udp.backedBy(pod());
    }

    /** Changes nothing more, so that no new event can make up for a lost one. */
    Duration awaitLastChange() {
        Duration took = Duration.ZERO;
        for (boolean v6 : List.of(false, true)) {
            Address target = tcp.clusterIp(v6).withPort(port());
            took = took.plus(Patience.await(
                    "a change to reach " + target, () -> isPod(net.localA.connect(target, Patience.PROBE))));
        }
        for (Flow flow : udpFlows) {
            took = took.plus(
                    Patience.await("a UDP flow to follow its endpoints", () -> isPod(flow.ask(Patience.PROBE))));
        }
        return took;
    }

    void awaitCaughtUp() {
        change();
        awaitLastChange();
    }

    private boolean isPod(Outcome outcome) {
        return outcome.label().equals(pod().name());
    }

    private int port() {
        return 1000 + changes % 1000;
    }

    private Host pod() {
        return changes % 2 == 0 ? net.remoteA : net.remoteB;
    }
}
