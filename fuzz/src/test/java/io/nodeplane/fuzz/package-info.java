/**
 * The Jazzer targets that {@code scripts/fuzz} runs, one JVM each. The properties that they check stand in the packages
 * of their parsers, which are not public.
 */
@NullMarked
package io.nodeplane.fuzz;

import org.jspecify.annotations.NullMarked;
