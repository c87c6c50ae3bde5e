package io.nodeplane.it.deploy;

import static io.nodeplane.it.deploy.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Manual;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Variant;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What can be known of {@code deploy/} from a real API server, without running a pod. */
@Tag("release")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ManifestsIT {
    private static final Pattern METRIC = Pattern.compile("\\b(kubeproxy|nodeplane)_\\w+");

    @AutoClose
    private final ControlPlane plane = ControlPlane.attachOrStart();

    private final Operator operator = new Operator(plane);

    @ParameterizedTest
    @ValueSource(
            strings = {
                "deploy",
                "deploy/overlays/ipvs",
                "deploy/overlays/nftables",
                "deploy/overlays/canary",
                "deploy/overlays/node-plane"
            })
    void theApiServerAcceptsIt(String folder) {
        String apply = "kubectl apply --dry-run=server --validate=strict --warnings-as-errors --output=yaml -k ";
        assertThat(operator.run(apply + folder)).contains("image: " + Release.IMAGE.name() + "\n");
    }

    @Test
    void theAlertsPassTheirTests() {
        assertThat(operator.run(Manual.INSTALL.commands("Alerts"))).contains("SUCCESS");
    }

    @Test
    void underItsRoleAndConfigItServesEveryMetricThatAnAlertNames() {
        String token =
                operator.run("kubectl apply -k deploy >/dev/null; kubectl -n kube-system create token nodeplane");
        Path config = Scratch.write(
                Scratch.folder("config").resolve("config.yaml"),
                operator.run("cat deploy/base/config.yaml")
                        + "clientConnection: {kubeconfig: %s}%n"
                                .formatted(plane.kubeconfig("token: " + token.strip())));
        List<String> named = METRIC.matcher(Scratch.read(Path.of("deploy/alerts/rules.yaml")))
                .results()
                .map(MatchResult::group)
                .toList();

        try (BareNode node = new BareNode();
                Daemon proxy = node.start(Variant.fromEnvironment().bareCommand(List.of("--config=" + config)))) {
            eventually(() -> {
                List<String> served =
                        node.get("127.0.0.1", 10249, "/metrics").lines().toList();
                assertThat(served).as(proxy.log()).contains("nodeplane_api_server_up 1.0");
                assertThat(served).map(line -> line.split("[{ ]", -1)[0]).containsAll(named);
                assertThat(served)
                        .filteredOn(line -> line.startsWith("rest_client_requests_total"))
                        .allMatch(line -> line.contains("{code=\"20"))
                        .anyMatch(line -> line.contains("POST"));
            });
        }
        assertThat(named).isNotEmpty();
    }
}
