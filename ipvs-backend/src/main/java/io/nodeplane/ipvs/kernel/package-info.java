/** The IPVS table over generic netlink, and {@code kube-ipvs0} over rtnetlink. Nothing here knows of plans. */
@NullMarked
package io.nodeplane.ipvs.kernel;

import org.jspecify.annotations.NullMarked;
