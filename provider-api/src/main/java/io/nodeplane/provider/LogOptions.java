package io.nodeplane.provider;

import java.time.Instant;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * What {@code kubectl logs} asks for.
 *
 * @param previous the log of the container's run before this one
 * @param follow go on until the container ends, and flush after each write
 * @param timestamps begin each line with its time in RFC 3339, and a space
 * @param since leave out older lines
 * @param tailLines only this many of the last lines
 * @param limitBytes write no more than this
 */
public record LogOptions(
        boolean previous,
        boolean follow,
        boolean timestamps,
        Optional<Instant> since,
        OptionalLong tailLines,
        OptionalLong limitBytes) {}
