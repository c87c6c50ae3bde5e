package io.nodeplane.cri.csi;

import static java.util.Objects.requireNonNull;

import io.nodeplane.agent.node.VolumesInUse;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** Which pods use which volume. A volume stays staged, and in the Node's {@code volumesInUse}, until none does. */
final class SharedVolumes {
    private record Entry(SharedVolume volume, Set<String> pods) {}

    private final CsiDrivers drivers;
    private final VolumesInUse inUse;
    private final Map<VolumeId, Entry> entries = new HashMap<>();
    private boolean allPodsKnown;

    SharedVolumes(CsiDrivers drivers, VolumesInUse inUse) {
        this.drivers = drivers;
        this.inUse = inUse;
    }

    /** Until this is called nothing is unstaged, as a pod that wants it may still come. */
    synchronized void allPodsAreKnown() {
        allPodsKnown = true;
        wakeAll();
    }

    synchronized void wakeAll() {
        entries.values().forEach(entry -> entry.volume().wake());
    }

    synchronized SharedVolume join(VolumeId id, String podUid) {
        Entry entry = entryFor(id);
        entry.pods().add(podUid);
        return entry.volume();
    }

    /** The pod may be using any of the volumes that are known now. */
    synchronized void joinAll(String podUid) {
        entries.values().forEach(entry -> entry.pods().add(podUid));
    }

    synchronized void found(VolumeId id, Staging staging) {
        entryFor(id).volume().found(staging);
    }

    /** The pod leaves all of its volumes but these. */
    synchronized void leaveAllBut(Set<VolumeId> kept, String podUid) {
        entries.forEach((id, entry) -> {
            if (!kept.contains(id) && entry.pods().remove(podUid)) {
                entry.volume().wake();
            }
        });
    }

    synchronized boolean isUnused(VolumeId id) {
        return allPodsKnown && requireNonNull(entries.get(id)).pods().isEmpty();
    }

    /** Returns false if a pod has come meanwhile, or the volume is not unstaged. */
    synchronized boolean forgetIf(VolumeId id, BooleanSupplier isUnstaged) {
        if (!isUnused(id) || !isUnstaged.getAsBoolean()) {
            return false;
        }
        entries.remove(id);
        inUse.remove(id.uniqueName());
        return true;
    }

    private Entry entryFor(VolumeId id) {
        return entries.computeIfAbsent(id, _ -> {
            SharedVolume volume = new SharedVolume(id, this, drivers);
            inUse.keep(id.uniqueName());
            volume.start();
            return new Entry(volume, new HashSet<>());
        });
    }
}
