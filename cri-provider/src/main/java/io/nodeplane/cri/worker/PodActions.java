package io.nodeplane.cri.worker;

import io.nodeplane.cri.allocation.Allocators;

/** Carries out the steps of any pod. It keeps no state, so all workers share it. */
record PodActions(
        SandboxStarter sandboxes,
        ContainerStarter containers,
        ContainerStopper stopper,
        PodResizer resizer,
        Allocators allocators,
        PodCleaner cleaner) {}
