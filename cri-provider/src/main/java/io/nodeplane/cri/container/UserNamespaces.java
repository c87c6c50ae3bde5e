package io.nodeplane.cri.container;

import static java.util.Objects.requireNonNull;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.KernelFiles;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.host.SecretFile;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.cri.proto.Cri;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.LongStream;

/** Gives each pod with {@code hostUsers: false} a range of the host's IDs. It is free again once the pod's folder has gone. */
public final class UserNamespaces {
    /** The host's own users are below this. */
    private static final long FIRST_ID = 65_536;

    /** The highest ID is not valid, and a runtime cannot map a range that holds it. */
    private static final long END_OF_IDS = (1L << 32) - 1;

    private record Range(long hostId, long containerId, long length) {
        long end() {
            return hostId + length;
        }
    }

    private record Mappings(List<Range> uidMappings, List<Range> gidMappings) {
        Mappings {
            Objects.checkIndex(0, uidMappings.size());
        }
    }

    private final PodFolders folders;
    private final long idsPerPod;
    private final Path etc;

    public UserNamespaces(PodFolders folders, long idsPerPod, Path etc) {
        this.folders = folders;
        this.idsPerPod = idsPerPod;
        this.etc = etc;
    }

    /** The same for users and groups. It is on disk before it is returned. */
    Cri.IdMapping of(String podUid) throws IOException {
        Range range = rangeOf(podUid);
        return Cri.IdMapping.newBuilder()
                .setHostId((int) range.hostId())
                .setLength((int) range.length())
                .build();
    }

    private synchronized Range rangeOf(String podUid) throws IOException {
        Optional<Range> own = stored(podUid);
        if (own.isPresent()) {
            return own.get();
        }
        List<Range> taken = new ArrayList<>();
        for (String other : folders.uids()) {
            stored(other).ifPresent(taken::add);
        }
        Range pool = pool();
        Range range = LongStream.iterate(
                        Math.ceilDiv(Math.max(pool.hostId(), FIRST_ID), idsPerPod) * idsPerPod,
                        start -> start + idsPerPod <= pool.end(),
                        start -> start + idsPerPod)
                .mapToObj(start -> new Range(start, 0, idsPerPod))
                .filter(free ->
                        taken.stream().noneMatch(other -> other.hostId() < free.end() && free.hostId() < other.end()))
                .findFirst()
                .orElseThrow(() -> new IOException("no range of IDs is left for a user namespace"));
        Directories.make(folders.of(podUid), 0750);
        SecretFile.write(fileOf(podUid), Json.write(new Mappings(List.of(range), List.of(range))));
        return range;
    }

    /** The subordinate IDs of the user {@code kubelet}, if it has any. */
    private Range pool() throws IOException {
        Optional<Range> users = subordinate("subuid");
        if (!users.equals(subordinate("subgid"))) {
            throw new IOException("the user kubelet must have the same range in " + etc + "/subuid and subgid");
        }
        return users.orElse(new Range(0, 0, END_OF_IDS));
    }

    private Optional<Range> subordinate(String file) {
        return Pattern.compile("(?m)^\\s*kubelet:(\\d{1,10}):(\\d{1,10})\\s*$")
                .matcher(KernelFiles.text(etc.resolve(file)))
                .results()
                .map(line -> {
                    long start = Long.parseLong(requireNonNull(line.group(1)));
                    return new Range(
                            start, 0, Math.min(Long.parseLong(requireNonNull(line.group(2))), END_OF_IDS - start));
                })
                .findFirst();
    }

    private Optional<Range> stored(String podUid) throws IOException {
        try {
            return Optional.of(Json.read(Files.readString(fileOf(podUid)), Mappings.class)
                    .uidMappings()
                    .getFirst());
        } catch (NoSuchFileException _) {
            return Optional.empty();
        } catch (IOException e) {
            throw new IOException("cannot read " + fileOf(podUid) + ": " + Failures.describe(e), e);
        }
    }

    private Path fileOf(String podUid) {
        return folders.of(podUid).resolve("userns");
    }
}
