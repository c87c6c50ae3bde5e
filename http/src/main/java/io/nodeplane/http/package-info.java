/** An HTTP server on Netty whose ports share one thread, and a limit on clients. It knows no route. */
@NullMarked
package io.nodeplane.http;

import org.jspecify.annotations.NullMarked;
