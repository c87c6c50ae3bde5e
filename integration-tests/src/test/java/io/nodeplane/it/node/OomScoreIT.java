package io.nodeplane.it.node;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** Which container the kernel kills first. */
@NodeTest
class OomScoreIT {
    @Test
    void whatThePodRequestsBeyondItsContainersIsSharedAmongThem(Scenario lab) {
        LabPod pod = lab.pod("pooled", """
                resources: {requests: {memory: 1Gi}}
                containers: [{name: main}, {name: own, resources: {requests: {memory: 512Mi}}}]
                """).awaitReady();
        long mebibytes = Long.parseLong(lab.machine()
                        .sh("awk '/MemTotal/ {print $2}' /proc/meminfo")
                        .strip())
                / 1024;

        assertThat(Long.parseLong(pod.sh("cat /proc/1/oom_score_adj"))).isEqualTo(1000 - 1000 * 256 / mebibytes);
        assertThat(Long.parseLong(pod.sh("own", "cat /proc/1/oom_score_adj"))).isEqualTo(1000 - 1000 * 768 / mebibytes);
    }
}
