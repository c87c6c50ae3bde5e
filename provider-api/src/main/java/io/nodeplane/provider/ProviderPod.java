package io.nodeplane.provider;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** A provider's handle on one pod. It stays current until the pod is deleted, and any thread may use it. */
public interface ProviderPod {
    String uid();

    /** A copy of the pod as it is now. After a restart of the agent, its status is the last one that the API got. */
    Pod pod();

    /**
     * A copy of one container in which every variable has a plain value, and {@code $(NAME)} in the command and its
     * arguments is filled in. Call it when the container is about to start, once the pod has its addresses.
     *
     * @throws IOException if a ConfigMap, a Secret or one of their keys is missing. It may yet come.
     */
    Container resolve(String container, List<String> podIps) throws IOException, InterruptedException;

    /**
     * The current files of a {@code configMap}, {@code secret}, {@code downwardAPI} or {@code projected} volume, by
     * relative path. {@link PodProvider#update} is called when they may have changed, or a token among them is due for
     * renewal.
     */
    Map<String, byte[]> files(String volume) throws IOException, InterruptedException;

    /**
     * Tells the agent the pod's phase, its addresses and its containers' statuses, and returns at once. The agent adds
     * the usual conditions, the host's addresses, the start time and the QoS class. A terminal phase is final.
     */
    void report(PodStatus status);
}
