/** What a pod may learn of itself in its variables, commands and files: the downward API, and {@code $(NAME)}. */
@NullMarked
package io.nodeplane.agent.downward;

import org.jspecify.annotations.NullMarked;
