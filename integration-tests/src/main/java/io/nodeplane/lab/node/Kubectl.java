package io.nodeplane.lab.node;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Shell;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The real kubectl, working in one namespace. */
public record Kubectl(Path kubeconfig, String namespace) {
    public static String program() {
        return Shell.variable("KUBERNETES_BIN") + "/kubectl";
    }

    public Kubectl in(String other) {
        return new Kubectl(kubeconfig, other);
    }

    public String run(String... arguments) {
        return attempt(arguments).orThrow();
    }

    public Shell.Result attempt(String... arguments) {
        return feed("", arguments);
    }

    public Shell.Result feed(String input, String... arguments) {
        return Shell.attempt(command(arguments), input);
    }

    public Daemon start(String... arguments) {
        return new Daemon(command(arguments));
    }

    public List<String> command(String... arguments) {
        Stream<String> usual = Stream.of(
                program(),
                "--kubeconfig=" + kubeconfig,
                "--cache-dir=" + kubeconfig.resolveSibling("cache"),
                "--namespace=" + namespace);
        return Stream.concat(usual, Stream.of(arguments)).toList();
    }
}
