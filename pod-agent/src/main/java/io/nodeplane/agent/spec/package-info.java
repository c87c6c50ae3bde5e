/**
 * What a pod asks for, read from its API object, and the JSON of all API objects. Everything here is pure, and, but
 * for {@link UnknownFields}, never changes an object that it is given.
 */
@NullMarked
package io.nodeplane.agent.spec;

import io.nodeplane.agent.json.UnknownFields;
import org.jspecify.annotations.NullMarked;
