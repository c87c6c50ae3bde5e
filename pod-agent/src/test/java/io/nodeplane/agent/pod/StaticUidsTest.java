package io.nodeplane.agent.pod;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.agent.spec.TestPods;
import java.util.List;
import org.junit.jupiter.api.Test;

class StaticUidsTest {
    private final NodePod fromApi = TestPods.pod("containers: [{name: main}]");
    private final NodePod fromFile = NodePod.of(fromApi.object(), Origin.FILE).formerlyKnownAs("hash");

    @Test
    void aManifestsOwnUidCountsUnlessItsPodRunsUnderTheOlderOne() {
        assertThat(StaticUids.settle(List.of(fromFile), _ -> false))
                .map(NodePod::uid)
                .containsExactly("uid-1");
        assertThat(StaticUids.settle(List.of(fromFile), "hash"::equals))
                .map(NodePod::uid)
                .containsExactly("hash");
    }

    @Test
    void aCopyOfAnotherPodsManifestDoesNotTakeThatPodOver() {
        assertThat(StaticUids.settle(List.of(fromFile, fromApi), _ -> false))
                .map(NodePod::uid)
                .containsExactly("hash", "uid-1");
    }
}
