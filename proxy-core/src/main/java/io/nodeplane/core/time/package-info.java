/** When to do something again: deadlines, growing delays, and complaints that must not repeat. */
@NullMarked
package io.nodeplane.core.time;

import org.jspecify.annotations.NullMarked;
