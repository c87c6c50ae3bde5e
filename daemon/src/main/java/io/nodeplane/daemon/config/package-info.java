/** kube-proxy's flags and config file, and the checked settings that come out of them. Touches no kernel state. */
@NullMarked
package io.nodeplane.daemon.config;

import org.jspecify.annotations.NullMarked;
