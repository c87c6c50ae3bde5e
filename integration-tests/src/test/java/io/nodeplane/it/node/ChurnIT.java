package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Wait;
import io.nodeplane.lab.node.Agent;
import io.nodeplane.lab.node.LabNode;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Many short pods, one after another. */
@NodeTest
class ChurnIT {
    /** What a process holds. */
    private record Footprint(int threads, int descriptors, long residentKilobytes) {
        static Footprint of(ProcessHandle process) {
            Path folder = Path.of("/proc", Long.toString(process.pid()));
            String resident = Scratch.read(folder.resolve("status")).replaceFirst("(?s).*VmRSS:\\s*(\\d+).*", "$1");
            return new Footprint(
                    Scratch.list(folder.resolve("task")).size(),
                    Scratch.list(folder.resolve("fd")).size(),
                    Long.parseLong(resident));
        }
    }

    @Test
    void aFinishedPodsSuccessorIsNeverRefusedForWantOfCpu(Scenario lab) {
        LabNode node = lab.joinNode("{}");
        String wholeNode = lab.api()
                .nodes()
                .withName(node.name())
                .get()
                .getStatus()
                .getAllocatable()
                .get("cpu")
                .toString();

        startJob(lab, "relay", 6, 3, wholeNode);

        awaitSucceeded(lab, "relay", 6);
        assertThat(lab.podsOf("relay"))
                .extracting(pod -> pod.awaitPhase("Succeeded").status().getReason())
                .hasSize(6)
                .containsOnlyNulls();
    }

    @Test
    @Tag("slow")
    void twoHundredPodsAndTwoCrashesLeaveNothingBehind(Scenario lab) {
        LabNode node = lab.joinNode("{}");
        Agent agent = node.agent();
        // The first pods load code and open connections that stay.
        startJob(lab, "warm-up", 20, 10, "10m");
        awaitSucceeded(lab, "warm-up", 20);
        deleteAndExpectNoRemains(lab, "warm-up");
        Footprint before = Footprint.of(agent.process());

        startJob(lab, "batch", 200, 10, "10m");
        for (int done = 20; done <= 200; done += 20) {
            awaitSucceeded(lab, "batch", done);
            if (done == 40 || done == 80) {
                agent.kill();
                agent.start();
            }
        }
        deleteAndExpectNoRemains(lab, "batch");

        eventually(() -> {
            Footprint after = Footprint.of(agent.process());
            assertThat(after.threads()).as("%s, from %s", after, before).isLessThanOrEqualTo(before.threads() + 8);
            assertThat(after.descriptors())
                    .as("%s, from %s", after, before)
                    .isLessThanOrEqualTo(before.descriptors() + 8);
            assertThat(after.residentKilobytes())
                    .as("%s, from %s", after, before)
                    .isLessThanOrEqualTo(before.residentKilobytes() * 5 / 4);
        });
        System.out.println("The agent went from " + before + " to " + Footprint.of(agent.process()));
    }

    private static void startJob(Scenario lab, String name, int pods, int atOnce, String cpu) {
        // A container whose start a crash cuts short ends with StartError, and the kubelet counts that as its one run.
        String restartPolicy = lab.onRealKubelet() ? "OnFailure" : "Never";
        lab.apply("""
                apiVersion: batch/v1
                kind: Job
                metadata: {name: %1$s}
                spec:
                  completions: %2$d
                  parallelism: %3$d
                  backoffLimit: 20
                  template:
                    metadata: {labels: {app: %1$s}}
                    spec:
                      restartPolicy: %5$s
                      volumes: [{name: work, emptyDir: {}}]
                      containers:
                      - name: main
                        args: [echo done | tee /data/result]
                        resources: {requests: {cpu: %4$s}}
                        volumeMounts: [{name: work, mountPath: /data}]
                """.formatted(name, pods, atOnce, cpu, restartPolicy));
    }

    /** Fails as soon as any pod does. */
    private static void awaitSucceeded(Scenario lab, String job, int pods) {
        Wait.until(() -> pods + " pods of " + job + " to succeed", Patience.LIMIT, () -> {
            List<PodStatus> all = lab.podsOf(job).stream().map(LabPod::status).toList();
            assertThat(all)
                    .filteredOn(status -> status.getPhase().equals("Failed"))
                    .isEmpty();
            return all.stream()
                            .filter(status -> status.getPhase().equals("Succeeded"))
                            .count()
                    >= pods;
        });
    }

    private static void deleteAndExpectNoRemains(Scenario lab, String job) {
        lab.kubectl().run("delete", "job", job);
        eventually(Patience.LIMIT.multipliedBy(2), () -> {
            assertThat(lab.podsOf(job)).isEmpty();
            assertThat(Remains.on(lab.node())).isEmpty();
        });
    }
}
