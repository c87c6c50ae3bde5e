package io.nodeplane.agent.spec;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.nodeplane.document.YamlFile;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Pods for unit tests, from the YAML of a spec. */
public final class TestPods {
    private TestPods() {}

    public static NodePod pod(String spec) {
        Pod pod = NodePod.orphan("uid-1", "shop", "web").object();
        pod.setSpec(parse(spec, PodSpec.class));
        return NodePod.of(pod, Origin.API);
    }

    public static <T> T parse(String yaml, Class<T> type) {
        try {
            return YamlFile.read("the test", yaml.getBytes(UTF_8)).getFirst().bind(type);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
