package io.nodeplane.agent.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.document.Document;
import io.nodeplane.document.DocumentException;
import java.util.List;

public final class PodFileProperties {
    private PodFileProperties() {}

    /** Names become paths. */
    public static void read(List<Document> documents) throws DocumentException {
        for (NodePod pod : new StaticManifest("a", Origin.FILE, List.of()).read(documents, _ -> {})) {
            assertThat(pod.namespace() + pod.name() + pod.uid()).matches("[a-z\\d.-]+");
            assertThat(pod.containers())
                    .isNotEmpty()
                    .allMatch(podContainer -> podContainer.name().matches("[a-z\\d-]+"));
        }
    }
}
