package io.nodeplane.daemon.doctor;

import io.nodeplane.core.mode.Check;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.ProxySettings;
import io.nodeplane.core.source.DirectorySource;
import io.nodeplane.core.source.Manifests;
import io.nodeplane.daemon.config.Configuration;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ApiException;
import io.nodeplane.kube.client.ClientConfig;
import io.nodeplane.kube.client.RequestLog;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Whether the proxy can read its Services: from the directory, or from the API server with the rights that it has. */
final class SourceChecks {
    private static final String BIND_THE_ROLE = "bind the ClusterRole system:node-proxier to the proxy's identity";

    /** The attributes of a SelfSubjectAccessReview, which the API server answers for anyone. */
    private record Right(String verb, String group, String resource, String namespace, String name) {
        @Override
        public String toString() {
            return verb + " " + resource + (group.isEmpty() ? "" : "." + group);
        }
    }

    private record Review(Spec spec) {
        record Spec(Right resourceAttributes) {}
    }

    private final ApiClient client;
    private final ProxySettings settings;
    private final Check check;

    private SourceChecks(ApiClient client, ProxySettings settings, Check check) {
        this.client = client;
        this.settings = settings;
        this.check = check;
    }

    /** The families are those whose tables can be read. */
    static void run(
            Configuration configuration,
            Settings settings,
            List<IpFamily> families,
            boolean withServiceCidrs,
            Check check) {
        if (settings.servicesDir().isPresent()) {
            directory(settings.servicesDir().get(), settings.proxy().nodeName(), check);
            return;
        }
        ClientConfig login = ClientConfig.of(
                configuration.agentOptions().isOn()
                        ? configuration.proxyKubeconfig().or(configuration::nodeKubeconfig)
                        : settings.kubeconfig(),
                settings.master());
        try (ApiClient client = new ApiClient(
                login, "nodeplane-doctor", JsonMapper.shared(), new RequestLog(new PrometheusRegistry()))) {
            new SourceChecks(client, settings.proxy(), check).apiServer(families, withServiceCidrs);
        } catch (IOException e) {
            check.error(e, "correct the kubeconfig");
        }
    }

    private static void directory(Path directory, String nodeName, Check check) {
        try {
            DirectorySource.requireReadable(directory);
            if (!Manifests.read(
                            List.of(directory),
                            nodeName,
                            complaint -> check.warning(complaint, "correct the file, or remove it"))
                    .complete()) {
                check.error(
                        "a start that finds both a broken file and a proxy's rules writes nothing",
                        "correct the files above");
            }
            check.otherwiseOk("every file in " + directory + " can be used");
        } catch (IOException e) {
            check.error(e, "make it readable");
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            check.error("not checked", "run doctor again");
        }
    }

    private void apiServer(List<IpFamily> families, boolean withServiceCidrs) {
        String server = "the API server at " + client.server();
        try {
            if (rights()) {
                NodeChecks.run(named(settings.nodeName(), "/api/v1/nodes"), settings, families, check);
                address();
            }
            if (withServiceCidrs) {
                rightsToServiceCidrs();
            }
            check.otherwiseOk(server + " grants all that the proxy needs");
        } catch (IOException e) {
            if (e instanceof ApiException refusal && Set.of(401, 403).contains(refusal.status())) {
                check.error(
                        server + " does not accept the credentials (HTTP " + refusal.status() + ")",
                        "renew the token or the certificate, or correct the kubeconfig");
            } else {
                check.error(
                        server + " cannot be used: "
                                + String.valueOf(e.getMessage()).replaceFirst("^the API server ", "it "),
                        "check its address and its certificate authority; its cluster IP does not work before the proxy runs");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            check.error("not checked", "run doctor again");
        }
    }

    /** Returns whether the proxy may read all that it needs. */
    private boolean rights() throws IOException, InterruptedException {
        List<String> denied = new ArrayList<>();
        for (String verb : List.of("list", "watch")) {
            for (Right right : List.of(
                    new Right(verb, "", "services", "", ""),
                    new Right(verb, "discovery.k8s.io", "endpointslices", "", ""),
                    new Right(verb, "", "nodes", "", settings.nodeName()))) {
                if (!has(right)) {
                    denied.add(right.toString());
                }
            }
        }
        if (!denied.isEmpty()) {
            check.error("the proxy may not " + String.join(", ", denied), BIND_THE_ROLE);
        }
        Right events = new Right("create", "events.k8s.io", "events", "default", "");
        if (!has(events)) {
            check.warning("the proxy may not " + events + ", so its warnings reach only its log", BIND_THE_ROLE);
        }
        return denied.isEmpty();
    }

    private void rightsToServiceCidrs() throws IOException, InterruptedException {
        for (String verb : List.of("list", "watch")) {
            Right right = new Right(verb, "networking.k8s.io", "servicecidrs", "", "");
            if (!has(right)) {
                check.warning(
                        "the proxy may not " + right + ", so packets for unused cluster IPs leave the node",
                        BIND_THE_ROLE);
                return;
            }
        }
    }

    private void address() throws IOException, InterruptedException {
        String host = client.server().getHost().replaceAll("[\\[\\]]", "");
        if (named("kubernetes", "/api/v1/namespaces/default/services")
                .at("/spec/clusterIP")
                .asString("")
                .equals(host)) {
            check.warning(
                    "the proxy reaches the API server by its cluster IP, which does not work on a node that has no rules yet",
                    "name the API server's own address in the kubeconfig");
        }
    }

    private boolean has(Right right) throws IOException, InterruptedException {
        Review review = new Review(new Review.Spec(right));
        return client.post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review, JsonNode.class)
                .at("/status/allowed")
                .asBoolean(false);
    }

    /** Fetches one object through a list, as the proxy has no right to get. */
    private JsonNode named(String name, String collection) throws IOException, InterruptedException {
        return client.get(collection + ApiClient.path("?fieldSelector=%s", "metadata.name=" + name), JsonNode.class)
                .at("/items/0");
    }
}
