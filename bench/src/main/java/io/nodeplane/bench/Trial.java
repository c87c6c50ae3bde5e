package io.nodeplane.bench;

import static java.util.Objects.requireNonNull;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Cluster;
import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Responder;
import io.nodeplane.lab.Variant;
import io.nodeplane.lab.Wait;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One proxy on a fresh node, timed by packets alone. */
final class Trial implements AutoCloseable {
    static final String SLICES = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices";

    /** Past kube-proxy's one-second minimum between syncs, so that no change waits for that. */
    private static final Duration QUIET = Duration.ofMillis(1500);

    private static final Duration PROBE_SPACING = Duration.ofMillis(2);
    private static final Duration LONGEST_CHANGE = Duration.ofMinutes(10);

    private final Network net = new Network();
    private final Cluster cluster;
    private final List<String> command;
    private final int services;
    private final Responder everyPod;
    private final Set<Integer> changed = new HashSet<>();
    private @Nullable Daemon proxy;

    Trial(ControlPlane plane, Variant variant, int services) {
        this.services = services;
        cluster = new Cluster(plane, net.node);
        command = variant.command(List.of("--kubeconfig=" + plane.proxyKubeconfig()));
        // One namespace answers for every pod address of the workload.
        Namespace pods = new Namespace("pods");
        net.node
                .namespace()
                .ip("link add bulk up type veth peer name eth0 netns " + pods.name()
                        + "\naddr add 192.168.51.1/24 dev bulk\nroute add 10.128.0.0/10 via 192.168.51.2");
        pods.ip(
                "addr add 192.168.51.2/24 dev eth0\nlink set eth0 up\nroute add default via 192.168.51.1\nroute add local 10.128.0.0/10 dev lo");
        everyPod = new Responder("usual", pods, Address.tcp("0.0.0.0", Network.POD_PORT));
    }

    /** From the launch until every Service has rules. Empty if that takes longer than the cap. */
    Optional<Duration> coldStart(Duration cap) {
        long start = System.nanoTime();
        proxy = net.node.namespace().start(command);
        long lastFound = start;
        for (int service = services - 1; service >= 0; service--) {
            // A Service that answers the first time it is asked adds nothing, or the sweep itself would be timed.
            while (!answers(service, "usual", Duration.ofMillis(lastFound == start ? 50 : 1000))) {
                if (System.nanoTime() - start > cap.toNanos()) {
                    return Optional.empty();
                }
                if (!proxy.isAlive()) {
                    throw new IllegalStateException("the proxy ended:\n" + proxy.log());
                }
                Wait.pause(PROBE_SPACING);
                lastFound = start;
            }
            lastFound = lastFound == start ? System.nanoTime() : lastFound;
        }
        return Optional.of(Duration.ofNanos(lastFound - start));
    }

    /** From the start of the API write that replaces a Service's endpoints until a new connection reaches the new one. */
    Duration change(int round) {
        int service = Math.floorMod(round * 7919, services);
        Host target = round / services % 2 == 0 ? net.remoteA : net.remoteB;
        Wait.pause(QUIET);
        changed.add(service);
        long start = System.nanoTime();
        write(service, Workload.slice(service, List.of(target.v4())));
        while (!answers(service, target.name(), Duration.ofMillis(200))) {
            if (System.nanoTime() - start > LONGEST_CHANGE.toNanos()) {
                throw new IllegalStateException(
                        "a change never arrived:\n" + requireNonNull(proxy).log());
            }
            Wait.pause(PROBE_SPACING);
        }
        Duration took = Duration.ofNanos(System.nanoTime() - start);
        // A proxy may still be busy after its rules are in. Give it as long again.
        Wait.pause(took);
        return took;
    }

    @Override
    public void close() {
        if (proxy != null) {
            proxy.close();
        }
        changed.forEach(service -> write(service, Workload.slice(service, Workload.usualPods(service))));
        cluster.api().close();
        everyPod.close();
        net.close();
    }

    private void write(int service, String slice) {
        cluster.api().raw(SLICES + "/svc-" + service + "-x7k2p", "PUT", slice);
    }

    private boolean answers(int service, String pod, Duration patience) {
        return net.localA
                .connect(Address.tcp(Workload.clusterIp(service), 80), patience)
                .label()
                .equals(pod);
    }
}
