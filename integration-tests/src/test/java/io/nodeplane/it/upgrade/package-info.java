/**
 * What the upgrade tests share: the released builds, and ways to list what a build offers.
 *
 * <p>Such a list is a set of lines like {@code flag --cleanup} or {@code 10249 /metrics: label NAME{code}}. It is taken
 * from the build itself, so nobody has to keep it, and a later build must have every line of an earlier one.
 */
package io.nodeplane.it.upgrade;
