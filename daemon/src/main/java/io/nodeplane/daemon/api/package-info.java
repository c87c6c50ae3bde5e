/** The connection to the API server: credentials, TLS, request metrics, and noticing a watch that has gone silent. */
@NullMarked
package io.nodeplane.daemon.api;

import org.jspecify.annotations.NullMarked;
