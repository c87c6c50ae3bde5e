package io.nodeplane.agent.pod;

/** Carries out the steps of any pod. It keeps no state, so all workers share it. */
record PodActions(
        SandboxStarter sandboxes,
        ContainerStarter containers,
        ContainerStopper stopper,
        PodResizer resizer,
        PodCleaner cleaner) {}
