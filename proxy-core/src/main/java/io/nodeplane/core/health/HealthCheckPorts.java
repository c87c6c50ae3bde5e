package io.nodeplane.core.health;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.NodePortAddresses;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.http.HttpReply;
import io.nodeplane.http.HttpRequestHead;
import io.nodeplane.http.HttpServer;
import io.nodeplane.http.Response;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.stream.Stream;
import tools.jackson.databind.json.JsonMapper;

/**
 * The listeners on which load balancers ask whether this node has ready endpoints of a Service.
 *
 * <p>Both families share a port's wildcard socket, and each client gets the count of the family that it used.
 */
public final class HealthCheckPorts {
    private static final Duration RETRY = Duration.ofSeconds(5);

    private record Check(ObjectName service, String uid, ServicePlan.HealthCheck plan, NodePortAddresses addresses) {}

    private record Key(IpFamily family, int port) {}

    private final HttpServer server;
    private final ProxyHealth health;
    private final ProxyEvents events;
    private final ConcurrentMap<Key, Check> checks = new ConcurrentHashMap<>();
    private final Map<Integer, Map<InetSocketAddress, HttpServer.Listener>> listeners = new HashMap<>();
    private final Set<Integer> unbound = new HashSet<>();
    private int sockets;
    private HttpServer.Sharing sharing = HttpServer.Sharing.ALLOW;

    public HealthCheckPorts(HttpServer server, ProxyHealth health, ProxyEvents events) {
        this.server = server;
        this.health = health;
        this.events = events;
    }

    /** Call only after the rules are in, so that a load balancer is never told of endpoints that it cannot reach. */
    public synchronized void update(NodePolicy policy, List<PlanChange> changes) {
        sharing = HttpServer.Sharing.ALLOW;
        apply(policy, changes);
    }

    /** Like {@link #update}, beside another nodeplane that listens on the same ports and writes the rules. */
    public synchronized void share(NodePolicy policy, List<PlanChange> changes) {
        sharing = HttpServer.Sharing.JOIN;
        apply(policy, changes);
    }

    private void apply(NodePolicy policy, List<PlanChange> changes) {
        IpFamily family = policy.family();
        Map<Integer, Check> current = new HashMap<>();
        Set<Integer> touched = new HashSet<>();
        for (PlanChange change : changes) {
            change.before().healthCheck().ifPresent(check -> touched.add(check.port()));
            change.after()
                    .healthCheck()
                    .ifPresent(check -> current.put(
                            check.port(),
                            new Check(change.after().name(), change.after().uid(), check, policy.nodePortAddresses())));
        }
        touched.addAll(current.keySet());
        for (int port : touched) {
            checks.compute(new Key(family, port), (_, _) -> current.get(port));
            listenOn(port);
        }
    }

    /** Frees every port for another proxy. The next full sync opens them again. */
    public synchronized void suspend() {
        checks.clear();
        unbound.clear();
        List.copyOf(listeners.keySet()).forEach(this::listenOn);
    }

    /** Retries the ports that could not be bound, until interrupted. */
    public void run() throws InterruptedException {
        while (true) {
            Thread.sleep(RETRY);
            retryUnbound();
        }
    }

    synchronized List<Integer> unbound() {
        return unbound.stream().sorted().toList();
    }

    private synchronized void retryUnbound() {
        List.copyOf(unbound).forEach(this::listenOn);
    }

    private void listenOn(int port) {
        unbound.remove(port);
        Set<InetSocketAddress> wanted = addressesOf(port);
        Map<InetSocketAddress, HttpServer.Listener> open = listeners.computeIfAbsent(port, _ -> new HashMap<>());
        for (InetSocketAddress address : List.copyOf(open.keySet())) {
            if (!wanted.contains(address)) {
                requireNonNull(open.remove(address)).close();
                sockets--;
            }
        }
        wanted.removeAll(open.keySet());
        for (InetSocketAddress address : wanted) {
            try {
                open.put(address, listen(address));
            } catch (IOException e) {
                unbound.add(port);
                checksOn(port)
                        .forEach(check -> events.serviceWarning(
                                check.service(),
                                check.uid(),
                                "FailedToStartServiceHealthcheck",
                                "Listen",
                                "cannot listen on health check port " + port + ": " + e.getMessage()));
            }
        }
        if (open.isEmpty()) {
            listeners.remove(port);
        }
    }

    /** Using up the last file descriptors would stop every sync, which is worse than a port that does not answer. */
    private HttpServer.Listener listen(InetSocketAddress address) throws IOException {
        if (sockets >= server.limits().listeners()) {
            throw new IOException("too few file descriptors are left; raise the limit on open files");
        }
        HttpServer.Listener listener = server.listen(address, this::answer, sharing);
        sockets++;
        return listener;
    }

    private Set<InetSocketAddress> addressesOf(int port) {
        Set<InetSocketAddress> wanted = new HashSet<>();
        for (Check check : checksOn(port)) {
            if (!(check.addresses() instanceof NodePortAddresses.Only(List<IpAddress> addresses))) {
                return new HashSet<>(Set.of(new InetSocketAddress(port)));
            }
            addresses.forEach(address -> wanted.add(new IpPort(address, port).toSocketAddress()));
        }
        return wanted;
    }

    private List<Check> checksOn(int port) {
        return Stream.of(IpFamily.values())
                .flatMap(family -> Stream.ofNullable(checks.get(new Key(family, port))))
                .toList();
    }

    /** Takes no lock of this class, because {@link #update} holds one while it waits for the server's thread. */
    private HttpReply answer(HttpRequestHead request) {
        IpAddress local = IpAddress.of(request.local().getAddress());
        int port = request.local().getPort();
        // A single-stack Service answers a probe of either family, as it does with kube-proxy.
        Optional<Check> found = Optional.ofNullable(checks.get(new Key(local.family(), port)))
                .or(() -> checksOn(port).stream().findFirst())
                .filter(check -> check.addresses().includes(local));
        if (found.isEmpty()) {
            return new HttpReply.HangUp();
        }
        Check check = found.get();
        int count = check.plan().localEndpoints();
        boolean live = health.isLive();
        String body = """
                {
                \t"service": {
                \t\t"namespace": %s,
                \t\t"name": %s
                \t},
                \t"localEndpoints": %s,
                \t"serviceProxyHealthy": %s
                }""".formatted(
                quoted(check.service().namespace()), quoted(check.service().name()), count, live);
        return Response.json(count > 0 && live ? 200 : 503, body)
                .withHeader("X-Load-Balancing-Endpoint-Weight", Integer.toString(count));
    }

    private static String quoted(String text) {
        return JsonMapper.shared().writeValueAsString(text);
    }
}
