package io.nodeplane.agent.config;

import static java.util.Objects.requireNonNullElse;

import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.document.GoDuration;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Reads the eviction fields. */
final class Thresholds {
    static final Map<String, String> DEFAULTS = Map.of(
            "memory.available", "100Mi",
            "nodefs.available", "10%",
            "nodefs.inodesFree", "5%",
            "imagefs.available", "15%",
            "imagefs.inodesFree", "5%");

    private final ConfigFile file;
    private final KubeletConfiguration fields;
    private final List<Threshold> thresholds = new ArrayList<>();

    Thresholds(ConfigFile file) {
        this.file = file;
        this.fields = file.fields;
    }

    List<Threshold> read() throws IOException {
        boolean merges = fields.mergeDefaultEvictionSettings && !file.isSetByAFlag("evictionHard");
        Map<String, String> hard = new TreeMap<>(fields.evictionHard == null || merges ? DEFAULTS : Map.of());
        hard.putAll(requireNonNullElse(fields.evictionHard, Map.of()));
        fields.evictionHard = hard;
        for (Map.Entry<String, String> entry : hard.entrySet()) {
            add("evictionHard", entry.getKey(), entry.getValue(), Optional.empty());
        }
        for (Map.Entry<String, String> entry : fields.evictionSoft.entrySet()) {
            GoDuration grace = fields.evictionSoftGracePeriod.get(entry.getKey());
            if (grace == null || grace.value().isNegative()) {
                throw file.wrong("evictionSoft", entry.getKey() + " needs a period in evictionSoftGracePeriod");
            }
            add("evictionSoft", entry.getKey(), entry.getValue(), Optional.of(grace.value()));
        }
        return List.copyOf(thresholds);
    }

    private void add(String field, String name, String least, Optional<Duration> grace) throws IOException {
        if (name.startsWith("containerfs.")) {
            file.warn(field, name + " is ignored; imagefs covers the containers' layers");
            return;
        }
        EvictionSignal signal = Stream.of(EvictionSignal.values())
                .filter(each -> each.toString().equals(name))
                .findFirst()
                .orElseThrow(() -> file.wrong(field, name + " is not one of " + List.of(EvictionSignal.values())));
        if (least.equals("0%") || least.equals("100%")) {
            return; // 0% and 100% both switch the threshold off.
        }
        String extra = fields.evictionMinimumReclaim.get(name);
        Threshold.Level reclaim = extra == null ? Threshold.Level.ZERO : level(extra, "evictionMinimumReclaim");
        thresholds.add(new Threshold(signal, level(least, field), grace, reclaim));
        if (signal == EvictionSignal.MEMORY && fields.cgroupsPerQOS && fields.enforceNodeAllocatable.contains("pods")) {
            thresholds.add(new Threshold(EvictionSignal.POD_MEMORY, level(least, field), grace, reclaim));
        }
    }

    private Threshold.Level level(String text, String field) throws IOException {
        if (!text.endsWith("%")) {
            return new Threshold.Level(file.quantity(ResourceList.MEMORY, text, field), 0);
        }
        file.require(
                text.matches("(100|\\d{1,2}(\\.\\d+)?)%"),
                field,
                '"' + text + "\" is not a percentage from 0% to 100%");
        return new Threshold.Level(0, Float.parseFloat(text.replace("%", "")) / 100);
    }
}
