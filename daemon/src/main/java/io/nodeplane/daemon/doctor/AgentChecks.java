package io.nodeplane.daemon.doctor;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodList;
import io.nodeplane.agent.admission.RuntimeFeatures;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.credential.CertificateExpiry;
import io.nodeplane.agent.credential.NodeCredentials;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.agent.status.StuckPod;
import io.nodeplane.core.mode.Check;
import io.nodeplane.cri.cgroup.CgroupHierarchy;
import io.nodeplane.cri.doctor.RuntimeCheck;
import io.nodeplane.cri.doctor.Takeover;
import io.nodeplane.cri.runtime.RuntimeHealth;
import io.nodeplane.daemon.config.Configuration;
import io.nodeplane.daemon.config.KubeletOptions;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ClientConfig;
import io.nodeplane.kube.client.RequestLog;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Whether the pod agent can work here. It needs no running agent, so it serves before a takeover from the kubelet too. */
final class AgentChecks {
    private static final String RENEW =
            "approve the node's pending CertificateSigningRequest, or issue a new certificate";

    private final AgentSettings settings;
    private final Function<String, Check> checks;
    private final InstantSource clock = InstantSource.system();

    private AgentChecks(AgentSettings settings, Function<String, Check> checks) {
        this.settings = settings;
        this.checks = checks;
    }

    static void run(Configuration configuration, Settings proxy, Function<String, Check> checks)
            throws InterruptedException {
        Check check = checks.apply("agent");
        try {
            AgentSettings settings = AgentSettings.read(
                    KubeletOptions.of(configuration, proxy.proxy().nodeName()),
                    warning -> check.warning(warning, "remove it"));
            ClientConfig given = ClientConfig.of(configuration.nodeKubeconfig(), proxy.master());
            Optional<ClientConfig> login =
                    KubeletOptions.credentials(configuration, given, settings).map(NodeCredentials::login);
            check.otherwiseOk("the provider " + settings.provider().name() + " on Node "
                    + settings.node().name());
            new AgentChecks(settings, checks).examine(login);
        } catch (IOException e) {
            check.error(e, "correct it; the agent's other needs cannot be checked until then");
        }
    }

    private void examine(Optional<ClientConfig> login) throws IOException, InterruptedException {
        certificates(login, checks.apply("certificates"));
        if (settings.provider().name().equals(AgentSettings.Provider.CRI)) {
            Optional<RuntimeCheck> runtime = runtime(checks.apply("runtime"));
            runtime.ifPresent(found -> network(found.health(), checks.apply("cni")));
            cgroups(runtime, checks.apply("cgroups"));
            plugins(checks.apply("plugins"));
            if (login.isPresent()) {
                pods(login.get(), runtime.map(found -> found.health().features()), checks.apply("pods"));
            }
        }
    }

    private Optional<RuntimeCheck> runtime(Check check) throws InterruptedException {
        Path socket = settings.runtime().socket();
        try {
            RuntimeCheck runtime = RuntimeCheck.of(socket, clock);
            runtime.health().problem().ifPresent(problem -> check.error(problem, "see the runtime's log"));
            check.otherwiseOk(runtime.health().version() + " answers at " + socket);
            return Optional.of(runtime);
        } catch (IOException e) {
            check.error(
                    "no container runtime answers at " + socket + ": " + e.getMessage(),
                    "start containerd with its CRI plugin on, or correct containerRuntimeEndpoint");
            return Optional.empty();
        }
    }

    private static void network(RuntimeHealth health, Check check) {
        health.networkProblem()
                .ifPresent(problem -> check.error(
                        problem,
                        "install a CNI plugin, whose config the runtime looks for in /etc/cni/net.d by default"));
        check.otherwiseOk("the runtime has a network for pods");
    }

