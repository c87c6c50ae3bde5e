package io.nodeplane.cri.volume;

import java.time.Instant;
import java.util.Optional;

/** The last measurement of one of a pod's volumes. An inline volume has no claim. */
public record MeasuredVolume(String name, Optional<String> claim, Instant time, VolumeUsage usage) {}
