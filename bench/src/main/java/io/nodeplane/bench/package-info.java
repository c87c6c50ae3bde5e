/** JMH benchmarks of decoding, planning and syncing, and the cluster that every benchmark uses. */
@NullMarked
package io.nodeplane.bench;

import org.jspecify.annotations.NullMarked;