    private void cgroups(Optional<RuntimeCheck> runtime, Check check) {
        boolean configured = settings.limits().systemd();
        boolean ofRuntime = runtime.flatMap(RuntimeCheck::usesSystemd).orElse(configured);
        if (ofRuntime != configured
                && runtime.filter(RuntimeCheck::saysItsDriver).isEmpty()) {
            check.error(
                    "cgroupDriver is " + driver(configured) + ", and the runtime uses " + driver(ofRuntime),
                    "set cgroupDriver to " + driver(ofRuntime) + ", or change SystemdCgroup in containerd's config");
        } else if (ofRuntime && !Files.isDirectory(Path.of("/run/systemd/system"))) {
            check.error(
                    "the cgroup driver is systemd, but systemd does not run this host",
                    "set cgroupfs here and in the runtime");
        }
        try {
            boolean unified = CgroupHierarchy.detect() instanceof CgroupHierarchy.Unified;
            check.otherwiseOk("cgroup v" + (unified ? 2 : 1) + ", with the driver " + driver(ofRuntime));
        } catch (IOException e) {
            check.error(e, "mount the cgroups");
        }
    }

    private void certificates(Optional<ClientConfig> login, Check check) throws IOException {
        List<CertificateExpiry> late = new ArrayList<>(CertificateExpiry.of(settings.certificates(), clock.instant()));
        Optional<ClientConfig> unmanaged = login.filter(own -> own.kubeconfig().isPresent()
                && own.certificate().filter(Files::exists).isEmpty());
        if (unmanaged.isPresent()) {
            unmanaged
                    .get()
                    .ownCertificate()
                    .flatMap(pem ->
                            CertificateExpiry.in(unmanaged.get().kubeconfig().orElseThrow(), pem, clock.instant()))
                    .ifPresent(late::add);
        }
        for (CertificateExpiry certificate : late) {
            if (certificate.isOver()) {
                check.error(certificate.toString(), RENEW);
            } else {
                check.warning(certificate.toString(), RENEW);
            }
        }
        check.otherwiseOk("none has expired, or is overdue for renewal");
    }

    /** A plugin that has died leaves its socket behind. */
    private void plugins(Check check) throws IOException {
        int answering = 0;
        for (String folder : List.of("plugins_registry", "device-plugins")) {
            for (Path socket : Directories.list(settings.folders().root().resolve(folder))) {
                if (socket.toString().endsWith(".sock") && !socket.endsWith("kubelet.sock")) {
                    try (SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX)) {
                        channel.configureBlocking(false);
                        channel.connect(UnixDomainSocketAddress.of(socket));
                        answering++;
                    } catch (IOException e) {
                        check.warning(
                                "the plugin behind " + socket + " does not answer: " + e.getMessage(),
                                "see the log of its pod, or delete the socket if the plugin is gone for good");
                    }
                }
            }
        }
        check.otherwiseOk(answering + " storage and device plugins listen");
    }

    private void pods(ClientConfig login, Optional<RuntimeFeatures> features, Check check) throws InterruptedException {
        try (ApiClient api =
                new ApiClient(login, "nodeplane-doctor", Json.MAPPER, new RequestLog(new PrometheusRegistry()))) {
            List<Pod> pods = api.get(
                            ApiClient.path(
                                    "/api/v1/pods?fieldSelector=%s",
                                    "spec.nodeName=" + settings.node().name()),
                            PodList.class)
                    .getItems();
            for (Pod object : pods) {
                NodePod pod = NodePod.of(object, Origin.API);
                List<String> obstacles = NodePod.isTerminal(pod.status())
                        ? List.of()
                        : Takeover.obstaclesTo(pod, features.orElse(RuntimeFeatures.NONE), api);
                if (!obstacles.isEmpty()) {
                    check.warning(
                            "the agent cannot run the pod " + pod + ", which uses " + String.join(", ", obstacles),
                            "move it to a node with a kubelet, or remove those fields");
                }
                StuckPod.of(object, clock.instant())
                        .ifPresent(stuck -> check.warning(stuck.toString(), stuck.remedy()));
            }
            check.otherwiseOk("the agent can run all " + pods.size() + " pods of this Node, and none is stuck");
        } catch (IOException e) {
            check.error(
                    "the Node's pods cannot be listed: " + e.getMessage(),
                    "check the node's kubeconfig and its certificate");
        }
    }

    private static String driver(boolean systemd) {
        return systemd ? "systemd" : "cgroupfs";
    }
}
