/** What the running proxy tells the subcommands, and the routes on which it does. They change nothing. */
@NullMarked
package io.nodeplane.core.status;

import org.jspecify.annotations.NullMarked;
