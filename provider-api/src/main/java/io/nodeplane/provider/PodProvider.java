package io.nodeplane.provider;

import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;

/**
 * Runs the pods of one Node. The agent does the rest: it registers the Node, admits pods, writes their status, and
 * authenticates {@code kubectl logs} and {@code exec}.
 *
 * <p>A pod goes through {@link #create}, any number of {@link #update}s, {@link #stop} and {@link #delete}. Pods are
 * named by UID, as a name can pass to another pod. Those four calls come one at a time for one pod, and side by side
 * for different pods. Each may be repeated, so it must do no harm the second time.
 *
 * <p>A call that does not serve a stream is interrupted after 30 seconds. Begin slow work on a thread of your own, and
 * {@linkplain ProviderPod#report report} how it goes. Throw a {@link ProviderException} to say what kind of failure it
 * is; anything else counts as one that will pass.
 */
public interface PodProvider {
    /** The value of {@code --pod-provider} that chooses this provider: lower-case letters, digits and dashes. */
    String name();

    /** Called first, and again for as long as it throws. */
    void start(ProviderNode node) throws IOException, InterruptedException;

    /** Called every ten seconds. While it throws, the Node is NotReady, with the exception's message as the cause. */
    default void ping() throws IOException, InterruptedException {}

    /**
     * What the provider has to say of the Node: {@code capacity}, {@code allocatable}, {@code conditions}, {@code
     * addresses}, {@code images} or {@code nodeInfo}. What it leaves out is taken from the agent's own machine. It is
     * asked with each ping, and after {@link ProviderNode#changed}.
     */
    default NodeStatus nodeStatus() throws IOException, InterruptedException {
        return new NodeStatus();
    }

    /**
     * The fields of the pod that this provider cannot honour, such as {@code spec.initContainers}. If there are any,
     * the pod stays Pending and names them.
     */
    default List<String> unsupported(Pod pod) throws IOException, InterruptedException {
        return List.of();
    }

    /**
     * Begins to run the pod. After a restart of the agent it is called again for each pod: a provider that has the UID
     * already must start nothing new, and must report to this handle from now on. Such a pod may have ended, or be
     * marked for deletion; {@link #stop} then follows.
     */
    void create(ProviderPod pod) throws IOException, InterruptedException;

    /** The pod's spec, labels or annotations have changed, or the files of one of its volumes may have. */
    void update(ProviderPod pod) throws IOException, InterruptedException;

    /**
     * Begins to stop the pod's containers, and kills those that outlast the grace period. Once none runs, the provider
     * reports the phase {@code Succeeded} or {@code Failed}. Logs should stay until {@link #delete}. A second call may
     * shorten the grace period.
     */
    void stop(String uid, Duration grace) throws IOException, InterruptedException;

    /** Ends whatever of the pod still runs, and forgets it. When this returns, {@link #list} no longer has it. */
    void delete(String uid) throws IOException, InterruptedException;

    /**
     * The metadata of each pod that the provider holds anything of, from an earlier process too. Only the UID is
     * required. The agent deletes those that no source has, so throw if you could not ask.
     */
    List<ObjectMeta> list() throws IOException, InterruptedException;

    /** Writes a container's log, for {@code kubectl logs}. The thread is interrupted if the client goes. */
    default void logs(String uid, String container, LogOptions options, OutputStream out)
            throws IOException, InterruptedException {
        throw lacks("logs");
    }

    /** Runs a command in a container, for {@code kubectl exec} and {@code cp}. */
    default void exec(String uid, String container, List<String> command, Terminal client)
            throws IOException, InterruptedException {
        throw lacks("exec");
    }

    /** Joins a container's own process, for {@code kubectl attach}. */
    default void attach(String uid, String container, Terminal client) throws IOException, InterruptedException {
        throw lacks("attach");
    }

    /** Carries connections to the pod's ports, for {@code kubectl port-forward}. */
    default void portForward(String uid, Tunnel client) throws IOException, InterruptedException {
        throw lacks("port-forward");
    }

    /** What each running container uses, for {@code kubectl top} and autoscalers. */
    default List<ContainerUsage> usage() throws IOException, InterruptedException {
        throw lacks("statistics");
    }

    private ProviderException lacks(String feature) {
        return ProviderException.unsupported("the pod provider " + name() + " does not support " + feature);
    }
}
