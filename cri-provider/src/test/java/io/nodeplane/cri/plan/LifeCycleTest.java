package io.nodeplane.cri.plan;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.spec.TestPods;
import io.nodeplane.agent.status.StatusMerge;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class LifeCycleTest {
    private static final String WITH_INIT = """
            initContainers: [{name: side, image: i, restartPolicy: Always}, {name: init, image: i}]
            containers: [{name: main, image: i}]
            """;

    @Test
    void backOffDoublesToFiveMinutesAndALongRunResetsIt() {
        Story story = new Story("containers: [{name: main, image: i}]");
        story.settle();
        List<Long> pauses = new ArrayList<>();

        for (int crash = 0; crash < 9; crash++) {
            story.now = story.now.plusSeconds(crash == 8 ? 601 : 1);
            story.exit("main", 1);
            Instant exited = story.now;
            while (story.settle().isEmpty()) {
                assertThat(story.container("main").getState().getWaiting().getReason())
                        .isEqualTo("CrashLoopBackOff");
                story.now = story.now.plusSeconds(1);
            }
            pauses.add(Duration.between(exited, story.now).toSeconds());
        }

        assertThat(pauses).containsExactly(0L, 10L, 20L, 40L, 80L, 160L, 300L, 300L, 0L);
        assertThat(story.container("main").getRestartCount()).isEqualTo(9);
        assertThat(story.view().state().attempts()).hasSize(2);
    }

    @Test
    void aNewSandboxIsInitialisedAgainWithoutBackOff() {
        Story story = new Story(WITH_INIT);
        assertThat(story.settle()).containsExactly("sandbox", "side", "init");
        story.exit("init", 0);
        assertThat(story.settle()).containsExactly("main");
        story.report(false);

        story.loseSandbox();
        assertThat(story.settle()).as("it is too young to be replaced").isEmpty();
        story.now = story.now.plusSeconds(5);

        assertThat(story.settle()).containsExactly("sandbox", "side", "init");
        assertThat(story.report(false).getPhase()).isEqualTo("Running");
        story.exit("init", 0);
        assertThat(story.settle()).containsExactly("main");
    }

    @Test
    void aSidecarThatDiesLaterRestartsAlone() {
        Story story = new Story(WITH_INIT);
        story.settle();
        story.exit("init", 0);
        story.settle();

        story.exit("side", 0);

        assertThat(story.settle()).containsExactly("side");
    }

    @Test
    void aPodThatNeverRestartsIsNotRunAgainWhenTheRuntimeForgetsIt() {
        Story story = new Story("{restartPolicy: Never, containers: [{name: main, image: i}]}");
        story.settle();
        story.report(false);

        story.forgetContainers();

        assertThat(story.settle()).isEmpty();
        assertThat(story.container("main").getState().getTerminated().getReason())
                .isEqualTo("ContainerStatusUnknown");
        assertThat(story.report(true).getPhase()).isEqualTo("Failed");
    }

    @Test
    void aForgottenContainerKeepsItsRestartCount() {
        Story story = new Story("containers: [{name: main, image: i}]");
        story.settle();
        story.report(false);

        story.forgetContainers();

        assertThat(story.settle()).containsExactly("main");
        assertThat(story.container("main").getRestartCount()).isEqualTo(1);
    }

    @Test
    void aCleanExitAfterAFailedProbeIsNeverReportedAsFinal() {
        Story story = new Story("{restartPolicy: OnFailure, containers: [{name: main, image: i}]}");
        story.settle();

        story.notes.put("main", ContainerNotes.NONE.condemn("main0"));
        story.exit("main", 0);

        assertThat(story.container("main").getState().getTerminated()).isNull();
        assertThat(story.settle()).containsExactly("main");
    }

    @Test
    void whatAFailedInitContainerKeptFromStartingHasNoExitCode() {
        Story story = new Story("restartPolicy: Never\n" + WITH_INIT);
        story.settle();

        story.exit("init", 3);

        PodStatus status = story.report(true);
        assertThat(status.getPhase()).isEqualTo("Failed");
        assertThat(status.getContainerStatuses()
                        .getFirst()
                        .getState()
                        .getWaiting()
                        .getReason())
                .isEqualTo("PodInitializing");
    }

    @Test
    void thePhaseIsTerminalOnlyOnceThePodIsReleased() {
        Story story = new Story("{restartPolicy: OnFailure, containers: [{name: main, image: i}]}");
        story.settle();
        story.exit("main", 0);

        assertThat(story.report(false).getPhase()).isEqualTo("Running");
        assertThat(story.report(true).getPhase()).isEqualTo("Succeeded");
    }

    @Test
    void readinessOutlivesTheVerdictsButNotTheContainer() {
        Story story = new Story("containers: [{name: main, image: i, readinessProbe: {}}]");
        story.settle();
        assertThat(story.container("main").getReady()).isFalse();
        story.verdicts.put("main0", new ProbeResults(Optional.empty(), Optional.empty(), Optional.of(true)));
        assertThat(story.container("main").getReady()).isTrue();

        story.verdicts.clear();
        assertThat(story.container("main").getReady()).isTrue();

        story.exit("main", 1);
        story.settle();
        assertThat(story.container("main").getReady()).isFalse();
    }

    @Test
    void aMergeKeepsOthersConditionsAndRepairsOurs() {
        Story story = new Story("containers: [{name: main, image: i}]");
        story.settle();
        PodStatus theirs = TestPods.parse("""
                phase: Running
                conditions:
                - {type: Ready, status: 'False', lastTransitionTime: '2026-01-01T01:00:00Z'}
                - {type: example.test/gate, status: 'True'}
                - {type: PodResizePending, status: 'True'}
                """, PodStatus.class);

        PodStatus merged = StatusMerge.over(theirs, story.report(false), Instant.parse("2026-01-01T02:00:00Z"));

        assertThat(merged.getConditions())
                .extracting(PodCondition::getType)
                .contains("example.test/gate")
                .doesNotContain("PodResizePending");
        assertThat(merged.getConditions())
                .filteredOn(condition -> condition.getType().equals("Ready"))
                .singleElement()
                .extracting(PodCondition::getStatus, PodCondition::getLastTransitionTime)
                .containsExactly("True", "2026-01-01T02:00:00Z");
    }
}
