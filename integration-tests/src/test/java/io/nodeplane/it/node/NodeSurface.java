package io.nodeplane.it.node;

import io.nodeplane.it.upgrade.Build;
import io.nodeplane.it.upgrade.Constants;
import io.nodeplane.it.upgrade.Surface;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.node.LabNode;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/** Lists the routes, metrics and JSON fields on all the ports of a whole node. */
final class NodeSurface {
    private static final List<Integer> PLAIN_PORTS = List.of(10248, 10249, 10256);
    private static final int SECURE_PORT = 10250;

    private final LabNode node;
    private final List<String> paths;
    private final List<String> securePaths;

    /** The pod is for the routes that take one, such as {@code /exec}. */
    NodeSurface(LabNode node, Build release, LabPod pod) {
        this.node = node;
        String ofPod = "/" + pod.kubectl().namespace() + "/" + pod.name();
        paths = new Constants(release).pathsAndWords();
        securePaths = paths.stream()
                .flatMap(path -> Stream.of(path, path + ofPod, path + ofPod + "/main"))
                .toList();
    }

    /** Tries every path that the release could have. */
    Surface discover() {
        return read(this::candidates);
    }

    /** Asks only for the routes that were found before. */
    Surface revisit(Surface earlier) {
        return read(port -> earlier.routesAmong(port, candidates(port)));
    }

    private List<String> candidates(int port) {
        return port == SECURE_PORT ? securePaths : paths;
    }

    private Surface read(IntFunction<List<String>> pathsOfPort) {
        Surface surface = new Surface();
        for (int port : PLAIN_PORTS) {
            surface.addRoutes(
                    port, pathsOfPort.apply(port), path -> node.machine().get("127.0.0.1", port, path));
        }
        SecurePort admin = SecurePort.asAdmin(node);
        admin.statuses(pathsOfPort.apply(SECURE_PORT)).forEach((path, status) -> {
            if (status != 404) {
                surface.addPage(SECURE_PORT, path, new Host.Page(status, "", status == 200 ? admin.get(path) : ""));
            }
        });
        return surface;
    }
}
