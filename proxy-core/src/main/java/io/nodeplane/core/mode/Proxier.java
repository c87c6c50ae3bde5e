package io.nodeplane.core.mode;

import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.sync.Dataplane;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/** A {@link ProxyMode} on this host. */
public interface Proxier {
    /**
     * A sysctl that the mode needs.
     *
     * @param setByBackend whether it is safe only once the rules are in, and so is not set before the first sync
     */
    record KernelSetting(String name, int value, boolean setByBackend) {}

    Set<IpFamily> families();

    /** The tools that this mode programs the kernel with, for {@code status}, as in "nft tools" or "no tools". */
    String tools();

    List<KernelSetting> kernelSettings();

    /** Whether all clients of a frontend share one list of endpoints. */
    boolean hasOneRoutePerFrontend();

    /** Throws if the kernel cannot run this mode. The check leaves no state behind. */
    default void requireKernelSupport() throws IOException {}

    /**
     * For {@code doctor}: reports problems with the tools, and with rules that other programs have written with them.
     */
    void checkTools(Check check);

    /** For {@code doctor}: the kernel modules that are missing. */
    void checkModules(Check check);

    /** Makes the mode's other settings, once its sysctls are in. */
    default void prepare() {}

    Dataplane dataplane(IpFamily family, ProxyEvents events);

    /** Whether a proxy's rules are in the kernel, from an earlier run. */
    boolean rulesExist();

    /** Whether kube-proxy has written over our rules. */
    boolean kubeProxyHasWritten();

    /** Takes our rules away for a kube-proxy in another mode. It would not replace them, and they would go stale. */
    void removeRules(IpFamily family) throws IOException;

    /** The process is ending, and the next proxy may be kube-proxy. Any thread may call it, and syncs may block from then on. */
    default void prepareForKubeProxy() {}

    /** Maintains the rules that other programs expect from the kubelet, until interrupted. Only for the pod agent. */
    default void keepKubeletRules() throws InterruptedException {}
}
