package io.nodeplane.cri.csi;

import io.fabric8.kubernetes.api.model.CSIPersistentVolumeSource;
import io.netty.channel.EventLoopGroup;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.node.NodeRegistration;
import io.nodeplane.agent.node.VolumesInUse;
import io.nodeplane.agent.task.Job;
import io.nodeplane.cri.plugin.PluginHandler;
import io.nodeplane.cri.volume.VolumePlugin;
import io.nodeplane.cri.volume.VolumeSpec;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The volume plugin for CSI drivers. A driver that is absent or hangs holds up only the pods that use it. */
public final class CsiPlugin implements VolumePlugin, PluginHandler {
    private static final Logger log = LoggerFactory.getLogger(CsiPlugin.class);

    /** What all volumes share. */
    record Parts(
            CsiFolders folders,
            CsiDrivers drivers,
            CsiObjects objects,
            VolumesInUse inUse,
            AgentEvents events,
            Duration syncPeriod,
            InstantSource clock) {}

    private final Parts parts;
    private final CsiNode csiNode;
    private final SharedVolumes shared;
    private boolean allRecordsRead = true;

    /**
     * Reads what earlier processes have staged and published, and treats all of it as perhaps mounted.
     *
     * @param onRegistration hears when a driver has come, and must not block
     */
    public CsiPlugin(
            AgentSettings settings,
            Optional<ApiClient> api,
            NodeRegistration node,
            VolumesInUse inUse,
            EventLoopGroup network,
            AgentEvents events,
            Runnable onRegistration,
            InstantSource clock)
            throws IOException {
        csiNode = new CsiNode(api, node);
        CsiDrivers drivers = new CsiDrivers(network, csiNode, onRegistration);
        parts = new Parts(
                new CsiFolders(settings.folders()),
                drivers,
                new CsiObjects(api, settings.node().name()),
                inUse,
                events,
                settings.pods().resyncPeriod(),
                clock);
        shared = new SharedVolumes(drivers, inUse);
        for (Staging staging : parts.folders().stagings()) {
            try {
                staging.recorded().ifPresent(id -> shared.found(id, staging));
            } catch (IOException e) {
                noteDamage(e);
            }
        }
        for (String podUid : settings.folders().uids()) {
            for (Publication publication : parts.folders().publicationsOf(podUid)) {
                try {
                    publication.recorded().ifPresent(id -> shared.join(id, podUid));
                } catch (IOException e) {
                    noteDamage(e);
                    shared.joinAll(podUid);
                }
            }
        }
    }

    /** Starts all that talks to the API server. */
    public void connect() {
        parts.objects().start();
        csiNode.start();
    }

    /** Lets volumes that no pod has asked for be unstaged. */
    public void allPodsAreKnown() {
        shared.allPodsAreKnown();
    }

    /** False if a record is damaged, so that a volume of unknown name may be mounted. */
    public boolean knowsEveryVolume() {
        return allRecordsRead;
    }

    @Override
    public Runnable register(String name, Path endpoint, List<String> versions)
            throws IOException, InterruptedException {
        Runnable deregistration = parts.drivers().register(name, endpoint, versions);
        shared.wakeAll();
        return deregistration;
    }

    @Override
    public Mounter mounterFor(VolumeSpec spec) throws IOException, InterruptedException {
        CSIPersistentVolumeSource source = CsiVolume.sourceOf(spec);
        CsiVolume volume = new CsiVolume(spec, source, parts.objects().driver(source.getDriver()));
        volume.requireSupportedLifecycle();
        return new CsiMounter(parts, volume, shared.join(volume.id(), spec.pod().uid()));
    }

    /** One driver's failure does not keep another's volume staged. */
    @Override
    public void tearDown(String podUid) throws IOException, InterruptedException {
        CsiFolders folders = parts.folders();
        try {
            Job.all(folders.publicationsOf(podUid).stream()
                    .<Job.Work>map(publication -> () -> unpublish(publication, podUid))
                    .toList());
        } finally {
            Set<VolumeId> stillPublished = new HashSet<>();
            for (Publication publication : folders.publicationsOf(podUid)) {
                publication.recorded().ifPresent(stillPublished::add);
            }
            shared.leaveAllBut(stillPublished, podUid);
        }
    }

    private void unpublish(Publication publication, String podUid) throws IOException, InterruptedException {
        Optional<VolumeId> id = publication.recorded();
        publication.release();
        if (id.isPresent()) {
            CsiDriver driver = parts.drivers().get(id.get().driver());
            shared.join(id.get(), podUid).use(() -> driver.unpublish(id.get(), publication.target()));
        }
        publication.remove();
    }

    private void noteDamage(IOException failure) {
        log.error(
                "A volume of unknown name may be mounted, so the Node's volumesInUse keeps its entries: {}",
                failure.getMessage());
        allRecordsRead = false;
    }
}
