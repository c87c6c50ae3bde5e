package io.nodeplane.core.status;

import io.nodeplane.core.sync.SyncStatus;
import java.time.Instant;
import java.util.List;

/**
 * How the proxy is doing. The field names, here and in the parts, are those of {@code status -o json}.
 *
 * @param source the API server's URL, or the directory of Services
 * @param problems empty if all is well
 * @param warnings the pod agent's troubles that concern single pods
 */
public record Status(
        String version,
        String node,
        String mode,
        String tools,
        String source,
        Instant started,
        List<SyncStatus.Report> families,
        List<String> problems,
        List<String> warnings) {}
