package io.nodeplane.agent.volume;

import java.nio.file.Path;

/**
 * A volume that is ready on the host.
 *
 * @param ours whether the agent made it for this pod, and so may have it relabelled for SELinux
 */
public record MountedVolume(Path path, boolean readOnly, boolean ours) {}
