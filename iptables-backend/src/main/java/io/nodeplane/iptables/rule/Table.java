package io.nodeplane.iptables.rule;

import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

public enum Table {
    FILTER,
    NAT,
    MANGLE;

    public static Optional<Table> named(String name) {
        return Stream.of(values())
                .filter(table -> table.toString().equals(name))
                .findFirst();
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
