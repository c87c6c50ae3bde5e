package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Wait;
import io.nodeplane.lab.node.LabNode;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Prints what logs and Events cost the agent, or the kubelet. It asserts only that the answers are right. */
@NodeTest
@Tag("slow")
class AgentCostIT {
    private static final int READS = 10;
    private static final int FOLLOWERS = 20;
    private static final int PODS = 30;
    private static final Duration IDLE = Duration.ofSeconds(20);

    @Test
    void readingAndFollowingALargeLog(Scenario lab) {
        ProcessHandle agent = lab.joinNode("{}").agent().process();
        LabPod pod = lab.pod("wordy", "containers: [{name: main, args: [seq 195000; exec idle]}]")
                .awaitReady();
        eventually(() -> assertThat(pod.logs("--tail=1")).isEqualTo("195000\n"));
        eventually(() -> assertThat(pod.logs("--since=1s")).isEmpty());

        Duration reads = cpuOf(
                agent,
                () -> IntStream.range(0, READS)
                        .forEach(_ -> assertThat(pod.logs("--since=1s")).isEmpty()));
        Duration alone = cpuOf(agent, () -> Wait.pause(IDLE));
        List<Daemon> followers = Stream.generate(
                        () -> new Daemon(lab.kubectl().command("logs", "--follow", "--tail=1", "wordy")))
                .limit(FOLLOWERS)
                .toList();
        eventually(
                () -> assertThat(followers).allMatch(follower -> follower.log().equals("195000\n")));
        Duration followed = cpuOf(agent, () -> Wait.pause(IDLE));
        followers.forEach(Daemon::close);

        System.out.printf(
                "CPU for logs --since=1s on 9 MB: %d ms. CPU in %d idle seconds: %d ms, and %d ms with %d followers%n",
                reads.dividedBy(READS).toMillis(), IDLE.toSeconds(), alone.toMillis(), followed.toMillis(), FOLLOWERS);
    }

    /** A scrape is a new TLS connection. The kubelet measures all the time, so a stretch of time is compared, and not one scrape. */
    @Test
    void beingScrapedAsKubePrometheusDoes(Scenario lab) {
        LabNode node = lab.joinNode("{}");
        IntStream.range(0, PODS)
                .mapToObj(i -> lab.pod("watched-" + i, "containers: [{name: main}]"))
                .toList()
                .forEach(LabPod::awaitReady);
        SecurePort admin = SecurePort.asAdmin(node);
        Runnable halfAMinute = () -> {
            Stream.of("/metrics", "/metrics/probes").forEach(admin::get);
            assertThat(admin.get("/metrics/cadvisor")).contains("watched-0");
            for (int i = 0; i < 6; i++) {
                admin.get("/metrics/slis");
                Wait.pause(Duration.ofSeconds(5));
            }
        };
        halfAMinute.run();

        Duration cpu = cpuOf(node.agent().process(), () -> IntStream.range(0, 2).forEach(_ -> halfAMinute.run()));

        System.out.printf("CPU in a minute of scrapes, with %d pods: %d ms%n", PODS, cpu.toMillis());
    }

    @Test
    void theEventsOfManyPodsThatStartAtOnce(Scenario lab) {
        lab.joinNode("{}");
        List<Long> lags = new CopyOnWriteArrayList<>();
        try (var _ = lab.api().v1().events().inNamespace(lab.namespace()).inform(new ResourceEventHandler<>() {
            @Override
            public void onAdd(Event event) {
                if (event.getReason().equals("Started")) {
                    // An Event's name ends in the time at which it happened, as hexadecimal nanoseconds.
                    long nanos = Long.parseLong(event.getMetadata().getName().replaceFirst(".*\\.", ""), 16);
                    lags.add(Duration.between(Instant.ofEpochSecond(0, nanos), Instant.now())
                            .toMillis());
                }
            }

            @Override
            public void onUpdate(Event before, Event after) {}

            @Override
            public void onDelete(Event event, boolean finalStateUnknown) {}
        })) {
            IntStream.range(0, PODS).forEach(i -> lab.pod("crowd-" + i, "containers: [{name: main}]"));

            eventually(() -> assertThat(lags).hasSize(PODS));
        }

        List<Long> sorted = lags.stream().sorted().toList();
        System.out.printf(
                "Lag of %d Started Events: median %d ms, longest %d ms%n",
                PODS, sorted.get(PODS / 2), sorted.getLast());
    }

    private static Duration cpuOf(ProcessHandle process, Runnable work) {
        Duration before = process.info().totalCpuDuration().orElseThrow();
        work.run();
        return process.info().totalCpuDuration().orElseThrow().minus(before);
    }
}
