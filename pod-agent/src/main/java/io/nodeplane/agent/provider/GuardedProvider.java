package io.nodeplane.agent.provider;

import static java.util.Objects.requireNonNull;

import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.task.Job;
import io.nodeplane.provider.ContainerUsage;
import io.nodeplane.provider.LogOptions;
import io.nodeplane.provider.PodProvider;
import io.nodeplane.provider.ProviderNode;
import io.nodeplane.provider.ProviderPod;
import io.nodeplane.provider.Terminal;
import io.nodeplane.provider.Tunnel;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A provider from a jar. Its calls have a time limit, and its answers are copied before the agent reads them. */
final class GuardedProvider implements PodProvider {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    private final String name;
    private final CallGuard guard;
    private final Job.Call<PodProvider> construct;
    private volatile @Nullable PodProvider provider;

    GuardedProvider(String name, ClassLoader loader, Job.Call<PodProvider> construct) {
        this.name = name;
        this.guard = new CallGuard(name, loader, TIMEOUT);
        this.construct = construct;
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public void start(ProviderNode node) throws IOException, InterruptedException {
        if (provider == null) {
            provider = guard.call("its constructor", "start", construct);
        }
        guard.run("start", "start", () -> provider().start(node));
    }

    @Override
    public void ping() throws IOException, InterruptedException {
        guard.run("ping", "ping", () -> provider().ping());
    }

    @Override
    public NodeStatus nodeStatus() throws IOException, InterruptedException {
        return guard.call("nodeStatus", "nodeStatus", () -> Json.copy(provider().nodeStatus(), NodeStatus.class));
    }

    @Override
    public List<String> unsupported(Pod pod) throws IOException, InterruptedException {
        return guard.call(
                "unsupported",
                pod.getMetadata().getUid(),
                () -> List.copyOf(provider().unsupported(Json.copy(pod, Pod.class))));
    }

    @Override
    public void create(ProviderPod pod) throws IOException, InterruptedException {
        guard.run("create", pod.uid(), () -> provider().create(pod));
    }

    @Override
    public void update(ProviderPod pod) throws IOException, InterruptedException {
        guard.run("update", pod.uid(), () -> provider().update(pod));
    }

    @Override
    public void stop(String uid, Duration grace) throws IOException, InterruptedException {
        guard.run("stop", uid, () -> provider().stop(uid, grace));
    }

    @Override
    public void delete(String uid) throws IOException, InterruptedException {
        guard.run("delete", uid, () -> provider().delete(uid));
    }

    @Override
    public List<ObjectMeta> list() throws IOException, InterruptedException {
        return guard.call(
                "list",
                "list",
                () -> provider().list().stream().map(GuardedProvider::checked).toList());
    }

    @Override
    public void logs(String uid, String container, LogOptions options, OutputStream out)
            throws IOException, InterruptedException {
        guard.stream("logs", () -> provider().logs(uid, container, options, out));
    }

    @Override
    public void exec(String uid, String container, List<String> command, Terminal client)
            throws IOException, InterruptedException {
        guard.stream("exec", () -> provider().exec(uid, container, command, client));
    }

    @Override
    public void attach(String uid, String container, Terminal client) throws IOException, InterruptedException {
        guard.stream("attach", () -> provider().attach(uid, container, client));
    }

    @Override
    public void portForward(String uid, Tunnel client) throws IOException, InterruptedException {
        guard.stream("portForward", () -> provider().portForward(uid, client));
    }

    @Override
    public List<ContainerUsage> usage() throws IOException, InterruptedException {
        return guard.call("usage", "usage", () -> List.copyOf(provider().usage()));
    }

    private PodProvider provider() {
        return requireNonNull(provider, "it has not started");
    }

    private static ObjectMeta checked(ObjectMeta pod) {
        requireNonNull(pod.getUid(), "it has listed a pod without a UID");
        return Json.copy(pod, ObjectMeta.class);
    }
}
