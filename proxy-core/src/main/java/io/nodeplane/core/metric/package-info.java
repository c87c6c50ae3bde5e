/** The one way in which the proxy's modules make their metrics. */
@NullMarked
package io.nodeplane.core.metric;

import org.jspecify.annotations.NullMarked;
