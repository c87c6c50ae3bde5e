package io.nodeplane.it;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Responder;
import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.util.stream.IntStream;

/** A folder of Services with ten endpoints each, all of which one server behind the peer answers for. */
final class ManyServices implements AutoCloseable {
    static final int POD_PORT = 9090;

    private final Network net;
    private final int count;
    private final Path folder = Scratch.folder("services");
    private final Responder pods;

    ManyServices(Network net, int count) {
        this.net = net;
        this.count = count;
        net.remoteA.namespace().ip("route replace local 10.128.0.0/16 dev lo");
        net.node.namespace().ip("route replace 10.128.0.0/16 via 192.168.50.11");
        pods = new Responder("any", net.remoteA.namespace(), Address.tcp("0.0.0.0", POD_PORT));
        Scratch.write(folder.resolve("node.yaml"), "{kind: Node, metadata: {name: " + Network.NODE_NAME + "}}");
        for (int first = 0; first < count; first += 100) {
            Scratch.write(
                    folder.resolve(first + ".yaml"),
                    IntStream.range(first, first + 100)
                            .mapToObj(number -> manifest(number, POD_PORT))
                            .collect(joining()));
        }
    }

    Path folder() {
        return folder;
    }

    void assertASampleAnswers() {
        for (int number = 0; number < count; number += 37) {
            assertThat(net.localA.connect(clusterIp(number), Lab.PATIENCE).label())
                    .isEqualTo("any");
        }
    }

    @Override
    public void close() {
        pods.close();
    }

    static Address clusterIp(int number) {
        return Address.tcp("10.96." + (1 + number / 250) + "." + (1 + number % 250), 80);
    }

    static String podIp(int number, int position) {
        int index = 10 * number + position;
        return "10.128." + index / 250 + "." + (1 + index % 250);
    }

    static String manifest(int number, int port) {
        return """
                ---
                {kind: Service, metadata: {name: s%1$d}, spec: {clusterIP: %2$s, ports: [{port: 80}]}}
                ---
                {kind: Endpoints, metadata: {name: s%1$d}, subsets: [{ports: [{port: %3$d}], addresses: [%4$s]}]}
                """.formatted(
                        number,
                        clusterIp(number).ip(),
                        port,
                        IntStream.range(0, 10)
                                .mapToObj(position -> "{ip: " + podIp(number, position) + ", nodeName: node-b}")
                                .collect(joining(", ")));
    }
}
