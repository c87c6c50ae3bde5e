package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A command that only prints needs no network interface and no privilege. */
@Tag("daemon")
class SandboxIT {
    private static final Path SERVICES = Scratch.write(
            Scratch.folder("services").resolve("web.yaml"),
            FileService.of(
                            "web",
                            "type: NodePort, clusterIPs: [10.96.0.9, 'fd00:96::9'], ports: [{name: main, port: 80, nodePort: 30080}]")
                    .slice("IPv4", FileService.MAIN_TARGET, "{addresses: [10.244.2.2]}")
                    .text());

    @ParameterizedTest
    @CsvSource({
        "--help, --proxy-mode",
        "--version, nodeplane v",
        "--pod-agent --help, --kubelet-config",
        "render --help, --filename",
        "status --help, Exit status",
        "explain --help, Exit status",
        "doctor --help, Exit status"
    })
    void helpAndVersion(String arguments, String expected) {
        assertThat(sandboxed(arguments.split(" ", -1))).contains(expected);
    }

    @ParameterizedTest
    @CsvSource({"iptables, ''", "ipvs, ''", "iptables, 0.0.0.0/0", "iptables, primary", "ipvs, primary"})
    void render(String mode, String nodePortAddresses) {
        assertThat(sandboxed(
                        "render",
                        "-f",
                        SERVICES.toString(),
                        "--proxy-mode=" + mode,
                        "--nodeport-addresses=" + nodePortAddresses))
                .contains("10.96.0.9", "10.244.2.2:8080", "fd00:96::9");
    }

    @Test
    void writeConfig() {
        Path file = Scratch.folder("config").resolve("config.yaml");

        sandboxed("--write-config-to=" + file);

        assertThat(Scratch.read(file)).contains("kind: KubeProxyConfiguration");
    }

    /** It stays the same user, who can reach the build, and loses every capability. */
    private static String sandboxed(String... arguments) {
        List<String> sandbox = List.of(
                "unshare",
                "--net",
                "setpriv",
                "--bounding-set=-all",
                "--inh-caps=-all",
                Shell.variable("NODEPLANE_BIN"));
        return Shell.attempt(
                        Stream.concat(sandbox.stream(), Stream.of(arguments)).toList(), "")
                .orThrow();
    }
}
