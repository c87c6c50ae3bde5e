package io.nodeplane.daemon.config;

import static java.util.Objects.requireNonNullElse;

import io.nodeplane.document.GoDuration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The settings that stand in a different section of the config file for each mode.
 *
 * @param minSyncPeriod zero unless the operator has set one
 */
record ModeSettings(boolean masqueradeAll, int masqueradeBit, GoDuration syncPeriod, GoDuration minSyncPeriod) {
    private static final GoDuration UPSTREAM_MIN_SYNC_PERIOD = GoDuration.parse("1s");
    private static final int USUAL_BIT = 14;

    /**
     * Reads them, and leaves the fields as kube-proxy shows them: with its default minimum, and only the mode's own periods.
     *
     * @param fileMode the mode that the config file names, which {@code --proxy-mode} may have replaced; empty without a file
     */
    static ModeSettings takeFrom(KubeProxyConfiguration fields, Optional<String> fileMode, Consumer<String> warnings) {
        KubeProxyConfiguration.Iptables iptables = fields.iptables;
        KubeProxyConfiguration.Nftables nftables = fields.nftables;
        boolean usesNftables = fields.mode.equals("nftables");
        if (fileMode.isEmpty() && usesNftables) {
            copyFlags(iptables, nftables, warnings);
        } else if (fileMode.isPresent() && fileMode.get().equals("nftables") != usesNftables) {
            carryOver(iptables, nftables, usesNftables);
            warnOfTheRest(fields, fileMode.get(), warnings);
        } else if (usesNftables
                ? iptables.masqueradeAll && !nftables.masqueradeAll
                : nftables.masqueradeAll && !iptables.masqueradeAll) {
            warnings.accept("%s.masqueradeAll is ignored in %s mode; set %s.masqueradeAll"
                    .formatted(
                            usesNftables ? "iptables" : "nftables",
                            fields.mode,
                            usesNftables ? "nftables" : "iptables"));
        }
        ModeSettings settings = of(fields, fields.mode);
        settings.present(fields, fileMode.isPresent());
        return settings;
    }

    private static ModeSettings of(KubeProxyConfiguration fields, String mode) {
        KubeProxyConfiguration.Nftables nftables = fields.nftables;
        return switch (mode) {
            case "nftables" ->
                new ModeSettings(
                        nftables.masqueradeAll, nftables.masqueradeBit, nftables.syncPeriod, nftables.minSyncPeriod);
            case "ipvs" -> of(fields.iptables, fields.ipvs.syncPeriod, fields.ipvs.minSyncPeriod);
            default -> of(fields.iptables, fields.iptables.syncPeriod, fields.iptables.minSyncPeriod);
        };
    }

    private static ModeSettings of(
            KubeProxyConfiguration.Iptables iptables, GoDuration period, @Nullable GoDuration minimum) {
        return new ModeSettings(
                iptables.masqueradeAll, iptables.masqueradeBit, period, requireNonNullElse(minimum, GoDuration.ZERO));
    }

    /** nftables mode has no flags of its own. */
    private static void copyFlags(
            KubeProxyConfiguration.Iptables from, KubeProxyConfiguration.Nftables to, Consumer<String> warnings) {
        to.masqueradeAll = from.masqueradeAll;
        to.syncPeriod = from.syncPeriod;
        to.minSyncPeriod = requireNonNullElse(from.minSyncPeriod, GoDuration.ZERO);
        if (from.masqueradeBit != USUAL_BIT) {
            warnings.accept(
                    "--iptables-masquerade-bit is ignored in nftables mode; set nftables.masqueradeBit in a config file");
        }
    }

    /** A change of mode by flag must not change which packets are masqueraded, or take a mark bit that another program uses. */
    private static void carryOver(
            KubeProxyConfiguration.Iptables iptables, KubeProxyConfiguration.Nftables nftables, boolean toNftables) {
        iptables.masqueradeAll |= nftables.masqueradeAll;
        nftables.masqueradeAll = iptables.masqueradeAll;
        if (toNftables && nftables.masqueradeBit == USUAL_BIT) {
            nftables.masqueradeBit = iptables.masqueradeBit;
        } else if (!toNftables && iptables.masqueradeBit == USUAL_BIT) {
            iptables.masqueradeBit = nftables.masqueradeBit;
        }
    }

    private static void warnOfTheRest(KubeProxyConfiguration fields, String fileMode, Consumer<String> warnings) {
        String ignored = " does not apply in " + fields.mode + " mode; ";
        if (!of(fields, fileMode).equals(of(fields, fields.mode))) {
            warnings.accept("the section " + fileMode + ignored + "set its periods in the section " + fields.mode);
        }
        if (fileMode.equals("ipvs") && Set.of("mh", "sh").contains(fields.ipvs.scheduler)) {
            warnings.accept("ipvs.scheduler" + ignored + "annotate Services with nodeplane.io/scheduler");
        }
        if (fileMode.equals("nftables") && hasNoNodePortAddresses(fields)) {
            warnings.accept("the default nodePortAddresses of nftables mode" + ignored
                    + "set it to [primary], or node ports answer on every address");
        }
    }

    private static boolean hasNoNodePortAddresses(KubeProxyConfiguration fields) {
        return fields.nodePortAddresses == null || fields.nodePortAddresses.isEmpty();
    }

    private void present(KubeProxyConfiguration fields, boolean fromFile) {
        boolean ipvs = fields.mode.equals("ipvs");
        boolean nftables = fields.mode.equals("nftables");
        boolean iptables = !ipvs && !nftables;
        GoDuration minimum = minSyncPeriod.orIfZero(UPSTREAM_MIN_SYNC_PERIOD);
        fields.iptables.masqueradeAll = !nftables && masqueradeAll;
        fields.iptables.syncPeriod = iptables ? syncPeriod : GoDuration.ZERO;
        fields.iptables.minSyncPeriod = iptables ? minimum : GoDuration.ZERO;
        fields.ipvs.syncPeriod = ipvs ? syncPeriod : GoDuration.ZERO;
        fields.ipvs.minSyncPeriod = ipvs
                ? requireNonNullElse(fields.ipvs.minSyncPeriod, fromFile ? GoDuration.ZERO : minimum)
                : GoDuration.ZERO;
        fields.nftables.masqueradeAll = nftables && masqueradeAll;
        fields.nftables.syncPeriod = nftables ? syncPeriod : GoDuration.ZERO;
        fields.nftables.minSyncPeriod = nftables ? minimum : GoDuration.ZERO;
        if (nftables && hasNoNodePortAddresses(fields)) {
            fields.nodePortAddresses = List.of("primary");
        }
    }
}
