/** The two pages of statistics, as the kubelet writes them. */
@NullMarked
package io.nodeplane.agent.summary;

import org.jspecify.annotations.NullMarked;
