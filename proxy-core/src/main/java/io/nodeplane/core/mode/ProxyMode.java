package io.nodeplane.core.mode;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.ModeExit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;

/** A way to program the kernel. Creating one touches no kernel. */
public interface ProxyMode {
    /** The families that this host's kernel has. */
    static List<IpFamily> hostFamilies() {
        return Files.exists(Path.of("/proc/net/if_inet6")) ? List.of(IpFamily.values()) : List.of(IpFamily.IPV4);
    }

    /** The value of {@code --proxy-mode}. */
    String name();

    /** Whether the mode drops packets for unused addresses of the Service range, and so needs the ServiceCIDRs. */
    default boolean usesServiceCidrs() {
        return false;
    }

    /** Finds the tools and families that this host offers the mode, and changes nothing. Throws if there are none. */
    Proxier onThisHost() throws IOException;

    /** What a start would write into an empty kernel. {@code own} holds the node's addresses. */
    List<String> render(NodePolicy policy, List<ServicePlan> plans, Set<IpAddress> own) throws IOException;

    /** Removes this mode's state, whether we or kube-proxy wrote it, after another mode has taken over. */
    ModeExit exit(IpFamily family, Proxier successor);

    /** For {@code --cleanup}: the steps that remove all of this mode's state at once. Each is tried, even if another has failed. */
    List<Step> cleanupSteps() throws IOException;

    @FunctionalInterface
    interface Step {
        void run() throws IOException;
    }
}
