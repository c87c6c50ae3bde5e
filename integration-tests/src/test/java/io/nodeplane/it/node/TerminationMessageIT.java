package io.nodeplane.it.node;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** What a container's status says of its end. */
@NodeTest
class TerminationMessageIT {
    @Test
    void theMessageComesFromTheFileOrElseFromTheEndOfAFailedRunsLog(Scenario lab) {
        LabPod pod = lab.pod("parting", """
                restartPolicy: Never
                containers:
                - name: unprivileged
                  args: [echo -n fertig ✓ >/var/result]
                  terminationMessagePath: /var/result
                  securityContext: {runAsUser: 1234, readOnlyRootFilesystem: true}
                - {name: content, args: [echo chatter], %1$s}
                - {name: both, args: [echo chatter; echo -n reason >/dev/termination-log; exit 1], %1$s}
                - {name: many-lines, args: [seq 200; exit 1], %1$s}
                - {name: long-lines, args: ['seq -s " " 1000 1999; exit 1'], %1$s}
                """.formatted("terminationMessagePolicy: FallbackToLogsOnError"))
                .awaitPhase("Failed");

        assertThat(messageOf(pod, "unprivileged")).isEqualTo("fertig ✓");
        assertThat(messageOf(pod, "content")).isNull();
        assertThat(messageOf(pod, "both")).isEqualTo("reason");
        assertThat(messageOf(pod, "many-lines")).hasLineCount(80).startsWith("121\n");
        assertThat(messageOf(pod, "long-lines")).hasSize(2048).endsWith(" 1999\n");
    }

    @Test
    void aLongMessageLosesItsStartAndThenWhatExceedsItsShareOfThePods(Scenario lab) {
        // Of 6,000 bytes the last 4,096 are read, and four containers share 12 KiB. A euro sign takes three bytes.
        LabPod pod = lab.pod("verbose", """
                restartPolicy: Never
                containers:
                - {name: digits, args: [seq 10000 10999 >/dev/termination-log]}
                - {name: euros, args: ['for i in `seq 1300`; do echo -n €; done >/dev/termination-log']}
                - {name: third, args: ['true']}
                - {name: fourth, args: ['true']}
                """).awaitPhase("Succeeded");

        assertThat(messageOf(pod, "digits")).hasSize(3072).startsWith("317\n10318\n");
        assertThat(messageOf(pod, "euros")).isEqualTo("€".repeat(1024));
    }

    private static String messageOf(LabPod pod, String container) {
        return pod.container(container).getState().getTerminated().getMessage();
    }
}
