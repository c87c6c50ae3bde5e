package io.nodeplane.provider;

import java.time.Duration;

/**
 * What one running container uses.
 *
 * @param cpuTime since the container started
 * @param workingSetBytes the memory that it could not give back
 */
public record ContainerUsage(String podUid, String container, Duration cpuTime, long workingSetBytes) {}
