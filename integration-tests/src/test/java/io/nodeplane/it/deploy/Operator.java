package io.nodeplane.it.deploy;

import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Wait;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;

/** Someone with an administrator's kubectl, and a copy of {@code deploy/} that is edited for the lab. */
final class Operator {
    private final Path home = Scratch.folder("operator");
    private final Path kubeconfig;

    Operator(ControlPlane plane) {
        kubeconfig = plane.kubeconfig("token: admin-token");
        Shell.run("cp", "--recursive", "deploy", home.toString());
        // The size of the conntrack table is a setting of the whole machine, so grep makes sure.
        Shell.script(home, """
                sed -i 's|^clusterCIDR:.*|clusterCIDR: 10.244.0.0/16|; s|maxPerCore:.*|maxPerCore: 0|' deploy/base/config.yaml
                grep -qx '  maxPerCore: 0' deploy/base/config.yaml
                """);
    }

    /** Runs a script, with the variables that the manual uses. It stops at the first command that fails. */
    String run(String script) {
        URI server = URI.create(ControlPlane.URL);
        try (Daemon shell = new Daemon(List.of(
                "env",
                "--chdir=" + home,
                "HOME=" + home,
                "PATH=" + Shell.variable("KUBERNETES_BIN") + ":" + Shell.variable("PATH"),
                "KUBECONFIG=" + kubeconfig,
                "API_HOST=" + server.getHost(),
                "API_PORT=" + server.getPort(),
                "sh",
                "-ec",
                script))) {
            Wait.until(() -> script + "which printed:\n" + shell.log(), Patience.LIMIT, () -> !shell.isAlive());
            return new Shell.Result(List.of(script), shell.awaitExit(), shell.log()).orThrow();
        }
    }
}
