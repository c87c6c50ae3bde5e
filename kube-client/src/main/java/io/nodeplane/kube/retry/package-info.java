/** When to try again, and when to keep quiet about a failure that has been reported already. */
@NullMarked
package io.nodeplane.kube.retry;

import org.jspecify.annotations.NullMarked;
