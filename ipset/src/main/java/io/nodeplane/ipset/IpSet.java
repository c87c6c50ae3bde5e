package io.nodeplane.ipset;

/**
 * A set's name and shape.
 *
 * @param capacity the most entries that a hash set takes; a bitmap takes every port
 */
public record IpSet(String name, SetType type, boolean v6, int capacity) {}
