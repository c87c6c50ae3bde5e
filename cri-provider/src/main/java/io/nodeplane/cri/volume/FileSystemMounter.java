package io.nodeplane.cri.volume;

import io.nodeplane.agent.host.Mounts;
import io.nodeplane.agent.host.Programs;
import io.nodeplane.agent.task.Job;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A mounter of a file system that can be measured where it is mounted. */
record FileSystemMounter(Path target, boolean readOnly, Job.Work mount) implements VolumePlugin.Mounter {
    private static final Duration TIMEOUT = Duration.ofMinutes(2);

    /** Runs the host's {@code mount}, which knows each type's options and helper. */
    static void runMount(List<String> how, List<String> options, String source, Path target) throws IOException {
        List<String> command = new ArrayList<>(List.of("mount"));
        command.addAll(how);
        if (!options.isEmpty()) {
            command.addAll(List.of("-o", String.join(",", options)));
        }
        command.addAll(List.of("--", source, target.toString()));
        Programs.run(TIMEOUT, command.toArray(String[]::new));
    }

    static List<String> optionsOf(VolumeSpec spec, boolean readOnly) {
        return Stream.concat(spec.mountOptions().stream(), Stream.of("ro").filter(_ -> readOnly))
                .toList();
    }

    @Override
    public MountedVolume setUp() throws IOException, InterruptedException {
        if (Mounts.at(target).isEmpty()) {
            mount.run();
        }
        return MountedVolume.at(target, readOnly);
    }

    @Override
    public Optional<VolumeUsage> measure() throws IOException, InterruptedException {
        return Optional.of(VolumeUsage.ofFileSystemAt(target));
    }
}
