package io.nodeplane.provider;

import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Path;
import java.util.List;

/** The Node whose pods a provider runs. Any thread may call its methods, and none of them blocks. */
public interface ProviderNode {
    String name();

    /** A folder that is this Node's provider's alone, and outlives the process. It may not exist yet. */
    Path folder();

    /** The Node's addresses, one of each family and the primary first. */
    List<String> addresses();

    /** The ranges that the cluster has set aside for this Node's pods. Empty until it has, and in some clusters for ever. */
    List<String> podCidrs();

    /** Copies of the pods that the API has bound to this Node, with the status that it has of them. */
    List<Pod> pods();

    /** Has the agent call {@link PodProvider#ping} and {@link PodProvider#nodeStatus} now. */
    void changed();
}
