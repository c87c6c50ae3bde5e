/**
 * Everything about Services that needs no kernel.
 *
 * <p>A change travels through the packages in this order: {@code source} turns an API object into a record of
 * {@code cluster}, {@code sync} finds the Services it touches, {@code plan} decides what their packets do, and a
 * backend from another module writes the result.
 */
@NullMarked
package io.nodeplane.core;

import org.jspecify.annotations.NullMarked;
