package io.nodeplane.lab.node;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Wait;
import java.nio.file.Path;
import java.util.List;

/** An image registry on a machine's loopback, which asks for a password. */
public final class Registry implements AutoCloseable {
    public static final String ADDRESS = "127.0.0.1:5000";
    public static final String USER = "lab";
    public static final String PASSWORD = "open-sesame";

    private static final String PASSWORD_BCRYPT = "$2b$04$nodeplanelabnodeplaneeIxsBYyJkdJMVHcfsxhUe1cJpn11swZK";

    private final Machine machine;
    private final Daemon daemon;

    public Registry(Machine machine) {
        this.machine = machine;
        Path folder = Scratch.folder("registry");
        Path users = Scratch.write(folder.resolve("users"), USER + ":" + PASSWORD_BCRYPT + "\n");
        Path config = Scratch.write(folder.resolve("config.yaml"), """
                version: 0.1
                storage: {filesystem: {rootdirectory: %s}}
                http: {addr: "%s"}
                auth: {htpasswd: {realm: lab, path: %s}}
                """.formatted(folder, ADDRESS, users));
        daemon = machine.start(List.of("docker-registry", "serve", config.toString()));
        Wait.until(
                () -> "the registry; its log:\n" + daemon.log(),
                Machine.START_UP,
                () -> machine.get("127.0.0.1", 5000, "/v2/").status() == 401);
    }

    /** It goes through a containerd namespace that the agent does not see. */
    public void push(Image image) {
        // ctr 2 leaves the work to the daemon unless told otherwise, and then refuses these flags.
        String local = Containerd.version().startsWith("1.") ? "" : "--local";
        machine.sh("""
                export CONTAINERD_NAMESPACE=publisher
                ctr images import %5$s --no-unpack --compress-blobs %1$s
                ctr images push %5$s --plain-http --user %3$s:%4$s %2$s
                ctr images remove --sync %2$s
                """.formatted(image.archive(), image.name(), USER, PASSWORD, local));
    }

    @Override
    public void close() {
        daemon.close();
    }
}
