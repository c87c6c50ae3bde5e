package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Daemon;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The shared node rotates a log at 100 KiB, and keeps three files. */
@NodeTest
class LogRotationIT {
    @Test
    void aStreamFollowedAcrossThreeRotationsArrivesWhole(Scenario lab) {
        LabPod pod = lab.pod("counter", """
                restartPolicy: Never
                containers:
                - name: main
                  args:
                  - echo 0; await /tmp/go; n=0;
                    until [ -e /tmp/end ]; do seq $((n + 1)) $((n + 200)); n=$((n + 200)); sleep 0.1; done;
                    sleep 1; echo -n $n >/dev/termination-log
                """).awaitReady();
        String folder = "/var/log/pods/%s_counter_%s/main".formatted(lab.namespace(), pod.uid());

        try (Daemon follower = lab.kubectl().start("logs", "counter", "--follow")) {
            eventually(() -> assertThat(follower.log()).isEqualTo("0\n"));
            pod.sh("touch /tmp/go");
            Set<String> rotations = new HashSet<>();
            eventually(() -> {
                lab.machine().list(folder).stream()
                        .filter(name -> name.matches("0\\.log\\.\\d{8}-\\d{6}"))
                        .forEach(rotations::add);
                assertThat(rotations).hasSizeGreaterThanOrEqualTo(3);
            });
            eventually(() -> assertThat(lab.machine().list(folder))
                    .hasSize(3)
                    .contains("0.log")
                    .anyMatch(name -> name.endsWith(".gz")));
            pod.sh("touch /tmp/end");

            assertThat(follower.awaitExit()).isZero();
            String last = pod.awaitPhase("Succeeded")
                    .container()
                    .getState()
                    .getTerminated()
                    .getMessage();
            List<String> lines = follower.log().lines().toList();
            assertThat(IntStream.range(0, lines.size())
                            .filter(i -> !lines.get(i).equals(Integer.toString(i)))
                            .mapToObj(i -> "line " + i + " is " + lines.get(i))
                            .findFirst())
                    .isEmpty();
            assertThat(lines.getLast()).isEqualTo(last);
        }
    }
}
