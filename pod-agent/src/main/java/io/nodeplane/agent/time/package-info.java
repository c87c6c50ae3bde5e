/** Times as the API writes them, and the shorter or longer of two durations. */
@NullMarked
package io.nodeplane.agent.time;

import org.jspecify.annotations.NullMarked;
