/**
 * What {@code scripts/soak} runs: one proxy process under seeded churn, live clients and one fault after another.
 *
 * <p>The seed fixes the order of the changes and the order of the faults, but not how the two interleave.
 */
@NullMarked
package io.nodeplane.lab.soak;

import org.jspecify.annotations.NullMarked;
