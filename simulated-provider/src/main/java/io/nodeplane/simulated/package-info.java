/** A pod provider that runs nothing, and reports what each pod's annotations say. It uses only the provider API. */
@NullMarked
package io.nodeplane.simulated;

import org.jspecify.annotations.NullMarked;
