/**
 * What a proxy mode offers: its checks of the host, its backend, and a way to remove its own state. No mode knows
 * another, and nothing here knows any.
 */
@NullMarked
package io.nodeplane.core.mode;

import org.jspecify.annotations.NullMarked;
