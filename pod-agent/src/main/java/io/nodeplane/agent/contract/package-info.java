/** Checks that a provider keeps the promises of the provider API. */
@NullMarked
package io.nodeplane.agent.contract;

import org.jspecify.annotations.NullMarked;
