/** fabric8's informers, set up the one way in which both the proxy and the pod agent need them. It uses no other module. */
@NullMarked
package io.nodeplane.informer;

import org.jspecify.annotations.NullMarked;
