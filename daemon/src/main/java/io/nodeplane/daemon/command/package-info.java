/** The subcommands: their arguments, their text, and their exit statuses. Each runs in a process of its own. */
@NullMarked
package io.nodeplane.daemon.command;

import org.jspecify.annotations.NullMarked;
