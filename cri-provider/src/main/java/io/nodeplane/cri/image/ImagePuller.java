package io.nodeplane.cri.image;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.LocalObjectReference;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.api.ConfigData;
import io.nodeplane.agent.spec.ImageName;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.cri.grpc.RpcException;
import io.nodeplane.cri.plan.ContainerNotes;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.ImageStore;
import io.nodeplane.document.GoDuration;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gets a container its image, as its pull policy says. */
public final class ImagePuller {
    private static final Logger log = LoggerFactory.getLogger(ImagePuller.class);

    /** After waiting this long a pull starts out of turn, since the one before it may hang for ever. */
    private static final Duration LONGEST_QUEUE = Duration.ofMinutes(1);

    private final ImageStore store;
    private final InstantSource clock;
    private final ImageCollector collector;
    private final Semaphore slots;
    private final List<Path> loginFiles;
    private final List<CredentialPlugin> plugins;
    private final AgentEvents events;

    /** The node's own logins are in the first of Docker's files that exists where a kubelet looks. */
    public ImagePuller(
            ImageStore store,
            ImageCollector collector,
            int parallelPulls,
            Path root,
            List<CredentialPlugin> plugins,
            AgentEvents events,
            InstantSource clock) {
        this.clock = clock;
        this.plugins = plugins;
        this.store = store;
        this.collector = collector;
        this.slots = new Semaphore(parallelPulls, true);
        Path home = Path.of(requireNonNullElse(System.getenv("HOME"), "/"));
        this.loginFiles = List.of(
                root.resolve("config.json"),
                home.resolve(".docker/config.json"),
                Path.of("/.docker/config.json"),
                root.resolve(".dockercfg"),
                home.resolve(".dockercfg"),
                Path.of("/.dockercfg"));
        this.events = events;
    }

    public Cri.Image ensure(NodePod pod, PodContainer podContainer, ConfigData secrets, Cri.SandboxConfig sandbox)
            throws IOException, InterruptedException {
        Cri.Image image = obtain(pod, podContainer, secrets, sandbox);
        collector.noteUse(image.getId());
        return image;
    }

    private Cri.Image obtain(NodePod pod, PodContainer podContainer, ConfigData secrets, Cri.SandboxConfig sandbox)
            throws IOException, InterruptedException {
        AgentEvents.About tell = events.about(pod, podContainer);
        String written = podContainer.spec().getImage();
        String quoted = '"' + written + '"';
        Optional<ImageName> name = ImageName.parse(written);
        if (name.isEmpty()) {
            String message = "Failed to apply default image tag " + quoted + ": invalid reference format";
            tell.warning("InspectFailed", message);
            throw new ImageException("InvalidImageName", message);
        }
        Cri.ImageSpec spec = Cri.ImageSpec.newBuilder()
                .setImage(ImageName.withDefaultTag(written))
                .setUserSpecifiedImage(written)
                .putAllAnnotations(sandbox.getAnnotationsMap())
                .build();
        String policy = podContainer.spec().getImagePullPolicy();
        Optional<Cri.Image> present = "Always".equals(policy) ? Optional.empty() : store.find(spec);
        if (present.isPresent()) {
            tell.normal("Pulled", "Container image " + quoted + " already present on machine");
            return present.get();
        }
        if ("Never".equals(policy)) {
            String message = "Container image " + quoted + " is not present with pull policy of Never";
            tell.warning("ErrImageNeverPull", message);
            throw new ImageException("ErrImageNeverPull", message);
        }
        List<Cri.Login> logins = logins(pod, secrets, name.get());
        tell.normal("Pulling", "Pulling image " + quoted);
        Instant asked = clock.instant();
        try {
            String id = pull(spec, logins, sandbox);
            Cri.Image image = store.find(id).orElseThrow(() -> new IOException("the image vanished after its pull"));
            GoDuration took =
                    new GoDuration(Duration.between(asked, clock.instant()).truncatedTo(ChronoUnit.MILLIS));
            String size = "Image size: " + image.getSize() + " bytes.";
            tell.normal("Pulled", "Successfully pulled image " + quoted + " in " + took + ". " + size);
            return image;
        } catch (IOException e) {
            String cause = Failures.describe(e).replace("rpc error: code = Unknown desc = ", "");
            tell.warning("Failed", "Failed to pull image " + quoted + ": " + cause);
            throw new ImageException(ContainerNotes.PULL_FAILED, cause);
        }
    }

    private String pull(Cri.ImageSpec image, List<Cri.Login> logins, Cri.SandboxConfig sandbox)
            throws IOException, InterruptedException {
        boolean hasSlot = slots.tryAcquire(LONGEST_QUEUE.toSeconds(), TimeUnit.SECONDS);
        try {
            for (int i = 0; i < logins.size() - 1; i++) {
                try {
                    return store.pull(image, Optional.of(logins.get(i)), sandbox);
                } catch (RpcException _) {
                    // The last login's failure is the one reported.
                }
            }
            return store.pull(image, logins.reversed().stream().findFirst(), sandbox);
        } finally {
            slots.release(hasSlot ? 1 : 0);
        }
    }

    /**
     * The logins to try, the pod's own first. A source that fails is reported and skipped, as the image may not need
     * it.
     */
    private List<Cri.Login> logins(NodePod pod, ConfigData secrets, ImageName image) throws InterruptedException {
        List<Cri.Login> logins = new ArrayList<>(podLogins(pod, secrets).matching(image));
        logins.addAll(nodeLogins(pod).matching(image));
        for (CredentialPlugin plugin : plugins) {
            try {
                logins.addAll(plugin.loginsFor(pod, image));
            } catch (IOException e) {
                // Not an Event: what the program prints is the operator's to read.
                log.warn("The credential provider {} has failed for {}: {}", plugin, image, Failures.describe(e));
            }
        }
        return logins;
    }

    private DockerKeyring podLogins(NodePod pod, ConfigData secrets) throws InterruptedException {
        DockerKeyring logins = new DockerKeyring();
        for (LocalObjectReference reference : pod.spec().getImagePullSecrets()) {
            try {
                Map<String, byte[]> keys = secrets.get(
                                ConfigData.Kind.SECRET, requireNonNullElse(reference.getName(), ""), false)
                        .files();
                byte[] config = keys.getOrDefault(".dockerconfigjson", keys.get(".dockercfg"));
                if (config == null) {
                    throw new IOException("it has no key .dockerconfigjson");
                }
                logins.add(config);
            } catch (IOException e) {
                events.about(pod)
                        .warning(
                                "FailedToRetrieveImagePullSecret",
                                "Unable to use image pull secret " + reference.getName() + ": " + e.getMessage());
            }
        }
        return logins;
    }

    private DockerKeyring nodeLogins(NodePod pod) {
        DockerKeyring logins = new DockerKeyring();
        Optional<Path> file = loginFiles.stream().filter(Files::exists).findFirst();
        if (file.isPresent()) {
            try {
                logins.add(Files.readAllBytes(file.get()));
            } catch (IOException e) {
                events.about(pod)
                        .warning(
                                "FailedToRetrieveImagePullSecret",
                                "Unable to use " + file.get() + ": " + Failures.describe(e));
            }
        }
        return logins;
    }
}
