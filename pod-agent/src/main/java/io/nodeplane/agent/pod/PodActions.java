package io.nodeplane.agent.pod;

import io.nodeplane.agent.allocation.Allocators;

/** Carries out the steps of any pod. It keeps no state, so all workers share it. */
record PodActions(
        SandboxStarter sandboxes,
        ContainerStarter containers,
        ContainerStopper stopper,
        PodResizer resizer,
        Allocators allocators,
        PodCleaner cleaner) {}
