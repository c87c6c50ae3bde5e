/**
 * Scenarios of pods on real nodes, which run side by side on the pod agent or on the real kubelet.
 *
 * <p>Most share one node and all share one control plane, so a scenario keeps to its own namespace, and joins a node of
 * its own for whatever would disturb the others. What follows an action only in time is awaited, never asserted at once.
 */
package io.nodeplane.it.node;
