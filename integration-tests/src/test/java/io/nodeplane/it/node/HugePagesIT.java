package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.LabNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Real huge pages. They belong to the whole kernel and User-Mode Linux has none, so this runs under QEMU, which is too slow for an API client. */
@NodeTest
@Tag("slow")
@Tag("cgroup2")
@Tag("qemu")
class HugePagesIT {
    private static final Path POOL = Path.of("/sys/kernel/mm/hugepages/hugepages-2048kB");

    private static final String PAGED = """
            volumes: [{name: pages, emptyDir: {medium: HugePages}}]
            containers:
            - name: main
              args: ['fallocate -l 10M /pages/all; fallocate -l 2M /pages/more; exec sleep 86400']
              resources: {limits: {hugepages-2Mi: 10Mi, memory: 64Mi}}
              volumeMounts: [{name: pages, mountPath: /pages}]
            """;

    @Test
    void aPodGetsItsPagesAndNoMoreAndGivesThemBack(Scenario lab) throws IOException {
        assertThat(Scratch.read(Path.of("/sys/class/dmi/id/sys_vendor")))
                .as("the guest")
                .startsWith("QEMU");
        Shell.run("sysctl", "vm.nr_hugepages=8");
        LabNode node = lab.bootNode();
        Path manifest = Manifests.writeStatic(node, Manifests.pod("default", "paged", PAGED));
        node.agent().startAlone();

        eventually(() -> {
            node.agent().requireAlive();
            assertThat(node.machine().sh("cat /var/log/pods/*/main/0.log || true"))
                    .contains("/pages/more", "No space left");
        });
        assertThat(freePages()).isEqualTo(3);
        assertThat(node.machine()
                        .sh("cat /sys/fs/cgroup/kubepods/*/pod*/hugetlb.2MB.max")
                        .lines())
                .containsExactly("10485760");
        // All pods together have no limit, which the kubelet writes as 2^62.
        assertThat(node.machine()
                        .sh("cat /sys/fs/cgroup/kubepods/hugetlb.2MB.max")
                        .lines())
                .containsExactly(lab.runsNodeplane() ? "max" : Long.toString(1L << 62));

        Files.delete(manifest);
        eventually(() -> assertThat(freePages()).isEqualTo(8));
    }

    private static int freePages() {
        return Integer.parseInt(Scratch.read(POOL.resolve("free_hugepages")).strip());
    }
}
