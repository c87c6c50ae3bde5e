package io.nodeplane.it.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.provider.PodProvider;
import io.nodeplane.provider.ProviderException;
import io.nodeplane.provider.ProviderNode;
import io.nodeplane.provider.ProviderPod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;

/** A provider for a jar, which fails as each pod's name says. Its ping fails while its folder has a file {@code down}. */
public final class FaultyProvider implements PodProvider {
    private final Map<String, ProviderPod> pods = new ConcurrentHashMap<>();
    private volatile Path folder = Path.of("");

    @Override
    public String name() {
        return "faulty";
    }

    @Override
    public void start(ProviderNode node) throws IOException {
        folder = Files.createDirectories(node.folder());
    }

    @Override
    public void ping() throws ProviderException {
        if (Files.exists(folder.resolve("down"))) {
            throw ProviderException.unavailable("the cloud is down");
        }
    }

    @Override
    public void create(ProviderPod pod) throws IOException, InterruptedException {
        switch (pod.pod().getMetadata().getName()) {
            case "throws" -> throw new StackOverflowError("a bug");
            case "hangs" -> new Semaphore(0).acquireUninterruptibly();
            case "rejected" -> throw ProviderException.rejected("over quota");
            default -> update(pod);
        }
    }

    /** Puts the file {@code word} of the volume {@code config}, if there is one, into the pod's message. */
    @Override
    public void update(ProviderPod pod) throws IOException, InterruptedException {
        pods.put(pod.uid(), pod);
        PodStatus status = new PodStatus();
        status.setPhase("Running");
        if (pod.pod().getSpec().getVolumes().stream()
                .anyMatch(volume -> volume.getName().equals("config"))) {
            status.setMessage(new String(pod.files("config").get("word"), UTF_8));
        }
        pod.report(status);
    }

    /** Never reports the end. */
    @Override
    public void stop(String uid, Duration grace) {}

    @Override
    public void delete(String uid) {
        pods.remove(uid);
    }

    @Override
    public List<ObjectMeta> list() {
        return pods.values().stream().map(pod -> pod.pod().getMetadata()).toList();
    }
}
