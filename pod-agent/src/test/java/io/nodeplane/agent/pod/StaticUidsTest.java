package io.nodeplane.agent.pod;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Pod;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.agent.spec.TestPods;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

class StaticUidsTest {
    private final NodePod fromApi = TestPods.pod("containers: [{name: main}]");
    private final NodePod fromFile = NodePod.of(fromApi.object(), Origin.FILE).formerlyKnownAs("hash");

    @Test
    void aManifestsOwnUidCountsUnlessItsPodRunsUnderTheOlderOne() {
        assertThat(StaticUids.settle(List.of(fromFile), _ -> Optional.empty()))
                .map(NodePod::uid)
                .containsExactly("uid-1");
        assertThat(StaticUids.settle(List.of(fromFile), heldByTheFile("hash")))
                .map(NodePod::uid)
                .containsExactly("hash");
    }

    @Test
    void aCopyOfAnotherPodsManifestDoesNotTakeThatPodOver() {
        assertThat(StaticUids.settle(List.of(fromFile, fromApi), _ -> Optional.empty()))
                .map(NodePod::uid)
                .containsExactly("hash", "uid-1");
    }

    @Test
    void thePodThatRunsKeepsItsUidWhenItsManifestIsCopied() {
        Pod renamed = Json.copy(fromApi.object(), Pod.class);
        renamed.getMetadata().setName("copy");
        NodePod copy = NodePod.of(renamed, Origin.FILE).formerlyKnownAs("other-hash");

        assertThat(StaticUids.settle(List.of(copy, fromFile), heldByTheFile("uid-1")))
                .map(NodePod::uid)
                .containsExactly("other-hash", "uid-1");
    }

    private Function<String, Optional<String>> heldByTheFile(String held) {
        return uid -> Optional.of(fromFile.toString()).filter(_ -> uid.equals(held));
    }
}
