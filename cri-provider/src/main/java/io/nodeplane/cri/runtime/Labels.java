package io.nodeplane.cri.runtime;

/** What is written on sandboxes and containers. The kubelet's names are used, so that each adopts the other's pods. */
public final class Labels {
    public static final String POD_NAME = "io.kubernetes.pod.name";
    public static final String POD_NAMESPACE = "io.kubernetes.pod.namespace";
    public static final String POD_UID = "io.kubernetes.pod.uid";
    public static final String CONTAINER_NAME = "io.kubernetes.container.name";

    // Annotations.
    public static final String HASH = "io.kubernetes.container.hash";
    public static final String RESTART_COUNT = "io.kubernetes.container.restartCount";
    public static final String MESSAGE_PATH = "io.kubernetes.container.terminationMessagePath";
    public static final String MESSAGE_POLICY = "io.kubernetes.container.terminationMessagePolicy";
    public static final String PRE_STOP = "io.kubernetes.container.preStopHandler";
    public static final String PORTS = "io.kubernetes.container.ports";
    public static final String GRACE = "io.kubernetes.pod.terminationGracePeriod";

    /** How many short-lived attempts came before this one, so that a restarted agent keeps its back-off. */
    public static final String CRASHES = "nodeplane.io/crashes";

    private Labels() {}
}
