package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.offset;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.nodeplane.lab.node.Documents;
import io.nodeplane.lab.node.LabNode;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What stock dashboards and alerts read. */
@NodeTest
class MonitoringIT {
    private static final double MEBIBYTE = 1 << 20;

    /** It holds 40 MiB, has been throttled and has used the network, and then rests, so that two readings agree. */
    private static final String WORKED = """
    containers:
      - name: main
        args: ['dd if=/dev/zero bs=40M count=1 | sleep 600 & until grep -qs "^nr_throttled [1-9][0-9]" /sys/fs/cgroup/cpu.stat /sys/fs/cgroup/cpu/cpu.stat; do :; done; ping -c 1 -s 9000 GATEWAY; exec serve hello']
        resources: {limits: {cpu: 200m, memory: 128Mi}}
        readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
    """;

    @Test
    @OursOnly
    void cadvisorsSeriesAgreeWithTheKubeletsOnTheSamePod(Scenario lab) {
        lab.joinNode("{}");
        compareWithTheKubelet(lab);
    }

    /** {@link CgroupV2IT} runs it too. */
    static void compareWithTheKubelet(Scenario lab) {
        LabNode node = lab.node();
        LabPod pod = lab.pod("worked", WORKED.replace("GATEWAY", node.machine().gateway()))
                .awaitReady();
        SecurePort admin = SecurePort.asAdmin(node);
        String ours = admin.get("/metrics/cadvisor");
        String container = "container=\"main\"";
        assertThat(value(ours, "container_cpu_cfs_throttled_periods_total", container))
                .isPositive();

        node.agent().withoutKubeProxy().handOverTo(lab.variant().asUpstream());

        eventually(() -> {
            String theirs = admin.get("/metrics/cadvisor");
            for (String owner : List.of(container, "container=\"\",.*image=\"\",.*pod=\"worked\"")) {
                for (String same : List.of(
                        "spec_memory_limit_bytes",
                        "spec_cpu_quota",
                        "spec_cpu_period",
                        "spec_cpu_shares",
                        "memory_swap",
                        "oom_events_total")) {
                    assertThat(value(ours, "container_" + same, owner))
                            .as(same)
                            .isEqualTo(value(theirs, "container_" + same, owner));
                }
                for (String memory : List.of("working_set_bytes", "usage_bytes", "rss", "cache")) {
                    assertThat(value(ours, "container_memory_" + memory, owner))
                            .as(memory)
                            .isCloseTo(value(theirs, "container_memory_" + memory, owner), offset(2 * MEBIBYTE));
                }
                for (String cpu : List.of("usage_seconds_total", "cfs_throttled_periods_total")) {
                    assertThat(value(ours, "container_cpu_" + cpu, owner))
                            .as(cpu)
                            .isCloseTo(value(theirs, "container_cpu_" + cpu, owner), withinPercentage(25));
                }
            }
            for (String network :
                    List.of("container_network_receive_bytes_total", "container_network_transmit_bytes_total")) {
                assertThat(value(ours, network, "pod=\"worked\""))
                        .isBetween(9000.0, value(theirs, network, "pod=\"worked\""));
            }
            assertThat(value(ours, "machine_memory_bytes", "")).isEqualTo(value(theirs, "machine_memory_bytes", ""));
            assertThat(sample(ours, "container_memory_rss", container).split(" ", -1)[0])
                    .contains(pod.containerId())
                    .isEqualTo(sample(theirs, "container_memory_rss", container).split(" ", -1)[0]);
        });
    }

    @Test
    void theOtherRoutesHaveTheSeriesThatDashboardsAskFor(Scenario lab) {
        LabNode node = lab.joinNode("readOnlyPort: 10255");
        LabPod pod = lab.pod(
                        "probed",
                        "containers: [{name: main, command: [serve, hello], readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}}]")
                .awaitReady();
        SecurePort admin = SecurePort.asAdmin(node);
        admin.get("/healthz");

        eventually(() -> {
            assertThat(value(
                            admin.get("/metrics/probes"),
                            "prober_probe_total",
                            "container=\"main\",namespace=\"%s\",pod=\"probed\",pod_uid=\"%s\",probe_type=\"Readiness\",result=\"successful\""
                                    .formatted(lab.namespace(), pod.uid())))
                    .isPositive();
            assertThat(value(admin.get("/metrics/slis"), "kubernetes_healthcheck", "name=\"syncloop\""))
                    .isOne();
            String metrics = admin.get("/metrics");
            for (String name : List.of(
                    "kubelet_pod_worker_duration_seconds_count",
                    "kubelet_pleg_relist_interval_seconds_count",
                    "kubelet_cgroup_manager_duration_seconds_count",
                    "kubernetes_build_info")) {
                assertThat(value(metrics, name, "")).as(name).isPositive();
            }
            assertThat(value(
                            metrics,
                            "storage_operation_duration_seconds_count",
                            "status=\"success\",volume_plugin=\"kubernetes.io/projected\""))
                    .isPositive();
            assertThat(value(metrics, "volume_manager_total_volumes", "kubernetes.io/projected\",state=\"actual"))
                    .isOne();
            assertThat(Documents.parse(admin.get("/stats/summary"))
                            .at("/pods/0/network/rxBytes")
                            .asLong(0))
                    .isPositive();
        });

        assertThat(Stream.of("/pods", "/healthz", "/stats/summary", "/metrics", "/metrics/cadvisor")
                        .map(path -> node.machine()
                                .get(node.machine().address(), 10_255, path)
                                .status()))
                .containsOnly(200);
        assertThat(Stream.of(
                                "/configz",
                                "/logs/",
                                "/runningpods/",
                                "/containerLogs/%s/probed/main".formatted(lab.namespace()))
                        .map(path -> node.machine()
                                .get(node.machine().address(), 10_255, path)
                                .status()))
                .doesNotContain(200);

        node.machine().sh("echo hello >/var/log/boot.log; ln -s /etc/passwd /var/log/planted");
        assertThat(admin.get("/logs/")).contains("<a href=\"boot.log\">boot.log</a>");
        assertThat(admin.get("/logs/boot.log")).isEqualTo("hello\n");
        if (lab.runsNodeplane()) {
            assertThat(List.of(admin.status("/logs/planted"), admin.status("/logs/..%2f..%2fetc/passwd")))
                    .containsOnly(404);
        }

        pod.delete();
        pod.awaitGone();
        eventually(() -> assertThat(admin.get("/metrics/probes")).doesNotContain("probed"));
    }

    static double value(String page, String name, String labels) {
        return Double.parseDouble(
                sample(page, name, labels).replaceFirst(".*\\}", name).split(" ", -1)[1]);
    }

    /** The first sample of that name whose labels contain the pattern. */
    private static String sample(String page, String name, String labels) {
        return page.lines()
                .filter(line -> line.matches(name + "(?=[{ ]).*" + labels + ".*"))
                .findFirst()
                .orElseThrow(() -> new AssertionError("there is no " + name + " with " + labels));
    }
}
