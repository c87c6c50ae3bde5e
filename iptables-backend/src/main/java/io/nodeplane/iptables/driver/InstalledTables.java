package io.nodeplane.iptables.driver;

import java.io.IOException;
import java.util.List;

/** The real kernel's tables of one family and flavor. */
sealed interface InstalledTables extends TableReader permits NftTables, LegacyTables {
    /** Every table that the tools know, also those that no proxy uses. */
    List<String> ALL = List.of("filter", "nat", "mangle", "raw", "security");

    /** Whether the kernel holds any of these tables. */
    boolean exist() throws IOException;

    /** The signs that this flavor is in use. Looking creates no table. */
    FlavorSigns flavorSigns() throws IOException;
}
