/** Converts between JSON and fabric8's API classes. */
@NullMarked
package io.nodeplane.agent.json;

import org.jspecify.annotations.NullMarked;
