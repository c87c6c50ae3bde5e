package io.nodeplane.bench.compare;

import io.nodeplane.bench.Workload;

/** Where a trial changes endpoints. */
interface Slices {
    /** The write that gives a Service these pods, made ready so that only the request is timed. */
    Runnable replacement(Workload.Pods pods);
}
