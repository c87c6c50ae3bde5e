package io.nodeplane.cri.log;

import java.time.Instant;
import java.util.OptionalLong;

/**
 * What {@code kubectl logs} asks for.
 *
 * @param tail how many of the last records, or empty for all
 */
public record LogQuery(boolean timestamps, Instant since, OptionalLong tail, long mostBytes) {}
