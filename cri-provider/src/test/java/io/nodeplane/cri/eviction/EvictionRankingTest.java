package io.nodeplane.cri.eviction;

import static io.nodeplane.agent.spec.TestPods.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.agent.config.EvictionSignal;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.cri.eviction.EvictionRanking.Candidate;
import io.nodeplane.cri.stats.PodStorage;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class EvictionRankingTest {
    private static final String LIMITED = """
            volumes: [{name: cache, emptyDir: {sizeLimit: 1Ki}}]
            containers:
            - {name: a, resources: {limits: {ephemeral-storage: 2Ki}}}
            - {name: b, resources: {limits: {ephemeral-storage: 1Ki}}}
            """;

    @Test
    void theRequestThatProtectsAPodIsThatOfWhatIsShort() {
        Candidate withMemory = candidate(0, "memory: 1000", 500);
        Candidate withDisk = candidate(0, "ephemeral-storage: 1000", 500);
        List<Candidate> both = List.of(withMemory, withDisk);

        assertThat(EvictionRanking.first(both, EvictionSignal.MEMORY)).contains(withDisk);
        assertThat(EvictionRanking.first(both, EvictionSignal.POD_MEMORY)).contains(withDisk);
        assertThat(EvictionRanking.first(both, EvictionSignal.NODE_DISK)).contains(withMemory);
        assertThat(EvictionRanking.first(both, EvictionSignal.IMAGE_DISK)).contains(withMemory);
    }

    @Test
    void usingExactlyTheRequestIsNotExceedingIt() {
        Candidate exact = candidate(0, "memory: 500", 500);
        Candidate over = candidate(1000, "memory: 500", 501);

        assertThat(EvictionRanking.first(List.of(exact, over), EvictionSignal.MEMORY))
                .contains(over);
    }

    @Test
    void ifAllAreWithinTheirRequestsTheLowestPriorityGoesAndThenTheClosestToItsRequest() {
        Candidate important = candidate(10, "memory: 1000", 999);
        Candidate roomy = candidate(-1, "memory: 9000", 5000);
        Candidate tight = candidate(-1, "memory: 1000", 900);

        assertThat(EvictionRanking.first(List.of(important, roomy, tight), EvictionSignal.MEMORY))
                .contains(tight);
    }

    @ParameterizedTest
    @EnumSource(names = {"PIDS", "NODE_INODES", "IMAGE_INODES"})
    void whatCannotBeRequestedGoesByPriorityAndThenByUsage(EvictionSignal signal) {
        Candidate important = candidate(10, "", 9000);
        Candidate small = candidate(0, "", 5);
        Candidate large = candidate(0, "memory: 1Gi", 50);

        assertThat(EvictionRanking.first(List.of(important, small, large), signal))
                .contains(large);
    }

    @Test
    void criticalAndStaticPodsStayEvenIfNothingElseIsLeft() {
        Candidate critical = candidate(2_000_000_000, "", 9000);
        Candidate fromAFile = new Candidate(NodePod.of(pod(LIMITED).object(), Origin.FILE), 9000);
        Candidate almostCritical = candidate(1_999_999_999, "memory: 1000", 1);

        assertThat(EvictionRanking.first(List.of(critical, fromAFile), EvictionSignal.MEMORY))
                .isEmpty();
        assertThat(EvictionRanking.first(List.of(critical, fromAFile, almostCritical), EvictionSignal.MEMORY))
                .contains(almostCritical);
        assertThat(EvictionRanking.hasStorageLimit(fromAFile.pod())).isFalse();
    }

    @Test
    void onlyPodsWithAStorageLimitNeedMeasuring() {
        assertThat(EvictionRanking.hasStorageLimit(pod(LIMITED))).isTrue();
        assertThat(EvictionRanking.hasStorageLimit(pod("volumes: [{name: v, emptyDir: {sizeLimit: 1Ki}}]")))
                .isTrue();
        assertThat(EvictionRanking.hasStorageLimit(pod("volumes: [{name: v, emptyDir: {}}]")))
                .isFalse();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            1024 | 1024 | 1024 |
            1025 | 0    | 0    | Usage of EmptyDir volume "cache" exceeds the limit "1Ki".
            1024 | 1024 | 1025 | Pod ephemeral local storage usage exceeds the total limit of containers 3Ki.
            0    | 1024 | 1025 | Container a exceeded its local ephemeral storage limit "2Ki".
            """)
    void aPodOverALimitOfItsOwnIsToldWhich(long cache, long logs, long layer, String message) {
        PodStorage storage = new PodStorage(
                Map.of("cache", new Directories.Size(cache, 1)),
                Map.of("a", new Directories.Size(logs, 1)),
                Map.of("a", new Directories.Size(layer, 1)),
                Directories.Size.NOTHING);

        assertThat(EvictionRanking.overItsLimit(pod(LIMITED), storage).map(String::strip))
                .isEqualTo(Optional.ofNullable(message));
    }

    private static Candidate candidate(int priority, String requests, long usage) {
        return new Candidate(
                pod("{priority: %d, containers: [{name: a, resources: {requests: {%s}}}]}"
                        .formatted(priority, requests)),
                usage);
    }
}
