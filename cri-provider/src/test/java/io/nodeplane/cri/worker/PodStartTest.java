package io.nodeplane.cri.worker;

import static io.nodeplane.cri.worker.ModelNode.START;
import static io.nodeplane.cri.worker.ModelNode.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.cri.runtime.PodState;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A worker starts a pod from nothing. */
class PodStartTest {
    private static final String TWO = "containers: [{name: a, image: 'a:1'}, {name: b, image: 'b:1'}]";
    private static final String WITH_INIT = """
            initContainers: [{name: first, image: 'a:1'}, {name: second, image: 'a:1'}]
            containers: [{name: main, image: 'a:1'}]
            """;

    private ModelNode node;

    @BeforeEach
    void boot(@TempDir Path folder) throws IOException {
        node = new ModelNode(folder);
    }

    @AfterEach
    void nothingStaysOfThePod() throws InterruptedException {
        node.stop();
        assertThat(node.runtime.state()).isEqualTo(PodState.NOTHING);
    }

    @Test
    void containersStartInTheOrderOfTheSpecWithTheKubeletsEvents() {
        node.run(TWO);

        node.awaitState("b", "Running");
        assertThat(node.status().getPhase()).isEqualTo("Running");
        assertThat(node.status().getPodIP()).isEqualTo("10.0.0.1");
        eventually(() -> assertThat(node.events())
                .containsSubsequence(
                        "Pulling: Pulling image \"a:1\"",
                        "Created: Created container: a",
                        "Started: Started container a",
                        "Pulling: Pulling image \"b:1\"",
                        "Created: Created container: b",
                        "Started: Started container b"));
    }

    @Test
    void aSandboxThatFailsIsReportedAndTriedAgain() {
        node.runtime.failures.put("sandbox", "no addresses left");
        node.run(TWO);

        eventually(() -> assertThat(node.events())
                .contains("FailedCreatePodSandBox: Failed to create pod sandbox: no addresses left"));
        node.awaitState("a", "ContainerCreating");
        assertThat(node.status().getPhase()).isEqualTo("Pending");

        node.runtime.failures.clear();
        eventually(() -> {
            node.pass(1);
            assertThat(node.runtime.started).containsExactly("a", "b");
        });
    }

    @Test
    void aFailedPullBacksOffTwiceAsLongEachTimeAndHoldsUpNoSibling() {
        node.images.missing.add("a:1");
        node.run(TWO);
        node.awaitState("b", "Running");

        for (int backOff : List.of(10, 20, 40)) {
            node.awaitState("a", "ErrImagePull");
            node.pass(backOff - 1);
            node.awaitState("a", "ImagePullBackOff");
            node.pass(1);
        }
        node.awaitState("a", "ErrImagePull");
        assertThat(node.images.failedPulls)
                .containsExactly(START, START.plusSeconds(10), START.plusSeconds(30), START.plusSeconds(70));
        assertThat(node.events())
                .contains(
                        "Failed: Failed to pull image \"a:1\": a:1: not found",
                        "Failed: Error: ErrImagePull",
                        "BackOff: Back-off pulling image \"a:1\"");

        node.images.missing.clear();
        node.pass(80);
        node.awaitState("a", "Running");
        assertThat(node.statusOf("a").getRestartCount()).isZero();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            image: a, imagePullPolicy: Never                | ErrImageNeverPull
            image: Not An Image                             | InvalidImageName
            image: a, securityContext: {runAsNonRoot: true} | CreateContainerConfigError
            """)
    void aContainerThatCannotBeMadeAsWrittenWaitsAndHoldsUpNoSibling(String fields, String reason) {
        node.run("containers: [{name: a, " + fields + "}, {name: b, image: b}]");

        node.awaitState("a", reason);
        node.awaitState("b", "Running");
        assertThat(node.status().getPhase()).isEqualTo("Pending");
    }

    @Test
    void aCreateErrorIsTheWaitingReasonUntilARetrySucceeds() {
        node.runtime.failures.put("create a", "disk full");
        node.run(TWO);

        node.awaitState("a", "CreateContainerError");
        node.awaitState("b", "Running");
        assertThat(node.statusOf("a").getState().getWaiting().getMessage()).isEqualTo("disk full");
        assertThat(node.events()).contains("Failed: Error: disk full");

        node.runtime.failures.clear();
        node.pass(10);
        node.awaitState("a", "Running");
        assertThat(node.statusOf("a").getRestartCount()).isZero();
    }

    @Test
    void aStartErrorCountsAsARunAndHoldsUpNoSibling() {
        node.runtime.failures.put("start a", "no such executable");
        node.run(TWO);

        node.awaitState("a", "RunContainerError");
        node.awaitState("b", "Running");
        assertThat(node.statusOf("a").getLastState().getTerminated().getExitCode())
                .isEqualTo(128);

        node.runtime.failures.clear();
        node.pass(10);
        node.awaitState("a", "Running");
        assertThat(node.statusOf("a").getRestartCount()).isOne();
    }

    @Test
    void aFailedPostStartHookStopsItsContainerAlone() {
        node.run("""
                containers:
                - {name: a, image: a, lifecycle: {postStart: {exec: {command: ['false']}}}}
                - {name: b, image: b, lifecycle: {postStart: {exec: {command: ['true']}}}}
                """);

        node.awaitState("b", "Running");
        node.awaitState("a", "PostStartHookError");
        assertThat(node.runtime.state().running("a")).isEmpty();
        assertThat(node.runtime.started).containsExactly("a", "b");
        assertThat(node.events()).anyMatch(event -> event.startsWith("FailedPostStartHook: "));
    }

    @Test
    void initContainersRunOneAtATimeAndInOrder() {
        node.run(WITH_INIT);

        node.awaitState("first", "Running");
        node.awaitState("second", "PodInitializing");
        node.exit("first", 0);

        node.awaitState("second", "Running");
        node.awaitState("main", "PodInitializing");
        assertThat(node.status().getPhase()).isEqualTo("Pending");
        node.exit("second", 0);

        node.awaitState("main", "Running");
        assertThat(node.runtime.started).containsExactly("first", "second", "main");
    }

    @Test
    void aFailedInitContainerRunsAgainBeforeTheNext() {
        node.run(WITH_INIT);
        node.awaitState("first", "Running");

        node.exit("first", 1);
        node.pass(10);

        eventually(() -> assertThat(node.runtime.started).containsExactly("first", "first"));
        node.exit("first", 0);
        node.awaitState("second", "Running");
    }

    @Test
    void aFailedInitContainerFailsAPodThatNeverRestarts() {
        node.run(WITH_INIT + "restartPolicy: Never");
        node.awaitState("first", "Running");

        node.exit("first", 1);

        eventually(() -> assertThat(node.status().getPhase()).isEqualTo("Failed"));
        assertThat(node.runtime.started).containsExactly("first");
    }

    @Test
    void aSidecarNeedOnlyStartForTheNextToFollow() {
        node.run("""
                initContainers: [{name: sidecar, image: a, restartPolicy: Always}]
                containers: [{name: main, image: a}]
                """);

        node.awaitState("main", "Running");
        node.awaitState("sidecar", "Running");
        assertThat(node.runtime.started).containsExactly("sidecar", "main");
    }
}
