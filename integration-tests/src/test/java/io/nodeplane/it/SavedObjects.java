package io.nodeplane.it;

import static java.util.stream.Collectors.joining;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Runs the lab's proxy on one file, whose objects a test replaces in one step. */
final class SavedObjects {
    private static final Address MARKER = Address.tcp("10.96.200.1", 80);
    private static final Address MARKER_V6 = Address.tcp("fd00:96::c801", 80);

    private final Lab lab;
    private final Path folder = Scratch.folder("services");

    private final UnaryOperator<List<String>> wrap;

    SavedObjects(Lab lab) {
        this(lab, command -> command);
    }

    /** The function may put the proxy's command under another. */
    SavedObjects(Lab lab, UnaryOperator<List<String>> wrap) {
        this.lab = lab;
        this.wrap = wrap;
        Scratch.write(
                folder.resolve("node.yaml"), """
                {kind: Node, metadata: {name: %s},
                 status: {addresses: [{type: InternalIP, address: %s}, {type: InternalIP, address: '%s'}]}}
                """.formatted(Network.NODE_NAME, lab.net.node.v4(), lab.net.node.v6()));
        restart();
    }

    void restart() {
        lab.launch(wrap.apply(lab.variant.command(
                List.of("--services-dir=" + folder, "--iptables-min-sync-period=0", "--ipvs-min-sync-period=0"))));
        lab.awaitReady();
    }

    /** Does not wait. */
    void write(String objects) {
        Scratch.write(folder.resolve("objects.yaml"), objects);
    }

    void save(FileService... services) {
        save(Stream.of(services).map(FileService::text).collect(joining()));
    }

    /** Returns once they are in force. A marker's second move shows that the sync of its first has ended. */
    void save(String objects) {
        write(objects);
        var marker = FileService.of(
                "marker",
                "clusterIPs: [%s, '%s'], ports: [%s]".formatted(MARKER.ip(), MARKER_V6.ip(), FileService.MAIN_PORT));
        for (Host pod : List.of(lab.net.remoteA, lab.net.remoteB)) {
            Scratch.write(
                    folder.resolve("settled.yaml"),
                    marker.backedBy(pod).backedInIpv6By(pod).text());
            lab.awaitAnswer(MARKER, pod);
            lab.awaitAnswer(MARKER_V6, pod);
        }
    }
}
