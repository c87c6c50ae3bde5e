/** The agent's side of the provider API: loading a jar, keeping its faults in bounds, and watching its health. */
@NullMarked
package io.nodeplane.agent.provider;

import org.jspecify.annotations.NullMarked;
