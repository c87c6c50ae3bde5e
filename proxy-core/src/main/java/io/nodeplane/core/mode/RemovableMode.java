package io.nodeplane.core.mode;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.sync.ModeExit;
import java.io.IOException;
import java.util.List;

/** A way to program the kernel whose state we can remove, whether we or kube-proxy wrote it. */
public interface RemovableMode {
    /** The value of {@code --proxy-mode}. */
    String name();

    /** Removes this mode's state step by step, after another mode has taken over. */
    ModeExit exit(IpFamily family);

    /**
     * For {@code --cleanup}: the steps that remove all of this mode's state at once. Each is tried, even if another has
     * failed.
     */
    List<Step> cleanupSteps() throws IOException;

    @FunctionalInterface
    interface Step {
        void run() throws IOException;
    }
}
