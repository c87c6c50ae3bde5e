package io.nodeplane.it.deploy;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.node.Documents;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** The Helm chart, rendered by the real Helm. */
@Tag("release")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ChartIT {
    private static final String TEMPLATE =
            "helm template nodeplane deploy --namespace=kube-system --set=apiServer.host=192.0.2.1 ";

    @AutoClose
    private final ControlPlane plane = ControlPlane.attachOrStart();

    private final Operator operator = new Operator(plane);

    @ParameterizedTest
    @CsvSource({
        "deploy, mode=iptables",
        "deploy/overlays/ipvs, mode=ipvs",
        "deploy/overlays/nftables, mode=nftables",
        "deploy/overlays/canary, canary=true",
        "deploy/overlays/node-plane, nodePlane.enabled=true"
    })
    void itMakesWhatTheKustomizationMakes(String folder, String values) {
        assertThat(essentials(operator.run(TEMPLATE + "--set=" + values)))
                .isNotEmpty()
                .isEqualTo(essentials(operator.run("kubectl kustomize " + folder)));
    }

    @Test
    void valuesReachTheObjectsAndTheApiServerAcceptsThem() {
        String values =
                "--set=config.oomScoreAdj=0,config.conntrack.min=1000000,image.repository=mine,image.pullSecrets={key},nodePlane.enabled=true,nodePlane.capacity.cpu=2,dashboard.enabled=true";

        String applied = operator.run(
                TEMPLATE + values
                        + " | kubectl -n kube-system apply --dry-run=server --validate=strict --warnings-as-errors --output=yaml --filename=-");

        assertThat(applied)
                .contains(
                        "oomScoreAdj: 0\n",
                        "min: 1000000\n",
                        "image: mine:" + Release.VERSION,
                        "- name: key\n",
                        "cpu: \"2\"",
                        "value: \"2\"",
                        "value: 192.0.2.1",
                        "nodeplane-dashboard");
    }

    @ParameterizedTest
    @CsvSource({
        "mode=userspace, mode",
        "canery=true, canery",
        "config.mode=ipvs, config",
        "apiServer.host=, set apiServer.host",
        "extraArgs={v}, extraArgs"
    })
    void aWrongValueIsNamed(String values, String message) {
        assertThat(operator.run("! " + TEMPLATE + "--set=" + values)).contains("Error", message);
    }

    @Test
    void theAlertsAndEveryQueryOfTheDashboardAreValid() {
        List<JsonNode> objects = objects(operator.run(TEMPLATE + "--set=alerts.enabled=true,podMonitor.enabled=true"));
        JsonNode alerts = objects.stream()
                .filter(object -> object.path("kind").asString().equals("PrometheusRule"))
                .findFirst()
                .orElseThrow()
                .path("spec");
        List<String> queries = Documents.parse(Scratch.read(Path.of("deploy/dashboards/nodeplane.json")))
                .findValuesAsString("expr");
        Path rules = Scratch.write(
                Scratch.folder("rules").resolve("rules.yaml"),
                queries.stream()
                        .map(query -> "{record: panel, expr: %s}"
                                .formatted(Documents.json(query.replace("$__rate_interval", "1m"))))
                        .collect(joining(", ", "groups: [{name: panels, rules: [", "]}]")));

        assertThat(objects).map(object -> object.path("kind").asString()).contains("PodMonitor");
        assertThat(alerts).isEqualTo(Documents.parse(Scratch.read(Path.of("deploy/alerts/rules.yaml"))));
        assertThat(operator.run("promtool check rules --lint=none " + rules))
                .contains("SUCCESS: " + queries.size() + " rules");
    }

    private static List<JsonNode> objects(String yaml) {
        return Stream.of(yaml.split("(?m)^---\n"))
                .filter(text -> text.contains("kind:"))
                .map(Documents::parse)
                .toList();
    }

    /** By kind and name. It leaves out what the two tools may do differently: labels, hashes, and where the API's address stands. */
    private static Map<String, JsonNode> essentials(String yaml) {
        Map<String, JsonNode> byName = new TreeMap<>();
        for (JsonNode object : objects(yaml.replaceAll("(name: nodeplane(-agent|-runtime)?)-[a-z\\d]{10}\n", "$1\n"))) {
            byName.put(
                    object.path("kind").asString() + "/"
                            + object.at("/metadata/name").asString(),
                    ((ObjectNode) object).without("metadata"));
            object.findValues("env")
                    .forEach(variables -> ((ArrayNode) variables)
                            .removeIf(
                                    variable -> variable.path("name").asString().startsWith("KUBERNETES_SERVICE_")));
            if (object.path("data") instanceof ObjectNode files) {
                List.copyOf(files.propertyNames()).stream()
                        .filter(name -> name.endsWith(".yaml"))
                        .forEach(name ->
                                files.set(name, Documents.parse(files.path(name).asString())));
            }
        }
        return byName;
    }
}
