package io.nodeplane.daemon.command;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.explain.Explanation;
import io.nodeplane.core.mode.Check;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.EndpointVerdicts;
import java.io.IOException;
import java.net.ConnectException;
import java.net.Proxy;
import java.net.Socket;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.stream.Stream;

/** {@code explain --connect}: one TCP connection to each chosen endpoint, and one through each cluster IP. None carries data. */
final class Connections {
    private static final Duration PATIENCE = Duration.ofSeconds(2);
    private static final int MOST_ENDPOINTS = 100;

    private enum Result {
        CONNECTED,
        REFUSED,
        SILENT
    }

    private Connections() {}

    static void run(Explanation service, Check check) {
        List<Explanation.Path> paths = service.families().stream()
                .flatMap(family -> family.ports().stream())
                .filter(port -> port.protocol().equals("TCP"))
                .flatMap(port -> port.routes().stream())
                .toList();
        List<String> all = paths.stream()
                .flatMap(path -> path.chosen().stream())
                .map(EndpointVerdicts.Chosen::address)
                .distinct()
                .toList();
        List<String> endpoints = all.stream().limit(MOST_ENDPOINTS).toList();
        List<String> clusterIps = paths.stream()
                .filter(path -> !path.chosen().isEmpty())
                .flatMap(path -> path.frontends().stream())
                .filter(frontend -> frontend.type().equals("cluster IP"))
                .map(Explanation.FrontendInfo::address)
                .distinct()
                .toList();
        Map<String, Future<Result>> results = new HashMap<>();
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            Stream.concat(endpoints.stream(), clusterIps.stream())
                    .forEach(address -> results.put(address, threads.submit(() -> connect(address))));
        }
        Function<String, Result> resultAt =
                address -> requireNonNull(results.get(address)).resultNow();
        for (String endpoint : endpoints) {
            String which = endpoint
                    + service.podAt(endpoint).map(pod -> " (pod " + pod + ")").orElse("");
            switch (resultAt.apply(endpoint)) {
                case CONNECTED -> {}
                case REFUSED ->
                    check.warning(
                            which
                                    + " refuses the connection, so nothing listens on the target port, or a rule rejects it",
                            "make the program listen on that port and not on localhost alone, or correct targetPort");
                case SILENT ->
                    check.warning(
                            which + " does not answer",
                            "check the route to its node, and any network policy or firewall on the way");
            }
        }
        boolean endpointsAnswer = endpoints.stream().map(resultAt).allMatch(Result.CONNECTED::equals);
        clusterIps.stream()
                .filter(address -> resultAt.apply(address) != Result.CONNECTED)
                .forEach(address -> check.warning(
                        "the connection through " + address + " failed"
                                + (endpointsAnswer ? ", although the endpoints answer" : " too"),
                        endpointsAnswer
                                ? "check that the node has a route for the cluster IPs, and run nodeplane doctor"
                                : "mend the endpoints first"));
        check.otherwiseOk(
                endpoints.isEmpty()
                        ? "nothing was tried, as it has no TCP endpoint"
                        : endpoints.size() + " of " + all.size()
                                + " endpoints were tried, and they and the Service accept connections");
    }

    private static Result connect(String address) {
        try (Socket socket = new Socket(Proxy.NO_PROXY)) {
            socket.connect(IpPort.parse(address).toSocketAddress(), (int) PATIENCE.toMillis());
            return Result.CONNECTED;
        } catch (ConnectException _) {
            return Result.REFUSED;
        } catch (IOException _) {
            return Result.SILENT;
        }
    }
}
