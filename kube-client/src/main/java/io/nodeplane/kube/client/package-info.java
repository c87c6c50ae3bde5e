/**
 * Requests to the API server: the kubeconfig, credentials, TLS, proxies and deadlines.
 *
 * <p>The transport is OkHttp, which tries every address of a name, times out a body that stalls, and pings an HTTP/2
 * connection. The JDK's client does none of those.
 */
@NullMarked
package io.nodeplane.kube.client;

import org.jspecify.annotations.NullMarked;
