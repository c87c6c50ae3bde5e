/** What a pod asks for, read from its API object. Everything here is pure, and never changes the object. */
@NullMarked
package io.nodeplane.agent.spec;

import org.jspecify.annotations.NullMarked;
