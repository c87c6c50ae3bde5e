package io.nodeplane.daemon.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.agent.config.AgentSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KubeletOptionsTest {
    private static final String HEAD = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n";

    private final List<String> warnings = new ArrayList<>();

    @TempDir
    Path folder;

    @Test
    void dropInsAreLaidOverTheFileAndFlagsOverBoth() throws IOException {
        Path file = write(
                "config.yaml",
                "maxPods: 1\npodsPerCore: 1\nclusterDomain: a\nkubeReserved: {cpu: 1}\nsystemReserved: {pid: 5}");
        write("drop/10-first.conf", "maxPods: 2\npodsPerCore: 2\nkubeReserved: {memory: 1Ki}\nclusterDomain: null");
        write("drop/20/second.conf", "podsPerCore: 3");
        write("drop/30-other.yaml", "podsPerCore: 4");

        AgentSettings settings = read(
                "--config=" + file,
                "--config-dir=" + folder.resolve("drop"),
                "--max-pods",
                "9",
                "--system-reserved=cpu=100m",
                "--system-reserved=ephemeral-storage=7",
                "--eviction-hard=nodefs.available<5%,",
                "--cluster-dns=10.0.0.1, 10.0.0.2",
                "--rotate-server-certificates",
                "--register-node=false",
                "--image-service-endpoint=unix:///run/images.sock");

        assertThat(settings.limits().maxPods()).isEqualTo(9);
        assertThat(settings.limits().podsPerCore()).isEqualTo(3);
        assertThat(settings.limits().reserved().byResource())
                .isEqualTo(Map.of("cpu", 1100L, "memory", 1024L, "ephemeral-storage", 7L));
        assertThat(settings.pods().clusterDomain()).isEmpty();
        assertThat(settings.pods().clusterDns()).containsExactly("10.0.0.1", "10.0.0.2");
        assertThat(settings.eviction().thresholds()).hasSize(1);
        assertThat(settings.certificates().requestServing()).isTrue();
        assertThat(settings.node().register()).isFalse();
        assertThat(settings.runtime().imageSocket()).isEqualTo(Path.of("/run/images.sock"));
        assertThat(warnings).isEmpty();
    }

    @Test
    void aFlagThatHasNoEffectIsNamedOnce() throws IOException {
        read("--fail-swap-on=false", "--runtime-cgroups=/a", "--runtime-cgroups", "/b");

        assertThat(warnings)
                .containsExactly("--fail-swap-on: not supported, ignored", "--runtime-cgroups: not supported, ignored");
    }

    @Test
    void theHealthFlagsAreTheProxysUnlessTheyArePlainlyTheKubelets() throws IOException {
        assertThat(read("--healthz-port=9").serving().health().orElseThrow().getPort())
                .isEqualTo(10248);
        assertThat(read("--healthz-port=9", "--config=" + write("config.yaml", ""))
                        .serving()
                        .health()
                        .orElseThrow()
                        .getPort())
                .isEqualTo(9);
        assertThat(new Configuration(Flags.parse("--pod-agent", "--healthz-port=10248")).fields.healthzBindAddress)
                .isEqualTo("0.0.0.0:10256");
    }

    @Test
    void aUnitCanPassHealthFlagsToBothHalves() throws IOException {
        String[] line = {"--pod-agent", "--healthz-port", "9", "--end-of-kubelet-flags", "--healthz-port=8"};

        assertThat(new Configuration(Flags.parse(line)).fields.healthzBindAddress)
                .isEqualTo("0.0.0.0:8");
        assertThat(read(Arrays.copyOfRange(line, 1, line.length))
                        .serving()
                        .health()
                        .orElseThrow()
                        .getPort())
                .isEqualTo(9);
    }

    @Test
    void defaultsAreFilledInBeforeDropInsAndFlags() throws IOException {
        write("drop/10.conf", "evictionHard: {memory.available: 200Mi}\nnodeStatusUpdateFrequency: 4s");

        AgentSettings settings = read("--config-dir=" + folder.resolve("drop"), "--minimum-image-ttl-duration=0");

        assertThat(settings.eviction().thresholds())
                .hasSameSizeAs(read().eviction().thresholds());
        assertThat(settings.node().reportPeriod()).hasMinutes(5);
        assertThat(settings.images().youngest()).isZero();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --max-pods=many                     | --max-pods: maxPods: expected a whole number
            --port=70000                        | --port: port: must be from 1 to 65535
            --eviction-hard=memory.available=1  | --eviction-hard: write each entry as name<value
            --cloud-provider=aws                | --cloud-provider: must be external
            --config-dir=/absent                | --config-dir: /absent is not a directory
            """)
    void aWrongValueIsBlamedOnItsFlag(String flag, String message) {
        assertThatThrownBy(() -> read(flag)).hasMessageStartingWith(message);
    }

    @Test
    void aWrongValueIsBlamedOnTheDropInThatSetsIt() throws IOException {
        Path file = write("config.yaml", "port: 1");
        write("drop/port.conf", "port: 70000");

        assertThatThrownBy(() -> read("--kubelet-config=" + file, "--config-dir=" + folder.resolve("drop")))
                .hasMessageContaining("port.conf, line 3: port");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
    --pod-provider=cloud                          | --pod-provider: cloud is neither cri nor simulated
    --pod-provider=../x                           | --pod-provider: "../x" must be
    --pod-provider-path=a.jar                     | --pod-provider-path needs --pod-provider
    --simulated-nodes=2                           | --simulated-nodes needs --pod-provider=simulated
    --pod-provider=simulated --simulated-nodes=0  | --simulated-nodes: must be from 1 to 5000
    --node-capacity=memory=lots                   | --node-capacity: "lots" is not a quantity
    --node-capacity=cpus=1                        | --node-capacity: cpus is not
    --second-node=Node-A                          | --second-node: node-a is the machine's own Node
    --second-node=node-b                          | containerRuntimeEndpoint, --root-dir, podLogsDir, cgroupRoot
    """)
    void aWrongChoiceOfProviderOrNodeIsNamed(String flags, String message) {
        assertThatThrownBy(() -> read(flags.split(" ", -1))).hasMessageContaining(message);
    }

    private Path write(String name, String fields) throws IOException {
        Path file = folder.resolve(name);
        Files.createDirectories(file.resolveSibling(""));
        return Files.writeString(file, HEAD + fields);
    }

    private AgentSettings read(String... arguments) throws IOException {
        String[] all =
                Stream.concat(Stream.of("--pod-agent"), Stream.of(arguments)).toArray(String[]::new);
        return AgentSettings.read(KubeletOptions.of(new Configuration(Flags.parse(all)), "node-a"), warnings::add);
    }
}
