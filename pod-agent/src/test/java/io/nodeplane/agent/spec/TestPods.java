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

    /** Its UID is its name, and its one container is {@code main}. */
    public static NodePod guaranteed(String name, String cpu, String memory) {
        return named(name, "containers: [%s]".formatted(guaranteedContainer("main", cpu, memory)));
    }

    public static String guaranteedContainer(String name, String cpu, String memory) {
        return "{name: %s, resources: {requests: {cpu: %s, memory: %s}, limits: {cpu: %2$s, memory: %3$s}}}"
                .formatted(name, cpu, memory);
    }

    public static NodePod named(String name, String spec) {
        NodePod pod = pod(spec);
        pod.metadata().setUid(name);
        return pod;
    }

    public static <T> T parse(String yaml, Class<T> type) {
        try {
            return YamlFile.read("the test", yaml.getBytes(UTF_8)).getFirst().bind(type);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
