package io.nodeplane.it.deploy;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Shell;
import java.util.List;

/** A network namespace with a default route to the lab, which is all that a proxy needs. */
final class BareNode implements AutoCloseable {
    private static final String ADDRESS = "192.168.60.2";

    private final Namespace namespace = new Namespace("node");

    BareNode() {
        Shell.ip("link add bare up type veth peer name eth0 netns " + namespace.name()
                + "\naddr add 192.168.60.1/24 dev bare");
        namespace.ip("addr add " + ADDRESS + "/24 dev eth0\nlink set eth0 up\nroute add default via 192.168.60.1");
    }

    /** Gives the node one more address, as a stand-in for a pod. */
    void addAddress(String ip) {
        namespace.ip("addr add " + ip + "/32 dev lo");
    }

    Daemon start(List<String> command) {
        return namespace.start(command);
    }

    String get(String ip, int port, String path) {
        return new Host("node", namespace, ADDRESS, "", "node", true)
                .get(ip, port, path)
                .body();
    }

    @Override
    public void close() {
        Shell.ip("link delete bare");
        namespace.close();
    }
}
